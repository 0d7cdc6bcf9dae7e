//! The config in force: cached for a TTL, agreed between copies, and never partial.
//!
//! Operators write documents, but copies do not simply run what they read: a listing can be torn, late or faulty. One
//! item in the state table, the head, names the config in force, and every copy runs what the head names.
//!
//! | Type | Is |
//! |---|---|
//! | `Head` | The stored item: the latest revisions, what is paused, and the `History` |
//! | `Revision` | One config that came into force: its number, and the fingerprint of its documents |
//! | `History` | The layouts and ordering keys that records in the outbox may still have |
//! | `LiveConfig` | One copy's cache, which a handler refreshes when the TTL has passed |
//! | `Active` | What a handler works with: a compiled config, its head, and whether it is *confirmed* |
//!
//! A config is confirmed if the last refresh showed it to be the one in force. A copy whose config is unconfirmed still
//! sends unordered messages directly. It defers ordered messages and all that needs the outbox, since another copy may
//! be handling those in another way.
//!
//! `refresh` has the steps of a refresh. `gaps` and `owners` keep one owner's trouble from the others. `history` and
//! `keys` keep order across a change. `snapshot`, `head_item` and `chunks` do the storing.

mod active;
mod chunks;
mod gaps;
mod head_item;
mod history;
mod keys;
mod owners;
mod refresh;
pub(crate) mod snapshot;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use pontoon_core::batch::{BatchCall, Batcher};
use pontoon_core::port::state::State;
use pontoon_core::port::store::StoreError;
use pontoon_core::{Fault, Reason, Timestamp};
use tokio::sync::Mutex;

pub(crate) use self::active::Active;
use self::head_item::HeadItem;
pub(crate) use self::history::History;
pub(crate) use self::keys::FormerKey;
use self::refresh::Cache;
use self::snapshot::Head;
use crate::Parts;
use crate::budget::TimeBudget;

/// After a refresh that leaves the config unconfirmed, the next comes this soon, or after the TTL if that is shorter.
const RETRY_AFTER: Duration = Duration::from_secs(2);
const MAX_AMEND_CONFLICTS: usize = 12;

pub(crate) struct LiveConfig {
    parts: Parts,
    state: State,
    head: HeadItem,
    cache: Mutex<Cache>,
    refused: AtomicBool,
    revision_reads: Batcher<ReadRevision>,
}

impl LiveConfig {
    pub fn new(parts: Parts) -> Self {
        let state = State::new(parts.state.clone(), parts.entropy.clone());
        let revision_reads = Batcher::new(ReadRevision(state.clone()));
        Self {
            head: HeadItem::new(state.clone()),
            parts,
            state,
            cache: Mutex::default(),
            refused: false.into(),
            revision_reads,
        }
    }

    pub fn ttl(&self) -> Duration {
        self.parts.config_ttl
    }

    pub fn is_clustered(&self) -> bool {
        self.parts.clustered
    }

    /// Whether the last refresh found documents that cannot be used.
    pub fn is_refused(&self) -> bool {
        self.refused.load(Ordering::Relaxed)
    }

    /// The config in force. It is refreshed here, inside an invocation, because a frozen process
    /// runs no timers.
    pub async fn current(&self, budget: &TimeBudget) -> Result<Active, Fault> {
        let mut cache = self.cache.lock().await;
        let now = self.parts.clock.now();
        if now >= cache.next_look {
            self.refresh(&mut cache, budget.prepare_by()).await;
            // Jitter keeps copies that started together from asking SSM together.
            let ttl = self.ttl().mul_f64(1.0 - 0.2 * self.parts.entropy.fraction());
            let confirmed = cache.active.as_ref().is_some_and(|active| active.confirmed);
            cache.next_look = now + if confirmed { ttl } else { ttl.min(RETRY_AFTER) };
            self.refused.store(cache.objections(now).is_some(), Ordering::Relaxed);
        }
        cache.active.clone().ok_or_else(|| Fault::deferred(Reason::NO_CONFIG, &cache.trouble))
    }

    /// Makes the next [`Self::current`] refresh whatever the TTL, as when there is evidence of a newer config.
    pub async fn expire(&self) {
        self.cache.lock().await.next_look = Timestamp::default();
    }

    /// The revision in force, from the store. Callers that ask together share one read, but that read always begins
    /// after this call. Last values rely on that.
    pub async fn stored_revision(&self) -> Result<u64, StoreError> {
        self.revision_reads.submit(()).await
    }

    pub async fn head(&self) -> Result<Head, StoreError> {
        Ok(Arc::unwrap_or_clone(self.head.read().await?.head))
    }

    /// Changes the stored head without making a new revision.
    pub async fn amend(&self, edit: impl Fn(&mut Head)) -> Result<(), StoreError> {
        let mut seen = self.head.read().await?;
        for _ in 0..MAX_AMEND_CONFLICTS {
            let mut head = Head::clone(&seen.head);
            edit(&mut head);
            if head == *seen.head || self.head.try_write(&mut seen, head).await? {
                self.expire().await;
                return Ok(());
            }
        }
        Err(StoreError::Unavailable("too many copies are changing the config at once".into()))
    }
}

struct ReadRevision(State);

#[async_trait]
impl BatchCall for ReadRevision {
    type Item = ();
    type Reply = Result<u64, StoreError>;

    fn max_items(&self) -> usize {
        usize::MAX
    }

    fn fits(&self, _: &[()], (): &()) -> bool {
        true
    }

    async fn call(&self, askers: Vec<()>) -> Vec<Self::Reply> {
        vec![head_item::stored_revision(&self.0).await; askers.len()]
    }
}
