//! Bounds on what a destination sees from all copies of the bridge together.

use std::time::Duration;

/// A ceiling's permits are one stored value, at 33 bytes each.
pub const MAX_CEILING: usize = 5000;

/// No more than `max_requests` in any `window`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rate {
    pub max_requests: usize,
    pub window: Duration,
}

impl Rate {
    pub fn new(max_requests: usize, window: Duration) -> Self {
        Self { max_requests, window }
    }

    pub fn per_second(self) -> f64 {
        self.max_requests as f64 / self.window.as_secs_f64()
    }
}

/// A sender's `rate_limit` and `max_in_flight`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SenderLimits {
    pub rate_limit: Option<Rate>,
    pub max_in_flight: Option<usize>,
}
