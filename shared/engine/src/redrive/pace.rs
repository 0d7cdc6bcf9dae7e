//! A request's `rate`.

use std::time::Duration;

use parking_lot::Mutex;
use pontoon_core::Timestamp;

pub(super) struct Pace {
    interval: Duration,
    /// The earliest that the next message may start, since the Unix epoch. A [`Timestamp`] counts whole
    /// milliseconds, which would turn a rate of 700 into 500.
    next: Mutex<Duration>,
}

impl Pace {
    pub fn new(rate: Option<f64>) -> Self {
        let interval =
            rate.map_or(Duration::ZERO, |rate| Duration::try_from_secs_f64(1.0 / rate).unwrap_or(Duration::MAX));
        Self { interval, next: Mutex::default() }
    }

    pub fn next_start(&self) -> Timestamp {
        Timestamp::default() + *self.next.lock()
    }

    /// When one more message may start.
    pub fn take(&self, now: Timestamp) -> Timestamp {
        let mut next = self.next.lock();
        let start = (*next).max(now.since(Timestamp::default()));
        *next = start.saturating_add(self.interval);
        Timestamp::default() + start
    }
}
