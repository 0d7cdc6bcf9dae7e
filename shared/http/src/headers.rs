//! The request's headers: the config's, then the message's in the places that are left.

use std::collections::BTreeMap;

use pontoon_config::Setting;
use pontoon_core::content::media_type;
use pontoon_core::extension::SetupError;
use pontoon_core::forwarding::{Forwarding, Room, candidates, subject_header};
use pontoon_core::port::config::Resources;
use pontoon_core::{Envelope, Fault, Header, Reason};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};

use crate::redaction::Secrets;

const IDEMPOTENCY_KEY: &str = "idempotency-key";
const TRACE_ID: &str = "x-amzn-trace-id";
/// Within what common servers take, with some to spare for the config's headers.
const ROOM: Room = Room { count: 64, bytes: 6 * 1024 };
/// The colon, the space and the line break.
const BYTES_PER_HEADER: usize = 4;

/// These say where a request goes and where it ends, so not even the config may set them.
const FRAMING: &[&str] =
    &["connection", "content-length", "expect", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"];
const CREDENTIALS: &[&str] = &["authorization", "cookie", "proxy-authorization", "x-api-key"];
/// The beginnings of names that servers trust to say who is asking, and for what.
const ROUTING: &[&str] = &[
    "forwarded",
    "proxy-",
    "x-forwarded-",
    "x-http-method",
    "x-method-override",
    "x-original-url",
    "x-real-ip",
    "x-rewrite-url",
];
/// AWS's services take their operation, its target and its permissions from such headers, and would trust signed ones.
const AWS_PREFIX: &str = "x-amz-";
const FORBIDDEN: &str = "is one that a message may not set";

pub(crate) struct Headers {
    configured: Vec<(HeaderName, Setting)>,
    /// The plain names that the config or the sender sets.
    taken: Vec<String>,
    forwarding: Forwarding,
    /// Whether the request is signed for AWS.
    pub is_for_aws: bool,
}

/// Many servers treat names that differ in case, or in `_` for `-`, as one.
fn plain(name: &str) -> String {
    name.to_ascii_lowercase().replace('_', "-")
}

impl Headers {
    /// `own` are the names that the sender sets itself.
    pub(crate) fn new(
        settings: BTreeMap<String, Setting>,
        own: impl Iterator<Item = &'static str>,
        forwarding: Forwarding,
    ) -> Result<Self, SetupError> {
        let taken = own.chain([IDEMPOTENCY_KEY]).map(Into::into).collect();
        let mut headers = Self { configured: Vec::new(), taken, forwarding, is_for_aws: false };
        for (name, setting) in settings {
            let invalid = |flaw| SetupError::invalid("headers", format!("the header {name:?} {flaw}"));
            let parsed = HeaderName::try_from(&name).map_err(|_| invalid("is not a legal name"))?;
            if FRAMING.contains(&parsed.as_str()) || headers.taken.contains(&plain(&name)) {
                return Err(invalid("is given twice, or is one that the sender sets itself"));
            }
            if matches!(&setting, Setting::Text(text) if value(text).is_none()) {
                return Err(invalid("holds a control character"));
            }
            headers.taken.push(plain(&name));
            headers.configured.push((parsed, setting));
        }
        Ok(headers)
    }

    pub(crate) fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.configured.iter().map(|(_, setting)| setting)
    }

    /// What a send takes from its message.
    pub(crate) fn of_delivery(&self, envelope: &Envelope, idempotency_key: &str) -> Result<HeaderMap, Fault> {
        let mut headers = self.of_message(envelope, |_| true)?;
        headers.extend(value(idempotency_key).map(|key| (HeaderName::from_static(IDEMPOTENCY_KEY), key)));
        if let Some(trace) = envelope.trace_header.as_deref().and_then(value) {
            headers.entry(TRACE_ID).or_insert(trace);
        }
        self.add_default(&mut headers, CONTENT_TYPE, || media_type(&envelope.body));
        Ok(headers)
    }

    /// What a look-up takes from its message. It has only the `listed` headers, so that messages can share it.
    pub(crate) fn of_question(
        &self,
        envelope: &Envelope,
        listed: &[String],
        has_body: bool,
    ) -> Result<HeaderMap, Fault> {
        let mut headers = self.of_message(envelope, |name| listed.iter().any(|it| it == name))?;
        self.add_default(&mut headers, ACCEPT, || "application/json");
        if has_body {
            self.add_default(&mut headers, CONTENT_TYPE, || media_type(&envelope.body));
        }
        Ok(headers)
    }

    fn of_message(&self, envelope: &Envelope, is_wanted: impl Fn(&str) -> bool) -> Result<HeaderMap, Fault> {
        let subject = subject_header(envelope);
        let headers = candidates(envelope, subject.as_ref())
            .filter(|(name, _)| is_wanted(name) && !self.taken.contains(&plain(name)));
        let measure = |name: &str, header: &Header| match plain(name).starts_with(AWS_PREFIX) && self.is_for_aws {
            true => Err(FORBIDDEN),
            false => forwarded(name, header).map(|(_, value)| name.len() + value.len() + BYTES_PER_HEADER),
        };
        let selected = self.forwarding.select(headers, ROOM, measure)?;
        Ok(selected.into_iter().flat_map(|(name, header)| forwarded(name, header)).collect())
    }

    fn add_default(&self, headers: &mut HeaderMap, name: HeaderName, text: impl FnOnce() -> &'static str) {
        if !self.configured.iter().any(|(configured, _)| *configured == name) {
            headers.entry(name).or_insert_with(|| HeaderValue::from_static(text()));
        }
    }

    pub(crate) async fn add_configured(
        &self,
        headers: &mut HeaderMap,
        resources: &dyn Resources,
        secrets: &mut Secrets,
    ) -> Result<(), Fault> {
        for (name, setting) in &self.configured {
            let text = setting.resolve(resources).await?;
            if setting.secret_name().is_some() || CREDENTIALS.contains(&name.as_str()) {
                // The credential follows any scheme, such as `Bearer`.
                secrets.add(text.expose().split_once(' ').map_or(text.expose(), |(_, credential)| credential));
                secrets.add(text.expose());
            }
            let mut value = value(text.expose()).ok_or_else(|| {
                Fault::retryable(Reason::MISCONFIGURED, format!("{setting} holds a control character"))
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(())
    }

    /// The config's headers and a message's `own`, for people to read, with no secret and no credential.
    pub(crate) fn shown(&self, own: &HeaderMap) -> BTreeMap<String, String> {
        let own = own.iter().map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()));
        let configured = self.configured.iter().map(|(name, setting)| match setting {
            Setting::Text(_) if CREDENTIALS.contains(&name.as_str()) => (name.to_string(), "<hidden>".into()),
            _ => (name.to_string(), setting.to_string()),
        });
        own.chain(configured).collect()
    }
}

fn forwarded(name: &str, header: &Header) -> Result<(HeaderName, HeaderValue), &'static str> {
    let plain = plain(name);
    if [FRAMING, CREDENTIALS].iter().any(|names| names.contains(&plain.as_str()))
        || ROUTING.iter().any(|start| plain.starts_with(start))
    {
        return Err(FORBIDDEN);
    }
    let name = HeaderName::try_from(name).map_err(|_| "is not a legal HTTP name")?;
    Ok((name, value(&header.to_text()).ok_or("holds a control character")?))
}

fn value(text: &str) -> Option<HeaderValue> {
    HeaderValue::from_bytes(text.as_bytes()).ok()
}
