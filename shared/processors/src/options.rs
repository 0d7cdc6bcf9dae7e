//! Checks that several processors make on their options.

use std::time::Duration;

use pontoon_core::extension::SetupError;
use pontoon_core::headers::{TENANT_ID, is_bridge_header};
use pontoon_core::{Period, Size};

/// Refuses a header that loop detection or delivery relies on. The tenant id is the route's to choose.
pub(crate) fn writable_header(name: &str) -> Result<String, String> {
    match name {
        "" => Err("a header needs a name".into()),
        _ if is_bridge_header(name) && name != TENANT_ID => {
            Err(format!("`{name}` belongs to the bridge; of its headers, only `{TENANT_ID}` can be changed"))
        }
        _ => Ok(name.to_owned()),
    }
}

/// Refuses 0, which could mean "none" as well as "no limit".
pub(crate) fn count(option: &str, value: usize, max: usize) -> Result<usize, SetupError> {
    match value {
        0 => Err(SetupError::invalid(option, format!("`{option}` must be at least 1"))),
        _ if value > max => Err(SetupError::invalid(option, format!("`{option}` can be {max} at most"))),
        _ => Ok(value),
    }
}

/// Refuses 0, like [`count`].
pub(crate) fn size(option: &str, size: Option<Size>) -> Result<(), SetupError> {
    size.map_or(Ok(()), |size| count(option, size.bytes(), usize::MAX).map(drop))
}

/// Refuses less than the clock can tell from no time at all.
pub(crate) fn duration(option: &str, period: Period) -> Result<Duration, SetupError> {
    let duration = Some(period.0).filter(|duration| duration.as_millis() > 0);
    duration.ok_or_else(|| SetupError::invalid(option, format!("`{option}` must be at least 1ms")))
}
