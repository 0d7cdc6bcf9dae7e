//! Signs requests in the Standard Webhooks format, so that receivers can verify with a library.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use pontoon_core::port::config::Secret;
use pontoon_core::{Fault, Reason, Timestamp};
use sha2::Sha256;

pub(crate) const HEADERS: [&str; 3] = ["webhook-id", "webhook-timestamp", "webhook-signature"];
const ENCODED_KEY_PREFIX: &str = "whsec_";

/// The values of [`HEADERS`]. The time is signed too, so that a receiver can refuse a replay.
pub(crate) fn sign(secret: &Secret, id: &str, now: Timestamp, body: &[u8]) -> Result<[String; 3], Fault> {
    let key = match secret.expose().strip_prefix(ENCODED_KEY_PREFIX) {
        Some(encoded) => BASE64_STANDARD.decode(encoded).ok(),
        None => Some(secret.expose().into()),
    };
    let mac = key.filter(|key| !key.is_empty()).and_then(|key| Hmac::<Sha256>::new_from_slice(&key).ok());
    let mac = mac.ok_or_else(|| {
        Fault::retryable(Reason::MISCONFIGURED, "`hmac_secret` is empty, or is not base64 after its `whsec_`")
    })?;
    let seconds = (now.as_millis() / 1000).to_string();
    let tag = mac.chain_update(format!("{id}.{seconds}.")).chain_update(body).finalize().into_bytes();
    Ok([id.into(), seconds, format!("v1,{}", BASE64_STANDARD.encode(tag))])
}
