//! A route's `archive`.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_core::Period;
use pontoon_core::expr::Field;
use pontoon_core::route::Archiving;

use super::receivers::Source;
use crate::keys;
use crate::limits::MAX_ARCHIVE_KEYS;
use crate::read::Cursor;

/// What has expired is deleted once an hour, so a shorter retention would promise more than happens.
const MIN_RETENTION: Duration = Duration::from_hours(1);

pub(super) fn read(at: &Cursor<'_>, source: Option<&Source>) -> Option<Archiving> {
    let table = at.table(keys::of::<keys::Archive>())?;
    let retention = table.required("retention").and_then(|at| match at.duration()? {
        short if short < MIN_RETENTION => at.refuse(format!("is {}, and must be `1h` or more", Period(short))),
        retention => Some(retention),
    });
    let written = table.or_null("keys").entries()?;
    if written.len() > MAX_ARCHIVE_KEYS {
        table.or_null("keys").fault(format!("has {} keys, and may have {MAX_ARCHIVE_KEYS}", written.len()));
    }
    let fetches_payloads = source.is_some_and(|source| source.payload_fetcher.is_some());
    let keys = written.iter().filter_map(|(name, at)| Some((name.to_string(), key(name, at, fetches_payloads)?)));
    let keys = BTreeMap::from_iter(keys);
    Some(Archiving::new(retention?, keys))
}

fn key(name: &str, at: &Cursor<'_>, fetches_payloads: bool) -> Option<Field> {
    // A search is written `NAME=VALUE`, so a name cannot hold `=`.
    if name.is_empty() || !name.chars().all(|it| it.is_alphanumeric() || "_.-".contains(it)) {
        return at.refuse("a key's name is made of letters, digits, `_`, `.` and `-`");
    }
    let field: Field = at.read()?;
    if fetches_payloads && field.reads_body() {
        at.warn("is read before a payload is fetched from S3, so a message that is a pointer lacks it; use a header");
    }
    Some(field)
}
