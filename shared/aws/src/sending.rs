//! The checks and refusals that the senders to every service share.

use pontoon_core::expr::{Template, describe_damage, missing_key, without_bom};
use pontoon_core::{Envelope, Fault, Reason};
use serde::de::IgnoredAny;
use serde_json::Value;

/// The key that `template`, which is the value of `option`, gives for `envelope`.
pub(crate) fn render_key(template: &Template, option: &str, envelope: &Envelope) -> Result<String, Fault> {
    let key = template.key(envelope).map_err(|field| missing_key(field, option));
    envelope.reading().free_scratch();
    key
}

/// The body, for a destination that takes only JSON of up to `max_bytes`. `what` is the destination's word for it.
pub(crate) fn json_body<'a>(envelope: &'a Envelope, what: &str, max_bytes: usize) -> Result<&'a str, Fault> {
    let body = without_bom(&envelope.body);
    if body.len() > max_bytes {
        return Err(too_large(body.len(), max_bytes));
    }
    str::from_utf8(body).ok().filter(|text| serde_json::from_str::<IgnoredAny>(text).is_ok()).ok_or_else(|| {
        Fault::poison(Reason::INVALID_BODY, format_args!("{what} must be JSON, and the body {}", describe_damage(body)))
    })
}

/// For a sender that has one destination. `advice` says what to do in place of an address.
pub(crate) fn no_address(address: Option<&Template>, transport: &str, advice: &str) -> Result<(), String> {
    address.map_or(Ok(()), |_| Err(format!("the transport `{transport}` takes no address; {advice}")))
}

pub(crate) fn too_large(bytes: usize, max_bytes: usize) -> Fault {
    Fault::poison(Reason::TOO_LARGE, format!("it takes {bytes} bytes, and the destination allows {max_bytes}"))
}

/// Drops the keys that have no value.
pub(crate) fn without_nulls(mut preview: Value) -> Value {
    if let Some(object) = preview.as_object_mut() {
        object.retain(|_, value| !value.is_null());
    }
    preview
}
