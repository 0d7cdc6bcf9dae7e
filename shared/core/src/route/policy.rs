//! A route's limits, and what it does about failures.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub max_in_flight: usize,
    pub max_replay_attempts: u32,
    pub replay_budget: Duration,
    pub send_timeout: Duration,
    pub backoff: Backoff,
    pub on_permanent_failure: OnPermanentFailure,
    pub message_ttl: Option<Duration>,
    pub on_expired: Discard,
    pub on_filtered: Discard,
    pub max_outbox_depth: Option<usize>,
    pub max_hops: u32,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            max_in_flight: 100,
            max_replay_attempts: 5,
            replay_budget: Duration::from_secs(15 * 60),
            send_timeout: Duration::from_secs(30),
            backoff: Backoff::default(),
            on_permanent_failure: OnPermanentFailure::Dlq,
            message_ttl: None,
            on_expired: Discard::Dlq,
            on_filtered: Discard::Drop,
            max_outbox_depth: None,
            max_hops: 8,
        }
    }
}

impl Policy {
    /// Whether a message that has just failed for the `attempts`th time is given up. Both limits
    /// must be passed, so neither a burst of failures nor a long wait poisons it alone.
    pub fn gives_up(&self, attempts: u32, first_failed_at: Timestamp, now: Timestamp) -> bool {
        attempts >= self.max_replay_attempts && now.since(first_failed_at) >= self.replay_budget
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnPermanentFailure {
    Dlq,
    Drop,
    /// Keep the message, and so hold back its key, until it goes through or is unblocked.
    Block,
}

/// Where an expired or filtered message goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Discard {
    Dlq,
    Drop,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Backoff {
    pub initial_interval: Duration,
    pub max_interval: Duration,
    /// At least 1.
    pub multiplier: f64,
    /// From 0 to 1: how far a wait may stray either way, as a share of itself.
    pub jitter: f64,
}

impl Default for Backoff {
    fn default() -> Self {
        Self {
            initial_interval: Duration::from_secs(1),
            max_interval: Duration::from_secs(30),
            multiplier: 2.0,
            jitter: 0.2,
        }
    }
}

impl Backoff {
    /// The pace of deferrals whose cause has no known end. It reaches 30 minutes after about 40 waits,
    /// so SQS's limit of 1,000 receives lasts for all of its 14 days of retention.
    pub const DEFERRAL: Self = Self {
        initial_interval: Duration::from_secs(1),
        max_interval: Duration::from_secs(30 * 60),
        multiplier: 1.2,
        jitter: 0.1,
    };

    /// The `nth` wait, counted from 1, for a `random` in `[0, 1)`. Never above `max_interval`.
    pub fn wait(&self, nth: u32, random: f64) -> Duration {
        let max = self.max_interval.as_secs_f64();
        let grown = self.initial_interval.as_secs_f64() * self.multiplier.powf(f64::from(nth.saturating_sub(1)));
        let jittered = grown.min(max) * (1.0 + self.jitter * (2.0 * random - 1.0));
        Duration::try_from_secs_f64(jittered.min(max)).unwrap_or(self.max_interval)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_the_maximum() {
        let waits = [1, 2, 3, 6, u32::MAX].map(|nth| Backoff::default().wait(nth, 0.5).as_secs());
        assert_eq!(waits, [1, 2, 4, 30, 30]);
    }

    #[test]
    fn jitter_strays_both_ways_but_not_past_the_maximum() {
        let backoff = Backoff::default();
        assert_eq!(backoff.wait(1, 0.0), Duration::from_millis(800));
        assert_eq!(backoff.wait(1, 1.0), Duration::from_millis(1200));
        assert_eq!(backoff.wait(9, 1.0), backoff.max_interval);
    }

    #[test]
    fn the_shortest_deferrals_outlast_retention_within_the_receive_limit() {
        let total: Duration = (1..1000).map(|nth| Backoff::DEFERRAL.wait(nth, 0.0)).sum();
        assert!(total > Duration::from_secs(14 * 86_400));
    }
}
