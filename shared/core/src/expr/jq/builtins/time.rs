//! Functions on times. jq has two forms of one: seconds since the Unix epoch, and an array of its calendar fields.
//! Every time is in UTC.

use bigdecimal::BigDecimal;
use jaq_core::box_iter::box_once;
use jiff::civil::DateTime;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp};

use super::{Builtin, functions, native};
use crate::expr::instant::instant;
use crate::expr::jq::error::{Answer, fail};
use crate::expr::jq::meter;
use crate::expr::jq::number::Number;
use crate::expr::jq::value::Value;
use crate::expr::jq::variables::seconds;

const STEPS_PER_TIME: usize = 50;
/// A directive of five bytes can ask for a width of 255.
const MAX_FORMAT_BYTES: usize = 1024;

pub(super) fn all() -> Vec<Builtin> {
    let mut all = functions! {
        "gmtime" / 0: |input, []| fields(time(&input)?, fraction(&input)?),
        "mktime" / 0: |input, []| Ok(from_fields(&input)?.as_second().into()),
        "strftime" / 1: |input, [format]| {
            let text = strtime::format(directives(&format)?, &time(&input)?.to_zoned_datetime(TimeZone::UTC));
            text.map(Value::from).map_err(|_| fail("{} is not a time format", &[&format]))
        },
        "strptime" / 1: |input, [format]| {
            let parsed = BrokenDownTime::parse(directives(&format)?, input.text()?.trim_end()).ok().and_then(to_time);
            fields(parsed.ok_or_else(|| fail("{} does not match the time format", &[&input]))?, 0_i64.into())
        },
        "fromdate" / 0: |input, []| {
            meter::spend(STEPS_PER_TIME);
            let nanoseconds = instant(input.text()?).ok_or_else(|| fail("{} is not an RFC 3339 time or an ISO date", &[&input]))?;
            Ok(Value::Number(Number::from_decimal(BigDecimal::new(nanoseconds.into(), 9))))
        },
    };
    all.push(native("now", &[], |(context, _)| box_once(Ok(seconds(context.data().0.now)))));
    all
}

fn directives(format: &Value) -> Answer<&str> {
    let text = Some(format.text()?).filter(|text| text.len() <= MAX_FORMAT_BYTES);
    meter::spend(STEPS_PER_TIME + text.map_or(0, str::len));
    text.ok_or_else(|| fail("{} is too long for a time format", &[format]))
}

/// From either form, to the second.
fn time(value: &Value) -> Answer<Timestamp> {
    match value {
        Value::Number(seconds) => Timestamp::from_second(seconds.to_index())
            .ok()
            .filter(|_| !seconds.is_nan())
            .ok_or_else(|| fail("{} is not a time in seconds; if it is in milliseconds, divide it by 1000", &[value])),
        _ => from_fields(value),
    }
}

fn fraction(seconds: &Value) -> Answer {
    seconds.clone() - seconds.number()?.to_index().into()
}

/// Year, month from 0, day, hour, minute and second. One that is too large carries over, as in C's `timegm`.
fn from_fields(value: &Value) -> Answer<Timestamp> {
    meter::spend(STEPS_PER_TIME);
    let not_a_time = || fail("{} is not a time: that is seconds, or an array as `gmtime` gives", &[value]);
    let Value::List(items) = value else { return Err(not_a_time()) };
    let mut fields = [0; 6];
    for (field, item) in fields.iter_mut().zip(items.iter()) {
        *field = if let Value::Number(number) = item { number.to_index() } else { return Err(not_a_time()) };
    }
    let [year, months, day, hours, minutes, seconds] = fields;
    let time = || {
        let month = DateTime::new(year.try_into().ok()?, 1, 1, 0, 0, 0, 0)
            .ok()?
            .checked_add(Span::new().try_months(months).ok()?)
            .ok()?;
        let seconds =
            ((i128::from(day) - 1) * 24 + i128::from(hours)) * 3600 + i128::from(minutes) * 60 + i128::from(seconds);
        let start = Offset::UTC.to_timestamp(month).ok()?.as_second();
        Timestamp::from_second((i128::from(start) + seconds).try_into().ok()?).ok()
    };
    time().ok_or_else(not_a_time)
}

fn to_time(parsed: BrokenDownTime) -> Option<Timestamp> {
    let local = || parsed.offset().unwrap_or(Offset::UTC).to_timestamp(parsed.to_datetime().ok()?).ok();
    parsed.timestamp().or_else(local)
}

fn fields(time: Timestamp, fraction: Value) -> Answer {
    let time = Offset::UTC.to_datetime(time);
    let whole = |field: i16| Ok(Value::from(i64::from(field)));
    [
        whole(time.year()),
        whole((time.month() - 1).into()),
        whole(time.day().into()),
        whole(time.hour().into()),
        whole(time.minute().into()),
        whole(time.second().into())? + fraction,
        whole(time.weekday().to_sunday_zero_offset().into()),
        whole(time.day_of_year() - 1),
    ]
    .into_iter()
    .collect()
}
