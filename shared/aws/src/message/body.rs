//! How any bytes cross a destination that takes only text, and never none.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use pontoon_core::content::BODY_ENCODING;
use pontoon_core::text::has_control_byte;
use pontoon_core::{Fault, Header, Reason};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The base64 of nothing is nothing, so an empty body needs something in its place.
const EMPTY_STAND_IN: &[u8] = b"-";

/// What to do with a body that is empty or is not text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OnBinaryBody {
    #[default]
    Base64,
    Reject,
}

/// The body to send and, if that is not `body` itself, the attribute that says so.
pub(super) fn as_text(body: &Bytes, policy: OnBinaryBody) -> Result<(Bytes, Option<(String, Header)>), Fault> {
    if is_legal_text(body) {
        return Ok((body.clone(), None));
    }
    if policy == OnBinaryBody::Reject {
        let flaw = if body.is_empty() { "is empty" } else { "is not text that the destination allows" };
        return Err(Fault::poison(Reason::INVALID_BODY, format!("the body {flaw}, and `on_binary_body` is `reject`")));
    }
    let (text, encoding) = if body.is_empty() {
        (EMPTY_STAND_IN.into(), "empty")
    } else {
        (BASE64_STANDARD.encode(body).into(), "base64")
    };
    Ok((text, Some((BODY_ENCODING.into(), Header::text(encoding)))))
}

/// SQS allows XML's characters, which leaves out some valid UTF-8.
pub(super) fn is_legal_text(bytes: &[u8]) -> bool {
    !bytes.is_empty()
        && !has_control_byte(bytes)
        && str::from_utf8(bytes).is_ok_and(|text| text.is_ascii() || !text.contains(['\u{fffe}', '\u{ffff}']))
}
