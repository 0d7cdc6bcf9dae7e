//! Values that every copy of the bridge shares, changed a batch at a time.
//!
//! A rule is stated as a [`Request`], a pure function of the value and the time. The
//! requests that are waiting on one key are applied together and written with one compare-and-swap.
//! While that write is in flight the next ones gather, so a copy never conflicts with itself.

mod cell;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use pontoon_core::digest::digest;
use pontoon_core::port::state::Key;
use pontoon_core::port::store::StoreError;
use pontoon_core::{Context, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;

use self::cell::Cell;

/// Forgetting a key costs one more store call, and nothing else.
pub(crate) const MAX_CACHED_KEYS: NonZeroUsize = NonZeroUsize::new(512).expect("it is not zero");
/// How long a [`Hold`] outlives its invocation, to cover clocks that differ.
const HOLD_GRACE: Duration = Duration::from_secs(1);
const MAX_STORE_WAIT: Duration = Duration::from_secs(10);
const MAX_QUEUE_WAIT: Duration = Duration::from_secs(5);
/// The longest pause before each further try to record how a message ended.
const SETTLE_PAUSES: [Duration; 3] =
    [Duration::from_millis(20), Duration::from_millis(100), Duration::from_millis(500)];

/// What is stored under a key. The default stands for no item.
pub trait Entry: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync {
    /// When the store may forget it, or `None` if it no longer says anything.
    fn needed_until(&self, now: Timestamp) -> Option<Timestamp>;
}

/// A change to an [`Entry`]. After a lost reply it is applied again, which must be safe.
pub trait Request: Clone + Send + Sync {
    type Entry: Entry;
    type Reply: Send;

    fn apply(&self, entry: &mut Self::Entry, now: Timestamp) -> Self::Reply;

    /// Whether an answer that changes nothing may come from this copy's last sight of the entry.
    fn tolerates_stale(&self) -> bool {
        false
    }
}

/// A claim on something, which lapses by itself if its holder is killed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub token: String,
    pub until: Timestamp,
}

impl Hold {
    pub fn new(context: Context<'_>) -> Self {
        Self { token: context.entropy.token(), until: context.deadline.max(context.clock.now()) + HOLD_GRACE }
    }

    pub fn is_live(&self, now: Timestamp) -> bool {
        now < self.until
    }
}

/// The key for `parts`, which may be any text of any length.
pub fn key<const N: usize>(kind: &str, parts: [&str; N]) -> Key {
    Key::alone(format!("{kind}/{}", digest(parts)))
}

/// The values of one kind, with what this copy last saw of each.
pub struct Ledger<R: Request> {
    cells: Mutex<LruCache<Key, Arc<Cell<R>>>>,
}

impl<R: Request> Default for Ledger<R> {
    fn default() -> Self {
        Self { cells: Mutex::new(LruCache::new(MAX_CACHED_KEYS)) }
    }
}

impl<R: Request> Ledger<R> {
    /// Applies `request` durably. After an error it may or may not have been applied.
    pub async fn submit(&self, context: Context<'_>, key: &Key, request: R) -> Result<R::Reply, StoreError> {
        in_time(context, self.cell(key).submit(context, key, request)).await
    }

    /// Waits for the messages of this copy that asked for `key` earlier, until each has dropped its guard.
    /// That saves a trip back to the source, and safety does not rest on it, so it gives up early.
    pub async fn queue_for(&self, context: Context<'_>, key: &Key) -> Option<OwnedMutexGuard<()>> {
        let now = context.clock.now();
        let limit = now + (context.cut_off.since(now) / 4).min(MAX_QUEUE_WAIT);
        context.clock.until(limit, self.cell(key).queue.clone().lock_owned()).await
    }

    /// Asks for a [`Hold`]. A write whose reply was lost may have taken it, so an error is followed
    /// by `release`; otherwise the message would come back to find itself in the way.
    pub async fn take(&self, context: Context<'_>, key: &Key, request: R, release: &R) -> Result<R::Reply, StoreError> {
        let reply = self.submit(context, key, request).await;
        if reply.is_err() {
            warn_if_unrecorded(context, key, self.submit(context, key, release.clone()).await);
        }
        reply
    }

    /// Records how a message ended. That result is already decided, so this cannot fail. What it
    /// could not release lapses by itself.
    pub async fn settle(&self, context: Context<'_>, key: &Key, request: &R) {
        let cell = self.cell(key);
        let insist = async {
            for pause in SETTLE_PAUSES {
                let result = cell.submit(context, key, request.clone()).await;
                if !matches!(result, Err(StoreError::Unavailable(_))) {
                    return result;
                }
                context.clock.sleep(pause.mul_f64(context.entropy.fraction())).await;
            }
            cell.submit(context, key, request.clone()).await
        };
        warn_if_unrecorded(context, key, in_time(context, insist).await);
    }

    fn cell(&self, key: &Key) -> Arc<Cell<R>> {
        self.cells.lock().get_or_insert_ref(key, || Arc::new(Cell::new())).clone()
    }
}

/// A chain that is cut off counts against the message, and forgets that it was delivered. Each wait
/// takes at most half of what is left, so no number of them lets a hung store cause that.
async fn in_time<T>(context: Context<'_>, work: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
    let now = context.clock.now();
    let limit = now + (context.cut_off.since(now) / 2).min(MAX_STORE_WAIT);
    let too_slow = || Err(StoreError::Unavailable("the state store did not answer in time".into()));
    context.clock.until(limit, work).await.unwrap_or_else(too_slow)
}

fn warn_if_unrecorded<T>(context: Context<'_>, key: &Key, result: Result<T, StoreError>) {
    if let Err(error) = result {
        tracing::warn!(route = context.route, key = key.space, %error, "could not record how a message ended");
    }
}
