//! Keeping a `--rate` across the requests of one command. Each request paces its own messages, and knows nothing of the
//! one before.

use std::time::Duration;

use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Timestamp};

const SECONDS_PER_REQUEST: f64 = 5.0;

/// How many messages one request should take.
pub(super) fn request_size(rate: Option<f64>, unpaced: usize) -> usize {
    rate.map_or(unpaced, |rate| ((rate * SECONDS_PER_REQUEST).ceil() as usize).max(1))
}

/// Waits out the share of the rate that a request has used, which began at `started` and took `count` messages.
pub(super) async fn rest_after(started: Timestamp, count: u64, rate: Option<f64>) {
    let share = rate.map_or(Duration::ZERO, |rate| Duration::from_secs_f64(count as f64 / rate));
    SystemClock.sleep((started + share).since(SystemClock.now())).await;
}
