//! Signatures for an `http` sender or look-up whose endpoint takes IAM's, such as API Gateway or a function URL.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use async_trait::async_trait;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
    sign,
};
use aws_sigv4::sign::v4::SigningParams;
use pontoon_core::access::Grant;
use pontoon_core::extension::{Setup, SetupError};
use pontoon_core::port::sigv4::{Scope, Signer, Signers};
use pontoon_core::{Fault, Reason};

use crate::Aws;
use crate::credentials::CachedCredentials;
use crate::naming::{choose_region, is_word};
use crate::role::{Caller, ExternalId, RoleArn};

/// What a call needs on its `resource_arn`, by service.
const ACTIONS: &[(&str, &[&str])] = &[
    ("appsync", &["appsync:GraphQL"]),
    ("es", &["es:ESHttpGet", "es:ESHttpPatch", "es:ESHttpPost", "es:ESHttpPut"]),
    ("execute-api", &["execute-api:Invoke"]),
    ("lambda", &["lambda:InvokeFunction", "lambda:InvokeFunctionUrl"]),
    ("vpc-lattice-svcs", &["vpc-lattice-svcs:Invoke"]),
];

/// Signs with the credentials of an [`Aws`], or with those of a role that it assumes.
pub struct SigV4Signers(Aws);

impl SigV4Signers {
    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

#[async_trait]
impl Signers for SigV4Signers {
    async fn signer(&self, scope: Scope, setup: Setup<'_>) -> Result<Arc<dyn Signer>, SetupError> {
        let Scope { service, region, resource_arn, role_arn, external_id, host, .. } = scope;
        if !is_word(&service, 64, "-") || service.contains(|c: char| c.is_ascii_uppercase()) {
            return Err(SetupError::invalid("service", "`service` must be a name like `execute-api` or `lambda`"));
        }
        let Caller { aws, stack, role } =
            Caller::new(&self.0, role_arn.map(RoleArn), external_id.map(ExternalId), setup).await?;
        let region = choose_region(host.as_deref().and_then(region_in), region.as_deref(), &stack.region)?;
        let grant = role.grant(resource_arn.map(|arn| grant(&service, arn)).transpose()?);
        Ok(Arc::new(SigV4 { credentials: aws.credentials(), aws, service, region, grant }))
    }
}

fn grant(service: &str, arn: String) -> Result<Grant, SetupError> {
    let invalid = |rule: String| SetupError::invalid("resource_arn", rule);
    let (_, actions) = ACTIONS.iter().find(|(known, _)| *known == service).ok_or_else(|| {
        let known = Vec::from_iter(ACTIONS.iter().map(|(known, _)| *known)).join(", ");
        invalid(format!("`resource_arn` serves only {known}; for another service, give a `role_arn`"))
    })?;
    if !arn.starts_with("arn:") || arn.splitn(6, ':').count() < 6 {
        return Err(invalid("`resource_arn` must be an ARN".into()));
    }
    Ok(Grant::new(arn, actions.iter().copied()))
}

/// The region in one of AWS's hosts, such as `ID.execute-api.eu-west-1.amazonaws.com`.
fn region_in(host: &str) -> Option<&str> {
    let levels = [".amazonaws.com", ".amazonaws.com.cn", ".aws"].iter().find_map(|end| host.strip_suffix(end))?;
    // The first level is the customer's own, and could look like a region.
    levels
        .split('.')
        .skip(1)
        .find(|level| level.matches('-').count() >= 2 && level.ends_with(|c: char| c.is_ascii_digit()))
}

struct SigV4 {
    aws: Aws,
    service: String,
    region: String,
    grant: Option<Grant>,
    credentials: CachedCredentials,
}

impl SigV4 {
    fn settings(&self) -> SigningSettings {
        let mut settings = SigningSettings::default();
        if matches!(&*self.service, "aoss" | "s3" | "vpc-lattice-svcs") {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        if self.service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        settings
    }
}

#[async_trait]
impl Signer for SigV4 {
    async fn sign(
        &self,
        method: &str,
        url: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Vec<(&'static str, String)>, Fault> {
        let unsigned = || Fault::retryable(Reason::MISCONFIGURED, "the request could not be signed");
        let identity = self.credentials.get().await?.into();
        let now = UNIX_EPOCH + Duration::from_millis(self.aws.clock().now().as_millis());
        let params = SigningParams::builder().identity(&identity).name(&self.service).region(&self.region).time(now);
        let params = params.settings(self.settings()).build().map_err(|_| unsigned())?.into();
        // VPC Lattice refuses a signature that covers the body.
        let body =
            if self.service == "vpc-lattice-svcs" { SignableBody::UnsignedPayload } else { SignableBody::Bytes(body) };
        let request = SignableRequest::new(method, url, headers.iter().copied(), body).map_err(|_| unsigned())?;
        let (added, _) = sign(request, &params).map_err(|_| unsigned())?.into_parts().0.into_parts();
        Ok(added.iter().map(|header| (header.name(), header.value().to_owned())).collect())
    }

    fn grant(&self) -> Option<Grant> {
        self.grant.clone()
    }
}
