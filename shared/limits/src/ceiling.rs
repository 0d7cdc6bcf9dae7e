//! A ceiling on how many of one key's messages are in flight at once, across all copies.
//!
//! The store has one list for each key (`Permits`), of the messages that have a permit under the ceiling. A message
//! takes its `Permit` in two steps:
//!
//! 1. It waits in its own copy, first come first served, at a semaphore as large as the ceiling. So with a ceiling of
//!    4, a batch of 100 has only 4 messages calling the store, and the next goes on as soon as one of those ends.
//! 2. It adds itself to the stored list if the list has room. If other copies have filled the list, it polls.
//!
//! A message that has no permit after 3 s at most stops waiting, and its caller defers it. One that has a permit
//! releases it when its work ends. If its copy is killed first, the permit lapses 1 s after that invocation's deadline.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use pontoon_core::port::state::Key;
use pontoon_core::port::store::StoreError;
use pontoon_core::{Context, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::ledger::{Entry, Hold, Ledger, MAX_CACHED_KEYS, Request};
use crate::patient_until;

/// Nothing tells a copy that another has freed a permit, so a waiting message asks again after about this long.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Ceilings for any number of keys.
pub struct Ceilings {
    permits: Ledger<PermitRequest>,
    /// The semaphores at which this copy's messages wait. The ceiling is in the key, so an edit gets a new semaphore.
    queues: Mutex<LruCache<(Key, usize), Arc<Semaphore>>>,
}

/// A permit under a ceiling. If it is dropped without [`Permit::release`], it stays taken until its invocation's
/// deadline has passed.
#[must_use]
pub struct Permit<'a> {
    ceilings: &'a Ceilings,
    key: Key,
    release: PermitRequest,
    _turn: OwnedSemaphorePermit,
}

impl Default for Ceilings {
    fn default() -> Self {
        Self { permits: Ledger::default(), queues: Mutex::new(LruCache::new(MAX_CACHED_KEYS)) }
    }
}

impl Ceilings {
    /// Takes a permit under `key`'s ceiling. Gives `None` if no permit comes free within 3 s at most.
    pub async fn take(&self, context: Context<'_>, key: Key, ceiling: usize) -> Result<Option<Permit<'_>>, StoreError> {
        let (clock, give_up_at) = (context.clock, patient_until(context));
        let create = || Arc::new(Semaphore::new(ceiling));
        let queue = self.queues.lock().get_or_insert((key.clone(), ceiling), create).clone();
        let Some(Ok(turn)) = clock.until(give_up_at, queue.acquire_owned()).await else { return Ok(None) };

        let hold = Hold::new(context);
        let (take, release) = (PermitRequest::Take { hold: hold.clone(), ceiling }, PermitRequest::Release(hold));
        while !self.permits.take(context, &key, take.clone(), &release).await? {
            let pause = POLL_INTERVAL.mul_f64(0.5 + context.entropy.fraction());
            if clock.now() + pause > give_up_at {
                return Ok(None);
            }
            clock.sleep(pause).await;
        }
        Ok(Some(Permit { ceilings: self, key, release, _turn: turn }))
    }
}

impl Permit<'_> {
    pub async fn release(self, context: Context<'_>) {
        self.ceilings.permits.settle(context, &self.key, &self.release).await;
    }
}

/// A list of holders and not a count, so that taking or releasing twice is the same as once.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Permits {
    /// When each permit lapses, by its holder's token.
    held: BTreeMap<String, Timestamp>,
}

impl Entry for Permits {
    fn needed_until(&self, _now: Timestamp) -> Option<Timestamp> {
        self.held.values().max().copied()
    }
}

#[derive(Clone)]
enum PermitRequest {
    Take { hold: Hold, ceiling: usize },
    Release(Hold),
}

impl Request for PermitRequest {
    type Entry = Permits;
    /// Whether the request's holder now has a permit.
    type Reply = bool;

    fn apply(&self, Permits { held }: &mut Permits, now: Timestamp) -> bool {
        held.retain(|_, until| now < *until);
        match self {
            Self::Take { hold, ceiling } => {
                if held.len() < *ceiling {
                    held.insert(hold.token.clone(), hold.until);
                }
                held.contains_key(&hold.token)
            }
            Self::Release(hold) => {
                held.remove(&hold.token);
                false
            }
        }
    }
}
