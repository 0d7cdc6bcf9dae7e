//! The `http` sender's options, and one request from start to end.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::forwarding::{Forwarding, Overflow};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::config::Resources;
use pontoon_core::port::sender::{Destination, Outgoing, Sender, preview_body};
use pontoon_core::{Clock, Fault, Reason, endpoint};
use reqwest::{Method, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::clients::Clients;
use crate::headers::Headers;
use crate::setting::{SecretName, Setting};
use crate::signature::{Encoding, Signer};
use crate::target::Suffix;
use crate::{reply, signature};

/// The ones whose body servers read. A 200 to any other says nothing about the message.
const METHODS: [Method; 3] = [Method::POST, Method::PUT, Method::PATCH];

/// The `http` transport. Its connections outlive a change of config.
pub struct HttpTransport {
    clients: Arc<Clients>,
    clock: Arc<dyn Clock>,
}

impl HttpTransport {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clients: Arc::default(), clock }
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
    /// Signs each request.
    #[schemars(with = "Option<SecretName>")]
    hmac_secret: Option<Setting>,
    /// How a secret without `whsec_` becomes the key. Left out, it is `text` with a warning.
    hmac_secret_encoding: Option<Encoding>,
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
        let base = match options.url {
            Setting::Text(text) => {
                Base::Fixed(endpoint::parse(&text).map_err(|flaw| SetupError::invalid("url", format!("`url` {flaw}")))?)
            }
            secret => Base::Secret(secret),
        };
        let method = (METHODS.into_iter().find(|known| known.as_str().eq_ignore_ascii_case(&options.method)))
            .ok_or_else(|| SetupError::invalid("method", "`method` must be POST, PUT or PATCH, which carry a body"))?;
        if let Some(Setting::Text(_)) = options.hmac_secret {
            return Err(SetupError::invalid("hmac_secret", "`hmac_secret` must be written `{ secret: NAME }`"));
        }
        let forwarding = Forwarding::new(options.forward_headers, options.on_header_overflow);
        let mut headers = Headers::new(options.headers, options.hmac_secret.is_some(), forwarding)?;
        headers.quotes_key = options.quote_idempotency_key;
        Ok(Arc::new(HttpSender {
            base,
            method,
            headers,
            signer: options.hmac_secret.map(|secret| Signer::new(secret, options.hmac_secret_encoding)),
            resources: setup.resources.clone(),
            clients: self.clients.clone(),
            clock: self.clock.clone(),
        }))
    }
}

/// The `url` option.
enum Base {
    Fixed(Url),
    /// For hooks whose URL is their only credential.
    Secret(Setting),
}

struct HttpSender {
    base: Base,
    method: Method,
    headers: Headers,
    signer: Option<Signer>,
    resources: Arc<dyn Resources>,
    clients: Arc<Clients>,
    clock: Arc<dyn Clock>,
}

impl HttpSender {
    async fn base_url(&self) -> Result<Url, Fault> {
        match &self.base {
            Base::Fixed(url) => Ok(url.clone()),
            Base::Secret(secret) => endpoint::parse(secret.resolve(&*self.resources).await?.expose())
                .map_err(|flaw| Fault::retryable(Reason::MISCONFIGURED, format!("{secret} {flaw}"))),
        }
    }
}

#[async_trait]
impl Sender for HttpSender {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        let suffix = Suffix::of(outgoing.address.as_ref())?;
        let mut headers = self.headers.of_message(&outgoing)?;
        self.headers.add_configured(&mut headers, &*self.resources).await?;
        let url = suffix.after(self.base_url().await?);
        let mut request = self.clients.for_url(&url)?.request(self.method.clone(), url).headers(headers);
        if let Some(signer) = &self.signer {
            let secret = signer.secret.resolve(&*self.resources).await?;
            let values = signer.sign(&secret, &outgoing.id, self.clock.now(), &outgoing.envelope.body)?;
            for (name, value) in signature::HEADERS.into_iter().zip(values) {
                request = request.header(name, value);
            }
        }
        // Some servers answer 411 to an empty body whose length is left unsaid.
        let request = request.header("content-length", outgoing.envelope.body.len()).body(outgoing.envelope.body);
        reply::settle(request.send().await.map_err(reply::unanswered)?, &*self.clock).await
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let suffix = Suffix::of(outgoing.address.as_ref())?;
        let url = match &self.base {
            Base::Fixed(url) => suffix.shown_after(url),
            Base::Secret(secret) => suffix.shown_after_secret(&secret.to_string()),
        };
        let (key, body) = preview_body(&outgoing.envelope.body);
        Ok(json!({
            "method": self.method.as_str(),
            "url": url,
            "headers": self.headers.shown(outgoing)?,
            "signed": self.signer.is_some(),
            key: body,
        }))
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        address.map(Suffix::check_template).transpose()?;
        let url = if let Base::Secret(url) = &self.base { Some(url) } else { None };
        let settings = self.headers.settings().chain(url).chain(self.signer.as_ref().map(|signer| &signer.secret));
        let mut destination = Destination::default();
        destination.secrets = settings.filter_map(Setting::secret_name).map(Into::into).collect();
        Ok(destination)
    }

    async fn examine(&self) -> Vec<String> {
        let Some(signer) = &self.signer else { return Vec::new() };
        Vec::from_iter(signer.examine(&*self.resources).await)
    }
}
