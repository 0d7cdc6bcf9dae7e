//! Access tokens by OAuth 2.0's client credentials grant. One fetch serves every request that is waiting.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pontoon_config::Setting;
use pontoon_core::expr::without_bom;
use pontoon_core::port::config::{Resources, Secret};
use pontoon_core::{Class, Fault, Reason, Timestamp};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Response, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use url::form_urlencoded;

use crate::HttpTransport;
use crate::reply::{read_into, refusal, unanswered};

const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 64 * 1024;
/// For a server that does not say. If that is too long, a 401 ends it.
const USUAL_LIFETIME: Duration = Duration::from_hours(1);
/// A token is replaced this long before it expires, or when a fifth of its life is left if that is less.
const MAX_MARGIN: Duration = Duration::from_mins(1);
/// How long a failed fetch stands: long enough that one batch shares it.
const FAILURE_LIFETIME: Duration = Duration::from_secs(1);
/// If a replacement is refused too, the token is not the trouble. It is kept for this long, to spare the token endpoint.
const REPLACEMENT_KEPT_FOR: Duration = Duration::from_secs(10);
/// The codes of RFC 6749. A refusal's other text is not quoted, since it may repeat the secret.
const ERROR_CODES: [&str; 6] = [
    "invalid_client",
    "invalid_grant",
    "invalid_request",
    "invalid_scope",
    "unauthorized_client",
    "unsupported_grant_type",
];

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ClientAuth {
    Header,
    Form,
}

/// The client, as the authorization server knows it.
pub(crate) struct Registration {
    pub token_url: Url,
    pub client_id: Setting,
    pub client_secret: Setting,
    pub client_auth: ClientAuth,
    pub form: BTreeMap<String, String>,
}

pub(crate) struct Token {
    value: Secret,
    /// A 401 does not replace it before this time, unless the endpoint has accepted it before.
    kept_until: Timestamp,
    was_accepted: AtomicBool,
}

impl Token {
    pub fn expose(&self) -> &str {
        self.value.expose()
    }

    pub fn note_accepted(&self) {
        self.was_accepted.store(true, Ordering::Relaxed);
    }
}

/// The result of the last fetch, and until when it serves.
type Slot = Option<(Result<Arc<Token>, Fault>, Timestamp)>;

pub(crate) struct Tokens {
    pub registration: Registration,
    transport: HttpTransport,
    resources: Arc<dyn Resources>,
    /// It is locked during a fetch. If the request that is fetching gives up, the next takes over.
    slot: Mutex<Slot>,
}

impl Tokens {
    pub fn new(registration: Registration, transport: &HttpTransport, resources: &Arc<dyn Resources>) -> Self {
        Self { registration, transport: transport.clone(), resources: resources.clone(), slot: Mutex::default() }
    }

    pub async fn current(&self) -> Result<Arc<Token>, Fault> {
        let mut slot = self.slot.lock().await;
        match &*slot {
            Some((result, until)) if self.transport.clock.now() < *until => result.clone(),
            _ => self.renew(&mut slot, Duration::ZERO).await,
        }
    }

    /// Replaces a token that got a 401, unless another request has done so. Says whether there is a newer one to try.
    pub async fn replace(&self, refused: &Arc<Token>) -> Result<bool, Fault> {
        let mut slot = self.slot.lock().await;
        if !matches!(&*slot, Some((Ok(token), _)) if Arc::ptr_eq(token, refused)) {
            return Ok(true);
        }
        if self.transport.clock.now() < refused.kept_until && !refused.was_accepted.load(Ordering::Relaxed) {
            return Ok(false);
        }
        self.renew(&mut slot, REPLACEMENT_KEPT_FOR).await.map(|_| true)
    }

    async fn renew(&self, slot: &mut Slot, kept_for: Duration) -> Result<Arc<Token>, Fault> {
        let (clock, asked_at) = (&self.transport.clock, self.transport.clock.now());
        let (result, until) = match self.fetch().await {
            Ok((value, lifetime)) => {
                let token = Token { value, kept_until: clock.now() + kept_for, was_accepted: false.into() };
                // Even a token that lasts no time serves those that waited for it.
                let until =
                    (asked_at + lifetime - MAX_MARGIN.min(lifetime / 5)).max(clock.now() + Duration::from_millis(100));
                (Ok(Arc::new(token)), until)
            }
            Err(fault) => (Err(fault), clock.now() + FAILURE_LIFETIME),
        };
        slot.insert((result, until)).0.clone()
    }

    /// A token and its lifetime.
    async fn fetch(&self) -> Result<(Secret, Duration), Fault> {
        let (mut response, mut body) = (self.post().await?, Vec::new());
        let refused = refusal(&response, "the token endpoint", self.transport.clock.now());
        read_into(&mut body, &mut response, MAX_REPLY_BYTES).await.map_err(at_token_endpoint)?;
        let reply: Value = serde_json::from_slice(without_bom(&body)).unwrap_or_default();
        if let Some(mut fault) = refused {
            // The request holds nothing of the message, so the message cannot be to blame.
            if fault.class == Class::Poison {
                (fault.class, fault.reason) = (Class::Retryable, Reason::MISCONFIGURED);
            }
            if let Some(code) = ERROR_CODES.iter().find(|code| reply["error"] == **code) {
                fault.detail = format!("{} ({code})", fault.detail).into();
            }
            return Err(fault);
        }
        let token = reply["access_token"].as_str().filter(|token| !token.is_empty()).ok_or_else(|| {
            Fault::retryable(Reason::MISCONFIGURED, "the token endpoint's reply is not JSON with an `access_token`")
        })?;
        // Some servers write the number in quotes.
        let seconds = reply["expires_in"].as_f64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
        Ok((Secret::new(token), seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()).unwrap_or(USUAL_LIFETIME)))
    }

    async fn post(&self) -> Result<Response, Fault> {
        let Registration { token_url, client_id, client_secret, client_auth, form } = &self.registration;
        let (id, secret) = (client_id.resolve(&*self.resources).await?, client_secret.resolve(&*self.resources).await?);
        let mut request = self.transport.clients.for_url(token_url)?.post(token_url.clone()).timeout(FETCH_TIMEOUT);
        let mut fields = Vec::from_iter(form.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        match client_auth {
            ClientAuth::Header => {
                // RFC 6749 has both encoded as in a form before they are joined.
                let encode = |it: &Secret| String::from_iter(form_urlencoded::byte_serialize(it.expose().as_bytes()));
                request = request.basic_auth(encode(&id), Some(encode(&secret)));
            }
            ClientAuth::Form => fields.extend([("client_id", id.expose()), ("client_secret", secret.expose())]),
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request =
            request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").header(ACCEPT, "application/json");
        request.body(body).send().await.map_err(unanswered).map_err(at_token_endpoint)
    }
}

fn at_token_endpoint(mut fault: Fault) -> Fault {
    fault.detail = format!("the token endpoint: {}", fault.detail).into();
    fault
}
