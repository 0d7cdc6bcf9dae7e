//! The count of a held message's failures, which ingress keeps and `trace` reads.

use std::time::Duration;

use pontoon_core::digest::digest;
use pontoon_core::port::state::{Change, Key, Seen};
use pontoon_core::{Fault, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Bridge;
use crate::verdict::Failures;

/// How long a note about a held message is kept. No SQS message lives longer than 14 days.
pub(crate) const NOTES_KEPT_FOR: Duration = Duration::from_secs(15 * 86_400);

/// The failures of a message that is held in its source. It is written only when the message fails.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attempts {
    pub route: String,
    pub failures: Failures,
    pub last_at: Timestamp,
    pub last_error: String,
    /// Where it last failed, if a binding had been chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binding: Option<String>,
}

pub(crate) fn attempts_key(message_id: &str) -> Key {
    Key::alone(format!("attempts/{}", digest([message_id])))
}

impl Bridge {
    /// Adds `fault` to the failures under `key`. If that fails, the fault returned is a deferral that reports both.
    pub(crate) async fn count_failure(&self, key: &Key, route: &str, fault: &Fault) -> Result<Failures, Fault> {
        let now = self.clock.now();
        let decide = |earlier: Option<&Attempts>| {
            let failures = Failures::one_more(earlier.map(|earlier| earlier.failures), now);
            let (route, binding) = (route.into(), fault.binding.as_deref().map(Into::into));
            let attempts = Attempts { route, failures, last_at: now, last_error: fault.to_string(), binding };
            (Change::PutUntil(attempts, now + NOTES_KEPT_FOR), failures)
        };
        self.state.update(key, &mut Seen::default(), decide).await.map_err(|error| {
            let Fault { reason, detail, .. } = error.into();
            let mut uncounted = Fault::deferred(reason, format!("could not count a failure ({detail}): {fault}"));
            uncounted.retry_after = fault.retry_after;
            uncounted
        })
    }
}
