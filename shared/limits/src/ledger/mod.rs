//! Values that all copies share and change often: rate limits, ceilings, health and the processors' state.
//!
//! If each message of a batch made its own compare-and-swap on one value, the messages would conflict with one another.
//! The ledger writes their changes together.
//!
//! | Type | Is |
//! |---|---|
//! | `Entry` | The value that is stored under one key, such as a rate limit's window |
//! | `Request` | One message's change to an entry: a pure function of the entry and the time, with a reply |
//! | `Ledger` | One copy's access to all entries of one kind |
//! | `Cell` | One key within a ledger: the requests that wait, and the entry as this copy last saw it |
//! | `Hold` | A token with an expiry, for an entry that records who has something |
//!
//! A write goes like this:
//!
//! 1. Callers submit their requests, which wait in the key's cell. One of the callers becomes the writer.
//! 2. The writer applies all waiting requests, in order, to the entry as this copy last saw it.
//! 3. It stores the result with one compare-and-swap. If another copy has changed the entry, the conflict returns the
//!    current one, and the writer applies the requests to that and tries again.
//! 4. Each caller gets its reply. Requests that came in the meantime make up the next write.
//!
//! So ten messages that ask together cost one write, and a copy has one write in flight for a key.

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
use crate::wait_limit;

/// How many keys a copy caches. Evicting one costs an extra store call when it is next used, and nothing else.
pub(crate) const MAX_CACHED_KEYS: NonZeroUsize = NonZeroUsize::new(512).expect("it is not zero");
/// How long a [`Hold`] outlives its invocation, to cover clocks that differ.
const HOLD_GRACE: Duration = Duration::from_secs(1);
const MAX_STORE_WAIT: Duration = Duration::from_secs(10);
const MAX_QUEUE_WAIT: Duration = Duration::from_secs(5);
/// The pauses between the tries of `Ledger::settle`. Each is an upper bound, of which a random part is slept.
const SETTLE_PAUSES: [Duration; 3] =
    [Duration::from_millis(20), Duration::from_millis(100), Duration::from_millis(500)];

/// What is stored under a key. A key that has no item reads as the default.
pub trait Entry: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync {
    /// When the store may delete the entry. `None` if the entry holds nothing of use, and is to be deleted now.
    fn needed_until(&self, now: Timestamp) -> Option<Timestamp>;
}

/// A change to an [`Entry`]. If a write lands but its reply is lost, the request may be applied a second time, so that
/// must be safe.
pub trait Request: Clone + Send + Sync {
    type Entry: Entry;
    type Reply: Send;

    fn apply(&self, entry: &mut Self::Entry, now: Timestamp) -> Self::Reply;

    /// Whether a reply may rest on this copy's cached entry when the request changes nothing. If not, the entry is read
    /// first. A request that does change the entry is always checked, by its compare-and-swap.
    fn tolerates_stale(&self) -> bool {
        false
    }
}

/// Names the holder of something, such as a permit under a ceiling. It lapses just after the deadline of the holder's
/// invocation, so a copy that is killed does not keep the thing for ever.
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

/// One copy's access to the entries of one kind, with a cache of what it last saw of each.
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

    /// Waits until this copy's earlier messages for `key` have dropped their guards. Waiting here only saves the
    /// message from being deferred, and safety does not rest on it. So it gives up with `None` after 5 s at most.
    pub async fn queue_for(&self, context: Context<'_>, key: &Key) -> Option<OwnedMutexGuard<()>> {
        let limit = wait_limit(context, 4, MAX_QUEUE_WAIT);
        context.clock.until(limit, self.cell(key).queue.clone().lock_owned()).await
    }

    /// Submits a `request` that takes a [`Hold`]. After an error it also submits `release`, because the write may have
    /// landed. Otherwise the message would come back and be kept out by its own hold.
    pub async fn take(&self, context: Context<'_>, key: &Key, request: R, release: &R) -> Result<R::Reply, StoreError> {
        let reply = self.submit(context, key, request).await;
        if reply.is_err() {
            warn_if_unrecorded(context, key, self.submit(context, key, release.clone()).await);
        }
        reply
    }

    /// Records how a message ended, for example by releasing its hold, in up to four tries. The message's outcome is
    /// already decided, so a failure is only logged. A hold that could not be released lapses by itself.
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

/// Bounds a wait for the store, so that a store that hangs gives an error before the chain reaches its `cut_off`. A
/// chain that is cut off can spend an attempt, even if its message was delivered. Each wait takes at most half of the
/// time that is left, so no number of waits can use it all.
async fn in_time<T>(context: Context<'_>, work: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
    let limit = wait_limit(context, 2, MAX_STORE_WAIT);
    let too_slow = || Err(StoreError::Unavailable("the state store did not answer in time".into()));
    context.clock.until(limit, work).await.unwrap_or_else(too_slow)
}

fn warn_if_unrecorded<T>(context: Context<'_>, key: &Key, result: Result<T, StoreError>) {
    if let Err(error) = result {
        tracing::warn!(route = context.route, key = key.space, %error, "could not record how a message ended");
    }
}
