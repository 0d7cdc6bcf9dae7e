//! Checks that several processors make on their options.

use std::time::Duration;

use pontoon_core::Period;
use pontoon_core::extension::SetupError;
use pontoon_core::headers::{TENANT_ID, is_bridge_header};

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

/// `period`, or `default` if it was left out.
pub(crate) fn duration(option: &str, period: Option<Period>, default: Duration) -> Result<Duration, SetupError> {
    let duration = Some(period.map_or(default, |period| period.0)).filter(|duration| duration.as_millis() > 0);
    duration.ok_or_else(|| SetupError::invalid(option, format!("`{option}` must be at least 1ms")))
}
