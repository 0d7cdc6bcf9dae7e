//! What a fault means under a route's policy. Ingress and the drainer both decide by this.

use std::time::Duration;

use pontoon_core::port::outbox::Progress;
use pontoon_core::route::{Backoff, Discard, OnPermanentFailure, Policy};
use pontoon_core::{Class, Fault, Reason, Timestamp};
use serde::{Deserialize, Serialize};

use crate::health::Need;
use crate::report::Fate;

/// A message's real failures. Deferrals and redeliveries are not among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Failures {
    pub attempts: u32,
    pub first_at: Timestamp,
}

impl Failures {
    pub fn first(now: Timestamp) -> Self {
        Self::one_more(None, now)
    }

    pub fn one_more(earlier: Option<Self>, now: Timestamp) -> Self {
        let earlier = earlier.unwrap_or(Self { attempts: 0, first_at: now });
        Self { attempts: earlier.attempts.saturating_add(1), ..earlier }
    }

    /// When the message is *owed* a try, which is made even if its address is down. Owed tries are spread evenly over
    /// `replay_budget`, so the message is given up no later than if every retry had been made. With 5 attempts and 20
    /// minutes, the second try is owed 5 minutes after the first failure, and the fifth after 20.
    pub fn next_owed_at(self, policy: &Policy) -> Timestamp {
        let retries = policy.max_replay_attempts.saturating_sub(1).max(1);
        self.first_at + (policy.replay_budget / retries).saturating_mul(self.attempts.min(retries))
    }

    pub fn need(self, policy: &Policy, now: Timestamp) -> Need {
        if now >= self.next_owed_at(policy) { Need::Owed } else { Need::Retry }
    }

    /// The progress to store on a record that has these failures, of which the last was `fault`.
    pub fn progress(self, fault: &Fault, not_before: Timestamp) -> Progress {
        Progress {
            attempts: self.attempts,
            deferrals: 0,
            first_failed_at: Some(self.first_at),
            not_before: Some(not_before),
            last_error: Some(fault.to_string()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// Acknowledge it undelivered.
    Discard(Fate),
    DeadLetter,
    Block,
    Retry,
    Defer,
}

/// Decides what becomes of a message that met `fault`. `failures` already counts this failure. The fault is returned as
/// it should be recorded, which is as `retries_exhausted` if the retries have run out.
pub(crate) fn judge(policy: &Policy, fault: Fault, failures: Failures, now: Timestamp) -> (Verdict, Fault) {
    let discard = |choice, fate| match choice {
        Discard::Dlq => Verdict::DeadLetter,
        Discard::Drop => Verdict::Discard(fate),
    };
    let permanent = match policy.on_permanent_failure {
        OnPermanentFailure::Dlq => Verdict::DeadLetter,
        OnPermanentFailure::Drop if fault.is_unread() => Verdict::DeadLetter,
        OnPermanentFailure::Drop => Verdict::Discard(Fate::Dropped),
        OnPermanentFailure::Block => Verdict::Block,
    };
    let verdict = match fault.class {
        Class::Filtered => discard(policy.on_filtered, Fate::Filtered),
        Class::Poison if fault.reason == Reason::EXPIRED => discard(policy.on_expired, Fate::Dropped),
        Class::Poison | Class::InvalidForState => permanent,
        Class::Retryable if policy.gives_up(failures.attempts, failures.first_at, now) => {
            return (permanent, fault.escalate(Class::Retryable, Reason::RETRIES_EXHAUSTED));
        }
        Class::Retryable => Verdict::Retry,
        _ => Verdict::Defer,
    };
    (verdict, fault)
}

/// The `nth` wait of `backoff`, or the fault's `retry_after` if that is longer. A destination cannot ask for more than
/// the longest deferral, which is 30 minutes.
pub(crate) fn wait(backoff: &Backoff, nth: u32, fault: &Fault, random: f64) -> Duration {
    let asked = fault.retry_after.unwrap_or_default().min(Backoff::DEFERRAL.max_interval);
    backoff.wait(nth, random).max(asked)
}

/// Fails once `message_ttl` has passed `since` the message was sent or redriven.
pub(crate) fn check_age(policy: &Policy, since: Timestamp, now: Timestamp) -> Result<(), Fault> {
    match policy.message_ttl {
        Some(ttl) if now.since(since) > ttl => Err(Fault::poison(Reason::EXPIRED, format!("older than {ttl:?}"))),
        _ => Ok(()),
    }
}
