//! How an invocation's time is divided, so that it always answers before its deadline.
//!
//! The last quarter of the time, and 6 s at most, is kept back from sending. With a timeout of 60 s:
//!
//! | Instant | At | What is cut off there |
//! |---|---|---|
//! | `send_by` | 54 s | Sends |
//! | `process_by` | 55.5 s | Processors |
//! | `record_by` | 57.75 s | Writing outcomes to the stores |
//! | `answer_by` | 59.25 s | Tidying up |
//!
//! This `TimeBudget` is time. It has nothing to do with the budget for reading one message, or with the memory budget.

use std::time::Duration;

use pontoon_core::{Fault, Reason, Timestamp};

/// The most that is kept back from sending, for recording outcomes and answering.
const MAX_RESERVE: Duration = Duration::from_secs(6);

/// Four instants in order. The gap after each leaves time to deal with what was cut off there: a processor still sees
/// that its send timed out, and that outcome can still be recorded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimeBudget {
    started: Timestamp,
    /// Half of the invocation's time for sending.
    fair_try: Duration,
    /// No message starts after this, and sends are cut here.
    pub send_by: Timestamp,
    /// Processors are cut here.
    pub process_by: Timestamp,
    /// Writing outcomes down is cut here.
    pub record_by: Timestamp,
    /// Tidying up, such as setting visibility or releasing a lease, is cut here.
    pub answer_by: Timestamp,
    pub deadline: Timestamp,
}

impl TimeBudget {
    pub fn new(now: Timestamp, deadline: Timestamp) -> Self {
        let step = (deadline.since(now) / 4).min(MAX_RESERVE) / 8;
        Self {
            started: now,
            fair_try: (deadline - step * 8).since(now) / 2,
            send_by: deadline - step * 8,
            process_by: deadline - step * 6,
            record_by: deadline - step * 3,
            answer_by: deadline - step,
            deadline,
        }
    }

    /// The same division of the time until `end`, for work inside the invocation that must record its own outcomes.
    pub fn until(&self, now: Timestamp, end: Timestamp) -> Self {
        let inner = Self::new(now, end);
        // If it is the invocation's end that makes this time short, half of it is no fair try.
        let fair_try = if end < self.process_by { inner.fair_try.min(self.fair_try) } else { self.fair_try };
        Self { fair_try, deadline: self.deadline, ..inner }
    }

    /// When work that all messages wait for, such as a config refresh, is cut off: halfway to `send_by`.
    pub fn prepare_by(&self) -> Timestamp {
        self.started + self.fair_try
    }

    /// The fault for `what`, which was cut off after it had been `given` some of its `allowed` time.
    ///
    /// It spends an attempt only after a fair try: all of `allowed`, or half of the invocation's time for sending. If
    /// any timeout counted, a send that started late would count against a healthy destination. If only a whole
    /// `allowed` did, a `send_timeout` longer than the function's would never count against a destination that hangs.
    pub fn overrun(&self, what: &str, given: Duration, allowed: Duration) -> Fault {
        if given >= allowed.min(self.fair_try) {
            return Fault::retryable(Reason::TIMED_OUT, format!("{what} did not finish within {given:?}"));
        }
        out_of_time()
    }
}

pub(crate) fn out_of_time() -> Fault {
    Fault::deferred(Reason::DEADLINE, "the invocation ran out of time")
}
