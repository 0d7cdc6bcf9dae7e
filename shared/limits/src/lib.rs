//! Limits that hold across all copies of the bridge. Processors put them on a key such as a tenant, and the engine puts
//! them on a sender.
//!
//! A [`RateLimiter`] bounds how many messages go in a window, and [`Ceilings`] how many are in flight at once. Copies
//! share no memory, so both keep their counts in the state store. They do that through the [`ledger`], which writes a
//! whole batch's changes to one count in one call.

mod ceiling;
pub mod ledger;
mod rate;

use std::time::Duration;

pub use ceiling::{Ceilings, Permit};
use pontoon_core::{Context, Timestamp};
pub use rate::{RateLimiter, Standing};

#[deprecated = "it is now `Permit`, since a slot is a rate limit's time to come back"]
pub type Slot<'a> = Permit<'a>;

/// A longer wait is cheaper in the source queue than in a function that is billed by the millisecond.
const MAX_PATIENCE: Duration = Duration::from_secs(3);

/// The latest time until which a message may wait for a limit inside its invocation: 3 s from now, or a quarter of the
/// time that it has left if that is less. The rest is kept for the send.
fn patient_until(context: Context<'_>) -> Timestamp {
    wait_limit(context, 4, MAX_PATIENCE)
}

/// When a wait must end: after the time that is left divided by `divisor`, or after `longest` if that is sooner.
fn wait_limit(context: Context<'_>, divisor: u32, longest: Duration) -> Timestamp {
    let now = context.clock.now();
    now + (context.cut_off.since(now) / divisor).min(longest)
}
