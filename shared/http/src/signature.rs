//! Signs requests in the Standard Webhooks format, so that receivers can verify with a library.

use std::sync::Once;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use pontoon_config::Setting;
use pontoon_core::port::config::{Resources, Secret};
use pontoon_core::{Fault, Reason, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::Sha256;

pub(crate) const HEADERS: [&str; 3] = ["webhook-id", "webhook-timestamp", "webhook-signature"];
pub(crate) const ENCODED_KEY_PREFIX: &str = "whsec_";

/// How a secret without `whsec_` becomes a key.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Encoding {
    Text,
    Base64,
}

pub(crate) struct Signer {
    pub secret: Setting,
    encoding: Option<Encoding>,
    warned: Once,
}

impl Signer {
    pub fn new(secret: Setting, encoding: Option<Encoding>) -> Self {
        Self { secret, encoding, warned: Once::new() }
    }

    /// The values of [`HEADERS`]. The time is signed too, so that a receiver can refuse a replay.
    pub fn sign(&self, secret: &Secret, id: &str, now: Timestamp, body: &[u8]) -> Result<[String; 3], Fault> {
        if let Some(warning) = self.doubt(secret) {
            self.warned.call_once(|| tracing::warn!(warning, "a signature may not verify"));
        }
        let seconds = (now.as_millis() / 1000).to_string();
        let tag = self.key(secret)?.chain_update(format!("{id}.{seconds}.")).chain_update(body).finalize().into_bytes();
        Ok([id.into(), seconds, format!("v1,{}", BASE64_STANDARD.encode(tag))])
    }

    /// What is wrong with the secret as it is now, if it can be read.
    pub async fn examine(&self, resources: &dyn Resources) -> Option<String> {
        let secret = self.secret.resolve(resources).await.ok()?;
        self.key(&secret).err().map(|fault| fault.detail.into()).or_else(|| self.doubt(&secret))
    }

    fn key(&self, secret: &Secret) -> Result<Hmac<Sha256>, Fault> {
        let text = secret.expose();
        let encoded =
            text.strip_prefix(ENCODED_KEY_PREFIX).or((self.encoding == Some(Encoding::Base64)).then_some(text));
        let key = encoded.map_or_else(|| Some(text.into()), |encoded| BASE64_STANDARD.decode(encoded).ok());
        key.filter(|key| !key.is_empty()).and_then(|key| Hmac::new_from_slice(&key).ok()).ok_or_else(|| {
            Fault::retryable(Reason::MISCONFIGURED, "`hmac_secret` is empty, or should be base64 and is not")
        })
    }

    fn doubt(&self, secret: &Secret) -> Option<String> {
        (self.encoding.is_none() && !secret.expose().starts_with(ENCODED_KEY_PREFIX)).then(|| {
            format!(
                "{} has no `whsec_`, so its text is the key, whereas Standard Webhooks libraries decode it; \
                 set `hmac_secret_encoding` to `base64` for those, or to `text` to keep these signatures",
                self.secret
            )
        })
    }
}
