//! Base64 as producers write it.

use base64::engine::{DecodePaddingMode, Engine, GeneralPurpose, GeneralPurposeConfig};

const ANY_PADDING: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Reads the standard alphabet, padded or not, with or without the line breaks that `base64` adds.
pub(crate) fn decode(text: impl AsRef<[u8]>) -> Option<Vec<u8>> {
    let unbroken = || text.as_ref().iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect::<Vec<_>>();
    ANY_PADDING.decode(&text).or_else(|_| ANY_PADDING.decode(unbroken())).ok()
}
