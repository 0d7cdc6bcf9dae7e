//! Answers that are worth keeping for a while.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pontoon_core::{Clock, Timestamp};

/// How long a failed look-up stands: long enough that one batch shares it.
pub(crate) const FAILURE_LIFETIME: Duration = Duration::from_secs(1);

type Slot<V> = Arc<tokio::sync::Mutex<Option<(V, Timestamp)>>>;

/// Keys come from the config and never from a message, so nothing is evicted.
pub(crate) struct Cache<V> {
    clock: Arc<dyn Clock>,
    slots: Mutex<HashMap<String, Slot<V>>>,
}

impl<V: Clone> Cache<V> {
    pub(crate) fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, slots: Mutex::default() }
    }

    /// The value for `key`. `fetch` is given the expired one, and returns the next with its
    /// lifetime. Concurrent callers share one fetch; if its caller gives up, the next takes over.
    pub(crate) async fn get<F>(&self, key: &str, fetch: impl FnOnce(Option<V>) -> F) -> V
    where
        F: Future<Output = (V, Duration)>,
    {
        let slot = self.slots.lock().entry(key.to_owned()).or_default().clone();
        let mut slot = slot.lock().await;
        let expired = match &*slot {
            Some((value, expiry)) if self.clock.now() < *expiry => return value.clone(),
            other => other.as_ref().map(|(value, _)| value.clone()),
        };
        let (value, lifetime) = fetch(expired).await;
        *slot = Some((value.clone(), self.clock.now() + lifetime));
        value
    }
}

/// `result`, to be kept for `lifetime` if it is a success.
pub(crate) fn kept_if_ok<T, E>(result: Result<T, E>, lifetime: Duration) -> (Result<T, E>, Duration) {
    let lifetime = if result.is_ok() { lifetime } else { FAILURE_LIFETIME };
    (result, lifetime)
}
