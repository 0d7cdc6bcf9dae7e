//! Times and dates as points in time.

use jiff::civil::date;
use jiff::fmt::temporal::Pieces;

/// Longer than any time with a zone's name.
const MAX_TIME_BYTES: usize = 100;

/// An RFC 3339 time or an ISO 8601 date, as nanoseconds since the Unix epoch. With no offset a time
/// is UTC, and a date is its midnight.
pub fn instant(text: &str) -> Option<i128> {
    // A `jiff::Timestamp` would refuse 9999-12-31, which many systems write for "never".
    let pieces = Pieces::parse(Some(text.trim()).filter(|text| text.len() <= MAX_TIME_BYTES)?).ok()?;
    let offset = match (pieces.to_numeric_offset(), pieces.time_zone_annotation()) {
        (Some(offset), _) => offset,
        (None, None) => jiff::tz::Offset::UTC,
        // A zone's name alone would need the zone database.
        (None, Some(_)) => return None,
    };
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    Some(
        local.duration_since(date(1970, 1, 1).at(0, 0, 0, 0)).as_nanos() - i128::from(offset.seconds()) * 1_000_000_000,
    )
}
