//! The `webhook` receiver.

mod scheme;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pontoon_config::{SecretName, Setting};
use pontoon_core::extension::{ReceiverType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::config::Resources;
use pontoon_core::port::webhook::{Refusal, Request, Webhook};
use pontoon_core::route::Intake;
use pontoon_core::{Envelope, Header, Period, headers, meta};
use schemars::JsonSchema;
use serde::Deserialize;

use self::scheme::Scheme;

const MAX_PATH_BYTES: usize = 200;
const DEFAULT_TOLERANCE: Period = Period(Duration::from_secs(300));
const AUTHORIZATION: &str = "authorization";

/// The `webhook` transport.
pub struct WebhookTransport;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// What follows the stack's `WebhookUrl`, such as `/github`.
    path: String,
    /// How a request proves where it comes from.
    verify: Verify,
    /// More of the request's headers to keep, under their names in lower case. No signature covers them.
    #[serde(default)]
    keep_headers: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Verify {
    /// The provider's way of signing.
    scheme: Scheme,
    /// The signing secret, or the token.
    #[schemars(with = "SecretName")]
    secret: Setting,
    /// For `stripe` and `standard_webhooks`: how far the signed time may be from now.
    #[schemars(extend("default" = DEFAULT_TOLERANCE))]
    tolerance: Option<Period>,
    /// For `token`: the header that holds it, with or without `Bearer`.
    #[schemars(extend("default" = AUTHORIZATION))]
    header: Option<String>,
}

#[async_trait]
impl ReceiverType for WebhookTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "webhook"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<Intake>, SetupError> {
        let Verify { scheme, secret, tolerance, header } = options.verify;
        if tolerance.is_some() && !scheme.signs_time() {
            return Err(SetupError::invalid("verify.tolerance", "this scheme signs no time, so it has no `tolerance`"));
        }
        if header.is_some() && scheme != Scheme::Token {
            return Err(SetupError::invalid("verify.header", "only the `token` scheme has a `header`"));
        }
        let token_header = header.map_or(AUTHORIZATION.into(), |name| name.trim().to_ascii_lowercase());
        let mut kept = Vec::from_iter(options.keep_headers.iter().map(|name| name.trim().to_ascii_lowercase()));
        if kept.iter().any(|name| *name == token_header || name == AUTHORIZATION) {
            return Err(SetupError::invalid("keep_headers", "a header that holds a credential is never kept"));
        }
        kept.extend(scheme.event_header().map(Into::into));
        let webhook = SignedWebhook {
            scheme,
            secret: secret.must_be_secret("secret").map_err(|error| error.within("verify"))?,
            tolerance: tolerance.unwrap_or(DEFAULT_TOLERANCE).0,
            token_header,
            kept,
            resources: setup.resources.clone(),
        };
        Ok(Arc::new(Intake::webhook(&path(&options.path)?, Arc::new(webhook))))
    }
}

/// With a slash before it and none after, however it was written.
fn path(written: &str) -> Result<String, SetupError> {
    let path = written.trim().trim_matches('/');
    let is_plain = |level: &str| {
        !matches!(level, "" | "." | "..") && level.bytes().all(|it| it.is_ascii_alphanumeric() || b"_.~-".contains(&it))
    };
    if path.len() < MAX_PATH_BYTES && (path.is_empty() || path.split('/').all(is_plain)) {
        return Ok(format!("/{path}"));
    }
    let rule =
        format!("`path` is like `/github`: up to {MAX_PATH_BYTES} of `A-Z a-z 0-9 _ . ~ -`, and `/` between levels");
    Err(SetupError::invalid("path", rule))
}

struct SignedWebhook {
    scheme: Scheme,
    secret: Setting,
    tolerance: Duration,
    token_header: String,
    kept: Vec<String>,
    resources: Arc<dyn Resources>,
}

#[async_trait]
impl Webhook for SignedWebhook {
    async fn verify(&self, request: &Request) -> Result<(), Refusal> {
        // A request that could not be right under any secret costs no read of it.
        let proof = self.scheme.proof_in(request, &self.token_header).map_err(Refusal::Unverified)?;
        proof.check_age(request.received_at, self.tolerance).map_err(Refusal::Unverified)?;
        let secret = self.secret.resolve(&*self.resources).await.map_err(|it| Refusal::Unchecked(it.detail.into()))?;
        match self.scheme.accepts(&proof, &request.body, secret.expose()) {
            Some(true) => Ok(()),
            Some(false) => Err(Refusal::Unverified("the signature or token is wrong".into())),
            None => Err(Refusal::Unchecked(format!("{} is empty, or should be base64 and is not", self.secret))),
        }
    }

    fn envelope(&self, request: &Request) -> Envelope {
        let mut envelope = Envelope::new("", request.body.clone(), request.received_at);
        // Most destinations have room for few headers, and a request has dozens.
        let kept = self.kept.iter().map(|name| (name.as_str(), name.as_str()));
        for (theirs, ours) in kept.chain([("content-type", "Content-Type"), (headers::HOPS, headers::HOPS)]) {
            envelope.headers.extend(request.header(theirs).map(|value| (ours.to_owned(), Header::text(value))));
        }
        envelope.subject = self.scheme.event_type(request);
        envelope.meta.extend(self.scheme.delivery_id(request).map(|id| (meta::WEBHOOK_DELIVERY_ID.into(), id)));
        envelope
    }

    fn secrets(&self) -> Vec<String> {
        Vec::from_iter(self.secret.secret_name().map(Into::into))
    }
}
