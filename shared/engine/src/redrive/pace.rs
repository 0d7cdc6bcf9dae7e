//! Spacing a redrive's or a replay's messages evenly, at the request's `rate`.

use std::time::Duration;

use parking_lot::Mutex;
use pontoon_core::{Clock, Timestamp};

pub(super) const MESSAGES_PER_LEASE: usize = 100;
/// With a `rate`, a page holds this much of it. The waits between more messages would use up the page's time, and the
/// pauses between smaller pages would cost some of the rate.
const PACED_PAGE: Duration = Duration::from_secs(2);

pub(super) struct Pace {
    interval: Duration,
    /// The earliest that the next message may start, as the time since the Unix epoch. A [`Timestamp`] counts whole
    /// milliseconds, which would turn a rate of 700 a second (1.43 ms apart) into 500.
    next: Mutex<Duration>,
}

impl Pace {
    pub fn new(rate: Option<f64>) -> Self {
        let interval =
            rate.map_or(Duration::ZERO, |rate| Duration::try_from_secs_f64(1.0 / rate).unwrap_or(Duration::MAX));
        Self { interval, next: Mutex::default() }
    }

    /// How many messages to send under one lease.
    pub fn page_size(&self) -> usize {
        match self.interval {
            Duration::ZERO => MESSAGES_PER_LEASE,
            interval => (PACED_PAGE.div_duration_f64(interval).ceil() as usize).min(super::PAGE_SIZE),
        }
    }

    pub fn next_start(&self) -> Timestamp {
        Timestamp::default() + *self.next.lock()
    }

    /// Books the next start for one message, and waits for it.
    pub async fn wait(&self, clock: &dyn Clock) {
        clock.sleep(self.take(clock.now()).since(clock.now())).await;
    }

    fn take(&self, now: Timestamp) -> Timestamp {
        let mut next = self.next.lock();
        let start = (*next).max(now.since(Timestamp::default()));
        *next = start.saturating_add(self.interval);
        Timestamp::default() + start
    }
}
