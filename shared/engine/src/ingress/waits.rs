//! How long a deferred message stays hidden in its source.
//!
//! The wait comes from the cause. Some causes know when they end, such as a rate limit's slot or a breaker's next
//! probe. For the rest, the message waits a fifth of the time that the cause has lasted so far, from 1 s to 30 minutes.
//! So after ten minutes of a pause, it comes back in about two.

use std::num::NonZeroUsize;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use pontoon_core::pool::Holder;
use pontoon_core::route::Backoff;
use pontoon_core::{Fault, Reason, Timestamp};

/// About 6 MB. Forgetting a message only brings it back sooner.
const MAX_MESSAGES: usize = 100_000;
/// The most that SQS allows, and what the stack's own queues have.
const USUAL_RECEIVE_LIMIT: u32 = 1000;
/// The share of its receives that a message may use before `guard` starts to lengthen its waits.
const FREE_RECEIVES: f64 = 1.0 / 3.0;
/// Just under the longest that SQS can hide a message.
const LONGEST_GUARD: Duration = Duration::from_hours(11);

/// For each message that this copy has deferred for a cause with no known end: the cause, and since when. `Holder`
/// serves here only as a small hash, of the message id and of the reason.
pub(crate) struct Deferrals(Mutex<LruCache<Holder, (Holder, Timestamp)>>);

impl Default for Deferrals {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(NonZeroUsize::new(MAX_MESSAGES).expect("it is not zero"))))
    }
}

impl Deferrals {
    pub(super) fn wait(&self, message_id: &str, fault: &Fault, now: Timestamp, random: f64) -> Duration {
        let Backoff { initial_interval, max_interval, multiplier, jitter } = Backoff::DEFERRAL;
        if let Some(known) = fault.retry_after {
            self.forget(message_id);
            return known.min(max_interval);
        }
        let (cause, mut all) = (Holder::named(&fault.reason), self.0.lock());
        let first = all.get_or_insert_mut(Holder::named(message_id), || (cause, now));
        if first.0 != cause {
            *first = (cause, now);
        }
        // A message that only ran out of time can come straight back, since the next invocation has time again.
        let least = if fault.reason == Reason::DEADLINE { Duration::ZERO } else { initial_interval };
        now.since(first.1)
            .mul_f64((multiplier - 1.0) * (1.0 + jitter * (2.0 * random - 1.0)))
            .clamp(least, max_interval)
    }

    pub(super) fn forget(&self, message_id: &str) {
        self.0.lock().pop(&Holder::named(message_id));
    }
}

/// The shortest deferral that keeps a message from using up its queue's `maxReceiveCount`. It is zero for the first
/// third of the receives. Then it grows from a second to 11 hours, so that 1,000 receives outlast 14 days.
pub(super) fn guard(receives: u32, limit: Option<u32>) -> Duration {
    let used = f64::from(receives) / f64::from(limit.unwrap_or(USUAL_RECEIVE_LIMIT).max(1));
    let progress = ((used - FREE_RECEIVES) / (1.0 - FREE_RECEIVES)).min(1.0);
    let wait = Duration::from_secs_f64(LONGEST_GUARD.as_secs_f64().powf(progress));
    match limit {
        _ if progress <= 0.0 => Duration::ZERO,
        // SQS takes it away whenever it comes back, so waiting gains nothing.
        Some(limit) if receives >= limit => Duration::ZERO,
        Some(_) => wait,
        None => wait.min(Backoff::DEFERRAL.max_interval),
    }
}
