//! The SDK's runtime, set up as a generated client would set it up.

use aws_runtime::auth::sigv4::{SCHEME_ID, SigV4AuthScheme};
use aws_runtime::auth::{SigV4OperationSigningConfig, SigningOptions};
use aws_runtime::recursion_detection::RecursionDetectionInterceptor;
use aws_runtime::retries::classifiers::{AwsErrorCodeClassifier, TRANSIENT_ERRORS};
use aws_runtime::service_clock_skew::{ServiceClockSkewClassifier, ServiceClockSkewInterceptor};
use aws_runtime::static_stability::invalidation::CredentialAuthFailureInterceptor;
use aws_smithy_runtime::client::orchestrator::operation::Operation;
use aws_smithy_runtime::client::retries::classifiers::{HttpStatusCodeClassifier, TransientErrorClassifier};
use aws_smithy_runtime_api::client::auth::AuthSchemeOptionResolverParams;
use aws_smithy_runtime_api::client::auth::static_resolver::StaticAuthSchemeOptionResolver;
use aws_smithy_runtime_api::client::behavior_version::BehaviorVersion;
use aws_smithy_runtime_api::client::interceptors::context::{self, Output, OutputOrError};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse, OrchestratorError, SensitiveOutput};
use aws_smithy_runtime_api::client::runtime_components::RuntimeComponentsBuilder;
use aws_smithy_runtime_api::client::runtime_plugin::StaticRuntimePlugin;
use aws_smithy_runtime_api::client::ser_de::DeserializeResponse;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::config_bag::{ConfigBag, Layer};
use aws_smithy_types::error::ErrorMetadata;
use aws_smithy_types::retry::RetryConfig;
use aws_smithy_types::timeout::TimeoutConfig;
use aws_types::region::SigningRegion;
use aws_types::{SdkConfig, SigningName};

use crate::Endpoint;
use crate::protocol::Format;
use crate::request::Manner;

/// A retry after one of these fetches new credentials first.
const EXPIRED_CREDENTIALS: &[&str] = &["ExpiredToken", "ExpiredTokenException"];

/// Takes a request to a reply with a 2xx status, in as many tries as its config allows.
pub(crate) type Runtime = Operation<HttpRequest, HttpResponse, ErrorMetadata>;

pub(crate) fn new(config: &SdkConfig, endpoint: &Endpoint, manner: Manner) -> Runtime {
    let retries = config.retry_config().cloned().unwrap_or_else(RetryConfig::standard);
    let reader = Reader { format: manner.format, is_streamed: manner.is_streamed };
    // S3 can say `InternalError` under a status of 200.
    let codes = AwsErrorCodeClassifier::<ErrorMetadata>::builder()
        .transient_errors([TRANSIENT_ERRORS, &["InternalError"]].concat());
    Operation::builder()
        // Calls with one name share a budget of retries, so an outage in one region does not use up another's.
        .service_name(format!("{}-{}", endpoint.signing_name, endpoint.signing_region))
        .operation_name("call")
        .behavior_version(config.behavior_version().unwrap_or_else(BehaviorVersion::latest))
        .endpoint_url(&endpoint.url)
        .timeout_config(timeouts(config, manner))
        .standard_retry(&if manner.is_retried { retries } else { RetryConfig::disabled() })
        .retry_classifier(HttpStatusCodeClassifier::default())
        .retry_classifier(TransientErrorClassifier::<ErrorMetadata>::new())
        .retry_classifier(ServiceClockSkewClassifier::<ErrorMetadata>::new())
        .retry_classifier(codes.invalid_credential_errors(EXPIRED_CREDENTIALS).build())
        .with_connection_poisoning()
        .interceptor(ServiceClockSkewInterceptor::new())
        .interceptor(CredentialAuthFailureInterceptor::<ErrorMetadata>::new())
        // Passes on the invocation's trace id, by which Lambda stops a function that triggers itself.
        .interceptor(RecursionDetectionInterceptor::new())
        .runtime_plugin(signing(config, endpoint))
        .serializer(Ok)
        .deserializer_impl::<HttpResponse, ErrorMetadata>(reader)
        .build()
}

fn timeouts(config: &SdkConfig, manner: Manner) -> TimeoutConfig {
    let usual = config.timeout_config().cloned().unwrap_or_else(TimeoutConfig::disabled);
    match manner.timeout {
        Some(own) => {
            usual.into_builder().read_timeout(own).operation_attempt_timeout(own).operation_timeout(own).build()
        }
        None => usual,
    }
}

/// The credentials and connections of `config`, and SigV4 for `endpoint`.
fn signing(config: &SdkConfig, endpoint: &Endpoint) -> StaticRuntimePlugin {
    let mut components = RuntimeComponentsBuilder::new("signing")
        .with_http_client(config.http_client())
        .with_identity_cache(config.identity_cache())
        .with_sleep_impl(config.sleep_impl())
        .with_time_source(config.time_source())
        .with_auth_scheme(SigV4AuthScheme::new())
        .with_auth_scheme_option_resolver(Some(StaticAuthSchemeOptionResolver::new(vec![SCHEME_ID])));
    if let Some(credentials) = config.credentials_provider() {
        components.set_identity_resolver(SCHEME_ID, credentials);
    }

    // S3 signs a path exactly as it is sent, since `a//b` and `a/b` are different keys.
    let is_s3 = endpoint.signing_name.starts_with("s3");
    let mut signing_options = SigningOptions::default();
    signing_options.double_uri_encode = !is_s3;
    signing_options.normalize_uri_path = !is_s3;
    signing_options.content_sha256_header = is_s3;

    let mut settings = Layer::new("signing");
    settings.store_put(SigV4OperationSigningConfig { signing_options, ..Default::default() });
    settings.store_put(SigningName::from_static(endpoint.signing_name));
    settings.store_put(SigningRegion::from(aws_types::region::Region::new(endpoint.signing_region.clone())));
    settings.store_put(AuthSchemeOptionResolverParams::new(()));
    // A reply may hold a secret, so the runtime must not log it.
    settings.store_put(SensitiveOutput);
    StaticRuntimePlugin::new().with_config(settings.freeze()).with_runtime_components(components)
}

/// Passes on a successful reply as it is, and reads a refusal so that the runtime can decide whether to retry.
#[derive(Debug)]
struct Reader {
    format: Format,
    is_streamed: bool,
}

impl DeserializeResponse for Reader {
    fn deserialize_streaming_with_config(&self, reply: &mut HttpResponse, _: &ConfigBag) -> Option<OutputOrError> {
        (self.is_streamed && reply.status().is_success()).then(|| {
            let body = reply.take_body();
            Ok(with_body(reply, body))
        })
    }

    fn deserialize_nonstreaming_with_config(&self, reply: &HttpResponse, _: &ConfigBag) -> OutputOrError {
        if self.format.is_refusal(reply) {
            return Err(OrchestratorError::operation(context::Error::erase(self.format.refusal(reply))));
        }
        Ok(with_body(reply, reply.body().try_clone().expect("the runtime has read the body into memory")))
    }
}

fn with_body(reply: &HttpResponse, body: SdkBody) -> Output {
    let mut copy = HttpResponse::new(reply.status(), body);
    copy.headers_mut().clone_from(reply.headers());
    Output::erase(copy)
}
