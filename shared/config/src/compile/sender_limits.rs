//! A sender's `rate_limit` and `max_in_flight`, which every transport has.

use std::time::Duration;

use pontoon_core::route::{MAX_CEILING, Rate, SenderLimits};

use crate::keys;
use crate::read::{Cursor, Table};

pub(super) fn read(sender: &Table<'_>) -> SenderLimits {
    let mut limits = SenderLimits::default();
    limits.rate_limit = sender.get("rate_limit").and_then(rate);
    limits.max_in_flight = sender.get("max_in_flight").and_then(|ceiling| ceiling.within(1..=MAX_CEILING));
    limits
}

/// Neither key has a default: 100 a minute and 100 a second are both limits that partners set.
fn rate(at: &Cursor<'_>) -> Option<Rate> {
    let keys = at.table(keys::of::<keys::Rate>())?;
    let max_requests = keys.required("max_requests").and_then(|count| count.at_least(1));
    let window = keys.required("window").and_then(Cursor::positive_duration)?;
    if window < Duration::from_millis(1) {
        return keys.or_null("window").refuse("must be at least 1ms");
    }
    Some(Rate::new(max_requests?, window))
}
