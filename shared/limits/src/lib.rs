//! Limits that hold for all running copies of the bridge together. Processors put them on a key
//! such as a tenant, and the engine puts them on a sender.
//!
//! A [`RateLimiter`] bounds how many messages go in a window, and [`Ceilings`] how many are in flight
//! at once. Both are rules over the [`ledger`], which writes a whole batch's changes in one call.

mod ceiling;
pub mod ledger;
mod rate;

use std::time::Duration;

pub use ceiling::{Ceilings, Slot};
use pontoon_core::{Context, Timestamp};
pub use rate::{RateLimiter, Standing};

/// A longer wait is cheaper in the source queue than in a function that is billed by the millisecond.
const MAX_PATIENCE: Duration = Duration::from_secs(3);

/// Until when a message may wait for a limit inside its invocation. Most of its time is kept for the send.
fn patient_until(context: Context<'_>) -> Timestamp {
    let now = context.clock.now();
    now + (context.cut_off.since(now) / 4).min(MAX_PATIENCE)
}
