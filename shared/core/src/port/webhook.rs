//! A webhook: a path that a provider posts signed requests to.

use std::collections::BTreeMap;

use async_trait::async_trait;
use bytes::Bytes;

use crate::envelope::Envelope;
use crate::time::Timestamp;

/// What the address of a webhook's messages begins with. Its path follows.
pub const ADDRESS_PREFIX: &str = "webhook:";

/// A request, which anyone may have sent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    /// Byte for byte as it was sent.
    pub body: Bytes,
    pub received_at: Timestamp,
}

impl Request {
    pub fn new(headers: impl IntoIterator<Item = (String, String)>, body: Bytes, received_at: Timestamp) -> Self {
        let headers = headers.into_iter().map(|(name, value)| (name.to_ascii_lowercase(), value)).collect();
        Self { headers, body, received_at }
    }

    /// Nothing if it is missing or empty.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

/// Why a request is not taken. Neither text quotes the request or a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// It did not come from the provider, or is too old. The caller is told this.
    #[error("{0}")]
    Unverified(String),
    /// It could not be checked, as when the secret cannot be read. Only the log is told this.
    #[error("{0}")]
    Unchecked(String),
}

#[async_trait]
pub trait Webhook: Send + Sync {
    /// Whether the provider sent `request`.
    async fn verify(&self, request: &Request) -> Result<(), Refusal>;

    /// The message that a verified request stands for. Its id is set later.
    fn envelope(&self, request: &Request) -> Envelope;

    /// The names of the secrets that `verify` reads.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}
