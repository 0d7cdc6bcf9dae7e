//! Signed calls to services whose SDK crates would cost minutes of compiling for a handful of calls.

use std::time::{Duration, UNIX_EPOCH};

use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_runtime_api::client::http::HttpConnector;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::byte_stream::ByteStream;
use bytes::Bytes;
use pontoon_core::text::with_causes;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Fault, Reason};

use crate::account::ATTEMPT_TIMEOUT;
use crate::{Aws, faults};

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// Makes SigV4-signed requests to one service, over the connections of an [`Aws`]. Each has a
/// timeout and is tried once.
#[derive(Clone)]
pub struct SignedClient {
    aws: Aws,
    service: &'static str,
    region: String,
    url: String,
}

/// A service's answer, which may be a refusal.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SignedReply {
    pub status: u16,
    /// A JSON service's name for the error, such as `ResourceNotFoundException`.
    pub code: Option<String>,
    pub body: Bytes,
}

impl SignedClient {
    /// IoT Core's control plane.
    pub fn iot(aws: &Aws, region: &str) -> Self {
        Self { aws: aws.clone(), service: "iot", region: region.into(), url: aws.service_url("iot", region) }
    }

    /// IAM, which has one endpoint for each partition.
    pub fn iam(aws: &Aws, partition: &str) -> Self {
        let (url, region) = match partition {
            "aws-cn" => ("https://iam.cn-north-1.amazonaws.com.cn", "cn-north-1"),
            "aws-us-gov" => ("https://iam.us-gov.amazonaws.com", "us-gov-west-1"),
            _ => ("https://iam.amazonaws.com", "us-east-1"),
        };
        Self { aws: aws.clone(), service: "iam", region: region.into(), url: aws.endpoint().unwrap_or(url).into() }
    }

    /// `path` begins with a slash, may have a query, and is already percent-encoded. An error
    /// means that no answer came, so the request may or may not have taken effect.
    pub async fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Bytes>,
    ) -> Result<SignedReply, Fault> {
        let fault = |reason, cause: &str| Fault::retryable(reason, format!("{method} {}: {cause}", self.url));
        let exchange = async {
            let signed = self.sign(method, path, headers, body.into()).await;
            let request = signed.map_err(|error| fault(Reason::MISCONFIGURED, &with_causes(&*error)))?;
            self.exchange(request).await.map_err(|error| fault(Reason::UNAVAILABLE, &with_causes(&*error)))
        };
        let clock: &dyn Clock = &SystemClock;
        let reply = clock.until(clock.now() + ATTEMPT_TIMEOUT, exchange).await;
        reply.unwrap_or_else(|| Err(fault(Reason::TIMED_OUT, "no answer in time")))
    }

    /// The host of the account's IoT data plane, asked of a client made by [`Self::iot`].
    pub async fn iot_data_host(&self) -> Result<String, Fault> {
        const ACTION: &str = "iot:DescribeEndpoint";
        let reply = self.request("GET", "/endpoint?endpointType=iot%3AData-ATS", &[], "").await?;
        json_text(&reply.success(ACTION)?, "endpointAddress")
            .ok_or_else(|| Fault::retryable(Reason::UNAVAILABLE, format!("{ACTION}: the reply holds no address")))
    }

    async fn sign(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: Bytes,
    ) -> Result<HttpRequest, AnyError> {
        let provider = self.aws.sdk_config().credentials_provider().ok_or("there are no AWS credentials")?;
        let identity = provider.provide_credentials().await?.into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(self.service)
            .time(UNIX_EPOCH + Duration::from_millis(SystemClock.now().as_millis()))
            .settings(SigningSettings::default())
            .build()?;
        let url = format!("{}{path}", self.url);
        let signable = SignableRequest::new(method, &url, headers.iter().copied(), SignableBody::Bytes(&body))?;
        let (signature, _) = sign(signable, &parameters.into())?.into_parts();
        let mut request = HttpRequest::new(body.into());
        request.set_method(method)?;
        request.set_uri(url)?;
        for (name, value) in headers.iter().copied().chain(signature.headers()) {
            request.headers_mut().try_insert(name.to_owned(), value.to_owned())?;
        }
        Ok(request)
    }

    async fn exchange(&self, request: HttpRequest) -> Result<SignedReply, AnyError> {
        let response = self.aws.pool().call(request).await?;
        let status = response.status().as_u16();
        let header = response.headers().get("x-amzn-errortype").map(str::to_owned);
        let body = ByteStream::new(response.into_body()).collect().await?.into_bytes();
        // Either form may be dressed up, as `namespace#Code` or `Code:link`.
        let dressed = header.or_else(|| json_text(&body, "__type"));
        let code = dressed.and_then(|code| Some(code.split(':').next()?.rsplit('#').next()?.to_owned()));
        Ok(SignedReply { status, code, body })
    }
}

impl SignedReply {
    /// The body of a 2xx reply, or else a retryable fault that names `action`.
    pub fn success(self, action: &str) -> Result<Bytes, Fault> {
        if (200..300).contains(&self.status) {
            return Ok(self.body);
        }
        let message = json_text(&self.body, "message").unwrap_or_else(|| String::from_utf8_lossy(&self.body).into());
        Err(faults::blameless(faults::of_reply(action, Some(self.status), self.code.as_deref(), Some(&message))))
    }
}

fn json_text(body: &[u8], key: &str) -> Option<String> {
    Some(serde_json::from_slice::<serde_json::Value>(body).ok()?.get(key)?.as_str()?.to_owned())
}
