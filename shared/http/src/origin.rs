//! A look-up over HTTP.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use pontoon_config::{SecretName, Setting};
use pontoon_core::access::Grant;
use pontoon_core::digest::digest;
use pontoon_core::expr::{Template, missing_key};
use pontoon_core::extension::{Setup, SetupError};
use pontoon_core::forwarding::{Forwarding, Overflow};
use pontoon_core::port::lookup::{Origin, OriginType, Question};
use pontoon_core::{Bytes, Envelope, Fault};
use reqwest::Method;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::endpoint::{Call, Endpoint, Settings, method_among};
use crate::signature::Encoding;
use crate::target::Suffix;
use crate::{HttpTransport, auth};

const METHODS: [Method; 4] = [Method::GET, Method::POST, Method::PUT, Method::PATCH];

/// The `http` key of a `lookup`.
pub struct HttpOrigins(pub(crate) HttpTransport);

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// An `https://` URL, or an `http://` one on loopback.
    url: Setting,
    /// The path and query after `url`.
    address: Option<Template>,
    /// With `POST`, `PUT` or `PATCH`, the request has the message's body.
    #[serde(default = "get")]
    #[schemars(extend("examples" = METHODS.map(|method| method.to_string())))]
    method: String,
    /// Sent with every request.
    #[serde(default)]
    headers: BTreeMap<String, Setting>,
    /// How to sign in.
    auth: Option<auth::Options>,
    /// Signs each request.
    #[schemars(with = "Option<SecretName>")]
    hmac_secret: Option<Setting>,
    /// How a secret without `whsec_` becomes the key. Left out, it is `text` with a warning.
    hmac_secret_encoding: Option<Encoding>,
    /// Keeps the start of an error reply in the dead letter.
    #[serde(default)]
    capture_reply: bool,
    /// Statuses to retry, beyond those that are retried anyway.
    #[serde(default)]
    retry_on: Vec<u16>,
    /// The message's headers to send. By default none, since only messages that agree in them can share a call.
    #[serde(default)]
    forward_headers: Vec<String>,
    #[serde(default)]
    on_header_overflow: Overflow,
}

fn get() -> String {
    Method::GET.to_string()
}

#[async_trait]
impl OriginType for HttpOrigins {
    type Options = Options;

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Origin>, SetupError> {
        let Options { url, headers, auth, hmac_secret, hmac_secret_encoding, capture_reply, retry_on, .. } = options;
        let (address, method) = (options.address, method_among(&METHODS, &options.method, "GET, POST, PUT or PATCH")?);
        address.iter().try_for_each(Suffix::check_template).map_err(|rule| SetupError::invalid("address", rule))?;
        if matches!(&url, Setting::Text(url) if url.contains('{')) {
            return Err(SetupError::invalid("url", "`url` takes no fields; put the path that has them in `address`"));
        }
        let has_body = method != Method::GET;
        let listed = options.forward_headers;
        let forwarding = Forwarding::new(Some(listed.clone()), options.on_header_overflow);
        let settings = Settings {
            url,
            method,
            headers,
            auth,
            hmac_secret,
            hmac_secret_encoding,
            capture_reply,
            retry_on,
            forwarding,
        };
        Ok(Arc::new(HttpOrigin { endpoint: Endpoint::new(&self.0, settings, setup).await?, address, listed, has_body }))
    }
}

struct HttpOrigin {
    endpoint: Endpoint,
    address: Option<Template>,
    /// The `forward_headers`.
    listed: Vec<String>,
    has_body: bool,
}

impl Origin for HttpOrigin {
    fn question(&self, envelope: &Envelope) -> Result<Question<'_>, Fault> {
        let key = self.address.as_ref().map(|template| template.key(envelope)).transpose();
        let key = key.map_err(|field| missing_key(field, "address"))?.unwrap_or_default();
        let suffix = Suffix::of(self.address.as_ref().map(|it| it.address(envelope)).transpose()?.as_ref())?;
        let body = self.has_body.then(|| envelope.body.clone());
        let headers = self.endpoint.headers.of_question(envelope, &self.listed, self.has_body)?;

        // Two addresses can read alike and differ once their values are escaped.
        let mut content = vec![Bytes::from(suffix.to_string())];
        content.extend(
            headers.iter().map(|(name, value)| [name.as_str().as_bytes(), b":", value.as_bytes()].concat().into()),
        );
        content.extend(body.clone());
        let call = Call { id: digest(&content), suffix, headers, body };
        let mut question = Question::new(key, async move { self.endpoint.request(&call, None).await?.answer().await });
        question.content = content;
        Ok(question)
    }

    fn grants(&self) -> Vec<Grant> {
        Vec::from_iter(self.endpoint.grant())
    }

    fn secrets(&self) -> Vec<String> {
        self.endpoint.secrets()
    }
}
