//! One configured endpoint, and a request to it from start to end. The sender and the look-up share this.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pontoon_config::Setting;
use pontoon_core::access::Grant;
use pontoon_core::extension::{Setup, SetupError};
use pontoon_core::forwarding::Forwarding;
use pontoon_core::port::config::Resources;
use pontoon_core::port::sender::Pace;
use pontoon_core::{Bytes, Fault, Reason, endpoint};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Request, StatusCode, Url};
use serde_json::{Value, json};

use crate::HttpTransport;
use crate::auth::{self, Auth};
use crate::headers::Headers;
use crate::oauth2::Token;
use crate::redaction::Secrets;
use crate::reply::{Judge, Reply, unanswered};
use crate::signature::{self, Encoding, Signer};
use crate::target::Suffix;

/// How long after its admission by a rate limit a request may leave. It is within the limit's own margin.
const MAX_DELAY: Duration = Duration::from_millis(15);

/// The options that a sender and a look-up have in common.
pub(crate) struct Settings {
    pub url: Setting,
    pub method: Method,
    pub headers: BTreeMap<String, Setting>,
    pub auth: Option<auth::Options>,
    pub hmac_secret: Option<Setting>,
    pub hmac_secret_encoding: Option<Encoding>,
    pub capture_reply: bool,
    pub retry_on: Vec<u16>,
    pub forwarding: Forwarding,
}

pub(crate) fn method_among(methods: &[Method], written: &str, rule: &str) -> Result<Method, SetupError> {
    let method = methods.iter().find(|known| known.as_str().eq_ignore_ascii_case(written));
    method.cloned().ok_or_else(|| SetupError::invalid("method", format!("`method` must be {rule}")))
}

/// The `url` option.
enum Base {
    Fixed(Url),
    /// For hooks whose URL is their only credential.
    Secret(Setting),
}

pub(crate) struct Endpoint {
    base: Base,
    method: Method,
    pub headers: Headers,
    auth: Option<Auth>,
    signer: Option<Signer>,
    judge: Judge,
    resources: Arc<dyn Resources>,
    transport: HttpTransport,
}

/// All of a request that comes from the message.
pub(crate) struct Call {
    pub id: String,
    pub suffix: Suffix,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
}

/// A request that is ready to leave.
struct Ready {
    request: Request,
    secrets: Secrets,
    token: Option<Arc<Token>>,
}

impl Endpoint {
    pub async fn new(transport: &HttpTransport, settings: Settings, setup: Setup<'_>) -> Result<Self, SetupError> {
        let base = match settings.url {
            Setting::Text(text) => {
                Base::Fixed(endpoint::parse(&text).map_err(|flaw| SetupError::invalid("url", format!("`url` {flaw}")))?)
            }
            secret => Base::Secret(secret),
        };
        let signer = settings.hmac_secret.map(|secret| secret.must_be_secret("hmac_secret")).transpose()?;
        let signer = signer.map(|secret| Signer::new(secret, settings.hmac_secret_encoding));
        let host = if let Base::Fixed(url) = &base { url.host_str() } else { None };
        let auth = match settings.auth {
            Some(options) => Some(Auth::new(options, host, transport, setup).await.map_err(|it| it.within("auth"))?),
            None => None,
        };
        let own = auth.iter().flat_map(Auth::headers).chain(signer.iter().flat_map(|_| &signature::HEADERS));
        let mut headers = Headers::new(settings.headers, own.copied(), settings.forwarding)?;
        headers.is_for_aws = matches!(auth, Some(Auth::SigV4(_)));
        let judge = Judge::new(settings.retry_on, settings.capture_reply, transport.clock.clone())?;
        let (method, resources, transport) = (settings.method, setup.resources.clone(), transport.clone());
        Ok(Self { base, method, headers, auth, signer, judge, resources, transport })
    }

    /// Fetches every secret and token that a request needs, so that the next one can leave at once.
    pub async fn warm_up(&self) -> Result<(), Fault> {
        let nothing = Call { id: String::new(), suffix: Suffix::default(), headers: HeaderMap::new(), body: None };
        self.transport.clients.for_url(self.prepare(&nothing).await?.request.url()).map(drop)
    }

    /// The reply, whatever its status. After a 401 the request is made once more with a new token, if `pace` has room.
    pub async fn request(&self, call: &Call, pace: Option<&dyn Pace>) -> Result<Reply<'_>, Fault> {
        let is_admitted = async || match pace {
            Some(pace) => pace.admits_another().await,
            None => true,
        };
        let (clock, admitted_at) = (&self.transport.clock, self.transport.clock.now());
        let ready = self.prepare(call).await?;
        // Requests that have waited for a new token would all leave together, whenever they were admitted.
        if clock.now().since(admitted_at) > MAX_DELAY && !is_admitted().await {
            return Err(Fault::deferred(Reason::RATE_LIMITED, "its admission ran out while it waited for a token"));
        }
        let (reply, token) = self.execute(ready).await?;
        if let (Some(Auth::OAuth2(tokens)), Some(token), StatusCode::UNAUTHORIZED) = (&self.auth, token, reply.status())
            && tokens.replace(&token).await?
        {
            let ready = self.prepare(call).await?;
            if is_admitted().await {
                return Ok(self.execute(ready).await?.0);
            }
        }
        Ok(reply)
    }

    async fn execute(
        &self,
        Ready { request, secrets, token }: Ready,
    ) -> Result<(Reply<'_>, Option<Arc<Token>>), Fault> {
        let response = self.transport.clients.for_url(request.url())?.execute(request).await.map_err(unanswered)?;
        token.iter().filter(|_| response.status().is_success()).for_each(|token| token.note_accepted());
        Ok((self.judge.reply(response, secrets), token))
    }

    async fn prepare(&self, call: &Call) -> Result<Ready, Fault> {
        let (resources, mut secrets) = (&*self.resources, Secrets::default());
        let mut request = Request::new(self.method.clone(), call.suffix.after(self.base_url(&mut secrets).await?));
        let headers = request.headers_mut();
        headers.clone_from(&call.headers);
        self.headers.add_configured(headers, resources, &mut secrets).await?;
        let body = call.body.as_deref().unwrap_or_default();
        if let Some(signer) = &self.signer {
            let secret = signer.secret.resolve(resources).await?;
            let values = signer.sign(&secret, &call.id, self.transport.clock.now(), body)?;
            for (name, value) in signature::HEADERS.into_iter().zip(values) {
                headers.extend(HeaderValue::try_from(value).ok().map(|value| (HeaderName::from_static(name), value)));
            }
        }
        if let Some(body) = &call.body {
            // Some servers answer 411 to an empty body whose length is left unsaid.
            headers.insert("content-length", body.len().into());
            *request.body_mut() = Some(body.clone().into());
        }
        let token = match &self.auth {
            Some(auth) => auth.apply(&mut request, body, resources, &mut secrets).await?,
            None => None,
        };
        Ok(Ready { request, secrets, token })
    }

    async fn base_url(&self, secrets: &mut Secrets) -> Result<Url, Fault> {
        let url = match &self.base {
            Base::Fixed(url) => url.clone(),
            Base::Secret(secret) => endpoint::parse(secret.resolve(&*self.resources).await?.expose())
                .map_err(|flaw| Fault::retryable(Reason::MISCONFIGURED, format!("{secret} {flaw}")))
                .inspect(|url| secrets.add(url.path().trim_matches('/')))?,
        };
        secrets.add(url.query().unwrap_or_default());
        Ok(url)
    }

    /// The request for people to read, but for its body.
    pub fn shown(&self, call: &Call) -> Value {
        let url = match &self.base {
            Base::Fixed(url) => call.suffix.shown_after(url),
            Base::Secret(secret) => call.suffix.shown_after_secret(&secret.to_string()),
        };
        let mut headers = self.headers.shown(&call.headers);
        headers.extend(self.auth.as_ref().map(|auth| ("authorization".into(), format!("<{}>", auth.kind()))));
        json!({ "method": self.method.as_str(), "url": url, "headers": headers, "signed": self.signer.is_some() })
    }

    pub fn secrets(&self) -> Vec<String> {
        let url = if let Base::Secret(url) = &self.base { Some(url) } else { None };
        let settings = self.headers.settings().chain(url).chain(self.signer.as_ref().map(|signer| &signer.secret));
        let settings = settings.chain(self.auth.iter().flat_map(Auth::settings));
        settings.filter_map(Setting::secret_name).map(Into::into).collect()
    }

    pub fn grant(&self) -> Option<Grant> {
        if let Some(Auth::SigV4(signer)) = &self.auth { signer.grant() } else { None }
    }

    /// What is wrong with the signing secret as it is now.
    pub async fn examine(&self) -> Option<String> {
        self.signer.as_ref()?.examine(&*self.resources).await
    }
}
