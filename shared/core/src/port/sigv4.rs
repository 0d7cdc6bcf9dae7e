//! AWS's signatures, for a sender that knows nothing else of AWS.

use std::sync::Arc;

use async_trait::async_trait;

use crate::access::Grant;
use crate::extension::{Setup, SetupError};
use crate::fault::Fault;

/// Makes the signers of one process.
#[async_trait]
pub trait Signers: Send + Sync {
    /// Checks `scope`, and makes no call.
    async fn signer(&self, scope: Scope, setup: Setup<'_>) -> Result<Arc<dyn Signer>, SetupError>;
}

/// The options of `auth: { type: sigv4 }`, under their own names.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scope {
    pub service: String,
    pub region: Option<String>,
    pub resource_arn: Option<String>,
    pub role_arn: Option<String>,
    pub external_id: Option<String>,
    /// The host of the sender's `url`, unless that is a secret. AWS's hosts name their region.
    pub host: Option<String>,
}

/// Signs requests to one service in one region.
#[async_trait]
pub trait Signer: Send + Sync {
    /// The headers to add to a request. The signature covers all of `headers`.
    async fn sign(
        &self,
        method: &str,
        url: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Vec<(&'static str, String)>, Fault>;

    /// What the functions need from IAM, as far as the options tell.
    fn grant(&self) -> Option<Grant>;
}
