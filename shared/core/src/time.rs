//! Time and randomness as ports, so that a test or a simulation replays exactly.

use std::fmt;
use std::ops::{Add, Sub};
use std::pin::Pin;
use std::str::FromStr;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use pin_project_lite::pin_project;
use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch. Arithmetic saturates, since messages supply some of these.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timestamp(u64);

impl Timestamp {
    /// Later than any other.
    pub const NEVER: Self = Self(u64::MAX);

    pub const fn from_millis(millis: u64) -> Self {
        Self(millis)
    }

    pub const fn as_millis(self) -> u64 {
        self.0
    }

    /// The time from `earlier` to `self`, or zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)))
    }
}

/// RFC 3339, in UTC.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = i64::try_from(self.0).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
        write!(f, "{:.3}", time.unwrap_or(jiff::Timestamp::MAX))
    }
}

impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time: jiff::Timestamp = text.parse().map_err(|error| format!("{error}"))?;
        Ok(Self(u64::try_from(time.as_millisecond()).unwrap_or(0)))
    }
}

/// The only source of time.
pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()>;
}

impl dyn Clock + '_ {
    /// Runs `work` until `limit`. If it has not finished by then, gives `None` and drops it. Work that is ready at once
    /// completes even if `limit` has passed.
    pub fn until<F: Future>(&self, limit: Timestamp, work: F) -> Until<'_, F> {
        Until { work, clock: self, limit, timer: None }
    }

    /// Like `until`, for a message that waits for others. It gives up after a third of the time left until `cut_off`,
    /// so that the message can be deferred. Being cut off would spend an attempt on the slowness of the others.
    pub fn patiently<F: Future>(&self, cut_off: Timestamp, wait: F) -> Until<'_, F> {
        let now = self.now();
        self.until(now + cut_off.since(now) / 3, wait)
    }
}

pin_project! {
    /// The future of `Clock::until`. It is not an `async fn`, which would store `work` twice and so double the future's
    /// size at each level of nesting.
    #[must_use]
    pub struct Until<'a, F> {
        #[pin]
        work: F,
        clock: &'a dyn Clock,
        limit: Timestamp,
        timer: Option<BoxFuture<'static, ()>>,
    }
}

impl<F: Future> Future for Until<'_, F> {
    type Output = Option<F::Output>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        if let Poll::Ready(output) = this.work.poll(context) {
            return Poll::Ready(Some(output));
        }
        let timer = this.timer.get_or_insert_with(|| this.clock.sleep(this.limit.since(this.clock.now())));
        timer.as_mut().poll(context).map(|()| None)
    }
}

/// The machine's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

#[allow(clippy::disallowed_methods, reason = "this is the port's one real implementation")]
impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        let elapsed = std::time::SystemTime::now().duration_since(std::time::UNIX_EPOCH);
        Timestamp(millis(elapsed.unwrap_or_default()))
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        Box::pin(tokio::time::sleep(duration))
    }
}

/// The only source of ids and jitter. Not for secrets.
#[derive(Debug)]
pub struct Entropy(Mutex<fastrand::Rng>);

impl Entropy {
    pub fn seeded(seed: u64) -> Self {
        Self(Mutex::new(fastrand::Rng::with_seed(seed)))
    }

    /// Seeded by the operating system. `fastrand`'s own seed comes from the clock and the thread
    /// id, which Lambda copies that start together could share.
    pub fn from_os() -> Self {
        use std::hash::{BuildHasher, RandomState};
        Self::seeded(RandomState::new().hash_one(()))
    }

    /// A value that tells one write or one holder from every other.
    pub fn token(&self) -> String {
        format!("{:016x}", self.0.lock().u64(..))
    }

    /// Uniform in `[0, 1)`.
    pub fn fraction(&self) -> f64 {
        self.0.lock().f64()
    }
}
