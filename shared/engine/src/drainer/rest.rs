//! Leaving a destination alone for a while after it has failed.

use pontoon_core::Timestamp;
use pontoon_core::route::Backoff;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rest {
    failures: u32,
    pub until: Timestamp,
}

impl Rest {
    /// Sends that were in flight together fail together, and count as one failure.
    pub fn fail(&mut self, backoff: &Backoff, now: Timestamp, random: f64) {
        if now >= self.until {
            self.failures = self.failures.saturating_add(1);
            self.until = now + backoff.wait(self.failures, random);
        }
    }
}
