//! Checks that several processors make on their options.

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
