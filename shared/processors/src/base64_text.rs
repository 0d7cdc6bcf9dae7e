//! Base64 as producers write it.

use base64::engine::{DecodePaddingMode, Engine, GeneralPurpose, GeneralPurposeConfig};

const ANY_PADDING: GeneralPurposeConfig =
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
const STANDARD: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, ANY_PADDING);

/// Reads the standard alphabet, padded or not, with or without the line breaks that `base64` adds.
pub(crate) fn decode(text: impl AsRef<[u8]>) -> Option<Vec<u8>> {
    let text = text.as_ref();
    let is_break = |byte: &u8| b"\r\n".contains(byte);
    // No encoder begins with a line break, and raw protobuf often does: it is the tag of field 1.
    if text.first().is_some_and(is_break) {
        return None;
    }
    let unbroken = || text.iter().copied().filter(|byte| !is_break(byte)).collect::<Vec<_>>();
    STANDARD.decode(text).or_else(|_| STANDARD.decode(unbroken())).ok()
}

/// Reads the alphabet for URLs, which has `-` and `_` in place of `+` and `/`.
pub(crate) fn decode_url_safe(text: &[u8]) -> Option<Vec<u8>> {
    GeneralPurpose::new(&base64::alphabet::URL_SAFE, ANY_PADDING).decode(text).ok()
}
