//! How an invocation's time is shared out, so that it always answers before its deadline.

use std::time::Duration;

use pontoon_core::{Fault, Reason, Timestamp};

/// The most that is kept back from sending, for recording outcomes and answering.
const MAX_RESERVE: Duration = Duration::from_secs(6);

/// Four instants in order. Each gap lets the layer outside deal with a timeout of the one inside.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    started: Timestamp,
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

impl Budget {
    pub fn new(now: Timestamp, deadline: Timestamp) -> Self {
        let step = (deadline.since(now) / 4).min(MAX_RESERVE) / 8;
        Self {
            started: now,
            send_by: deadline - step * 8,
            process_by: deadline - step * 6,
            record_by: deadline - step * 3,
            answer_by: deadline - step,
            deadline,
        }
    }

    /// Work that is needed before any message can start may take this long.
    pub fn prepare_by(&self) -> Timestamp {
        self.started + self.send_by.since(self.started) / 2
    }

    /// The fault for `what`, cut off after `given` of the `allowed` time. It spends an attempt only
    /// after a fair try: otherwise a late start would count against a healthy destination, and a
    /// `send_timeout` longer than the function's would never count against a hung one.
    pub fn overrun(&self, what: &str, given: Duration, allowed: Duration) -> Fault {
        if given >= allowed.min(self.send_by.since(self.started) / 2) {
            return Fault::retryable(Reason::TIMED_OUT, format!("{what} did not finish within {given:?}"));
        }
        out_of_time()
    }
}

pub(crate) fn out_of_time() -> Fault {
    Fault::deferred(Reason::DEADLINE, "the invocation ran out of time")
}
