//! Questions that several processors ask of a message.

use std::borrow::Cow;

use pontoon_core::expr::Field;
use pontoon_core::{Envelope, Fault, Reason, Size};

/// The key that messages without one share, so that leaving it out escapes no limit.
pub(crate) const SHARED_KEY: &str = "_default";
/// Where producers name the tenant, unless a processor is told otherwise.
pub(crate) const TENANT_HEADER: &str = "x-tenant-id";

/// The field as a key. Empty text identifies nothing, so it counts as missing. It fails if the message
/// cannot be read, so that such a message claims nothing and waits for no store.
pub(crate) fn key_text<'a>(field: &Field, envelope: &'a Envelope) -> Result<Option<Cow<'a, str>>, Fault> {
    let text = field.text(envelope).filter(|text| !text.is_empty());
    envelope.reading().end_step().map(|()| text)
}

pub(crate) fn check_size(envelope: &Envelope, option: &str, max_bytes: Option<Size>) -> Result<(), Fault> {
    let bytes = envelope.body.len();
    match max_bytes.map(Size::bytes) {
        Some(max) if bytes > max => {
            Err(Fault::poison(Reason::TOO_LARGE, format_args!("the body has {bytes} bytes and `{option}` is {max}")))
        }
        _ => Ok(()),
    }
}
