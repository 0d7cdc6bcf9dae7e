//! Time that passes only when every task is waiting, and then at once.

use std::time::Duration;

use futures::future::BoxFuture;
use pontoon_core::{Clock, Timestamp};
use tokio::time::Instant;

/// A [`Clock`] on tokio's paused time. Use it inside [`run`] or `#[tokio::test(start_paused = true)]`.
#[derive(Clone, Copy, Debug)]
pub struct TestClock {
    origin: Instant,
    reading_at_origin: Timestamp,
}

impl TestClock {
    /// What a new clock reads: 2030-01-01T00:00:00Z.
    pub const START: Timestamp = Timestamp::from_millis(1_893_456_000_000);

    pub fn new() -> Self {
        Self { origin: Instant::now(), reading_at_origin: Self::START }
    }

    /// A clock that always reads `skew` more than this one.
    #[must_use]
    pub fn ahead(self, skew: Duration) -> Self {
        Self { reading_at_origin: self.reading_at_origin + skew, ..self }
    }
}

impl Default for TestClock {
    fn default() -> Self {
        Self::new()
    }
}

impl Clock for TestClock {
    fn now(&self) -> Timestamp {
        self.reading_at_origin + self.origin.elapsed()
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        #[allow(clippy::disallowed_methods, reason = "this is the port's implementation for tests")]
        Box::pin(tokio::time::sleep(duration))
    }
}

/// Runs `test` on one thread with time paused. It cannot be called from inside another runtime.
pub fn run<F: Future>(test: F) -> F::Output {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.expect("a runtime with no threads and no I/O needs nothing of the system").block_on(test)
}
