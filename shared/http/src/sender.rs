//! The `http` sender.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use pontoon_config::{SecretName, Setting};
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::forwarding::{Forwarding, Overflow};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::sender::{Destination, Outgoing, Pace, Sender, preview_body};
use pontoon_core::port::sigv4::Signers;
use pontoon_core::{Clock, Fault};
use reqwest::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::clients::Clients;
use crate::endpoint::{Call, Endpoint, Settings, method_among};
use crate::signature::Encoding;
use crate::target::Suffix;
use crate::{HttpOrigins, auth};

/// The ones whose body servers read. A 200 to any other says nothing about the message.
const METHODS: [Method; 3] = [Method::POST, Method::PUT, Method::PATCH];

/// The `http` transport. Its connections outlive a change of config.
#[derive(Clone)]
pub struct HttpTransport {
    pub(crate) clients: Arc<Clients>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) signers: Option<Arc<dyn Signers>>,
}

impl HttpTransport {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clients: Arc::default(), clock, signers: None }
    }

    /// Makes `auth: { type: sigv4 }` available.
    #[must_use]
    pub fn with_signers(self, signers: Arc<dyn Signers>) -> Self {
        Self { signers: Some(signers), ..self }
    }

    /// The `http` key of a `lookup`, on the same connections.
    pub fn origins(&self) -> HttpOrigins {
        HttpOrigins(self.clone())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// An `https://` URL, or an `http://` one on loopback.
    url: Setting,
    /// `POST`, `PUT` or `PATCH`.
    #[serde(default = "post")]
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
    /// Sends `Idempotency-Key` in double quotes.
    #[serde(default)]
    quote_idempotency_key: bool,
    /// The headers to send, most important first. By default all.
    forward_headers: Option<Vec<String>>,
    #[serde(default)]
    on_header_overflow: Overflow,
}

fn post() -> String {
    Method::POST.to_string()
}

#[async_trait]
impl SenderType for HttpTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "http"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        let Options { url, headers, auth, hmac_secret, hmac_secret_encoding, capture_reply, retry_on, .. } = options;
        let method = method_among(&METHODS, &options.method, "POST, PUT or PATCH, which carry a body")?;
        let forwarding = Forwarding::new(options.forward_headers, options.on_header_overflow);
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
        let endpoint = Endpoint::new(self, settings, setup).await?;
        Ok(Arc::new(HttpSender { endpoint, quotes_key: options.quote_idempotency_key }))
    }
}

struct HttpSender {
    endpoint: Endpoint,
    /// Whether the idempotency key goes as a structured field's string, as the IETF's draft has it.
    quotes_key: bool,
}

impl HttpSender {
    fn call(&self, Outgoing { id, address, envelope, .. }: &Outgoing) -> Result<Call, Fault> {
        let suffix = Suffix::of(address.as_ref())?;
        let key = if self.quotes_key { format!("\"{id}\"") } else { id.clone() };
        let headers = self.endpoint.headers.of_delivery(envelope, &key)?;
        Ok(Call { id: id.clone(), suffix, headers, body: Some(envelope.body.clone()) })
    }

    async fn deliver(&self, outgoing: Outgoing, pace: Option<&dyn Pace>) -> Result<(), Fault> {
        self.endpoint.request(&self.call(&outgoing)?, pace).await?.settle().await
    }
}

#[async_trait]
impl Sender for HttpSender {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.deliver(outgoing, None).await
    }

    async fn warm_up(&self) -> Result<(), Fault> {
        self.endpoint.warm_up().await
    }

    async fn send_paced(&self, outgoing: Outgoing, pace: &dyn Pace) -> Result<(), Fault> {
        self.deliver(outgoing, Some(pace)).await
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let (key, body) = preview_body(&outgoing.envelope.body);
        let mut preview = self.endpoint.shown(&self.call(outgoing)?);
        preview[key] = json!(body);
        Ok(preview)
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        address.map(Suffix::check_template).transpose()?;
        let grant = self.endpoint.grant();
        let mut destination = grant.map(|it| Destination::resource(it.arn, it.actions)).unwrap_or_default();
        destination.secrets = self.endpoint.secrets();
        Ok(destination)
    }

    async fn examine(&self) -> Vec<String> {
        Vec::from_iter(self.endpoint.examine().await)
    }
}
