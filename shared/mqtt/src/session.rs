//! The `mqtt` session.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_config::{SecretName, Setting};
use pontoon_core::batch::Batcher;
use pontoon_core::extension::{SessionType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::broker::{Broker, Connection, Publication};
use pontoon_core::route::SessionMode;
use pontoon_core::{Fault, Period};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::dialer::{Dialer, Place};
use crate::publisher::Publisher;
use crate::subscriber::Subscriber;
use crate::tls::Tls;

const DEFAULT_EXPIRY_SECONDS: u32 = 86_400;
const MAX_CLIENT_ID_BYTES: usize = 256;
/// The client refuses anything shorter.
const MIN_KEEP_ALIVE_SECONDS: u16 = 5;

/// The `mqtt` transport, for sessions.
pub struct MqttSessions;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The broker, and how to sign in.
    session: SessionOptions,
}

#[derive(Deserialize, JsonSchema)]
struct SessionOptions {
    /// `tcp://HOST:1883`, or `ssl://HOST:8883` for TLS. `mqtt`, `mqtts` and `tls` are taken as schemes too.
    broker_url: String,
    /// The broker keeps the session under this. Only an `ephemeral` session may leave it out.
    client_id: Option<String>,
    /// `session_mode` decides this, so it can only agree.
    clean_start: Option<bool>,
    /// For how many seconds the broker keeps the session after its last connection.
    #[schemars(extend("default" = DEFAULT_EXPIRY_SECONDS))]
    session_expiry_interval: Option<u32>,
    /// Seconds between pings.
    #[serde(default = "half_a_minute")]
    #[schemars(range(min = MIN_KEEP_ALIVE_SECONDS))]
    keep_alive: u16,
    /// The longest wait for the broker to take a connection or a subscription.
    #[serde(default = "ten_seconds")]
    connect_timeout: Period,
    /// How many messages the broker sends before it waits for a PUBACK, and so the size of a batch.
    #[serde(default = "a_hundred")]
    #[schemars(range(min = 1))]
    receive_maximum: u16,
    /// The name to sign in with.
    username: Option<Setting>,
    /// Its password.
    #[schemars(with = "Option<SecretName>")]
    password: Option<Setting>,
    /// Certificates, in PEM. Without them, TLS trusts the system's authorities and shows none of its own.
    tls: Option<Tls>,
}

fn half_a_minute() -> u16 {
    30
}

fn ten_seconds() -> Period {
    Period(std::time::Duration::from_secs(10))
}

fn a_hundred() -> u16 {
    100
}

#[async_trait]
impl SessionType for MqttSessions {
    type Options = Options;

    fn name(&self) -> &'static str {
        "mqtt"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Broker>, SetupError> {
        Ok(Arc::new(options.session.into_broker(setup).map_err(|error| error.within("session"))?))
    }
}

impl SessionOptions {
    fn into_broker(self, setup: Setup<'_>) -> Result<MqttBroker, SetupError> {
        let expiry = self.expiry(setup.session_mode)?;
        let refuse = |option, rule: &str| Err(SetupError::invalid(option, format!("`{option}` {rule}")));
        let is_fit = |id: &String| (1..=MAX_CLIENT_ID_BYTES).contains(&id.len()) && !id.contains(char::is_control);
        if self.client_id.as_ref().is_some_and(|id| !is_fit(id)) {
            return refuse("client_id", &format!("is 1 to {MAX_CLIENT_ID_BYTES} bytes, with no control character"));
        } else if self.client_id.is_none() && expiry.is_some() {
            return refuse("client_id", "is missing, and the broker keeps a session under it");
        } else if self.keep_alive < MIN_KEEP_ALIVE_SECONDS {
            return refuse("keep_alive", &format!("must be at least {MIN_KEEP_ALIVE_SECONDS}"));
        } else if self.receive_maximum == 0 {
            return refuse("receive_maximum", "must be at least 1");
        } else if self.connect_timeout.0.is_zero() {
            return refuse("connect_timeout", "must be longer than zero");
        }
        let place = Place::read(&self.broker_url).map_err(|rule| SetupError::invalid("broker_url", rule))?;
        if self.tls.is_some() && !place.is_tls {
            return refuse("tls", "needs a `broker_url` that begins with `ssl://`");
        }
        let dialer = Arc::new(Dialer {
            place,
            keep_alive: self.keep_alive,
            timeout: self.connect_timeout.0,
            receive_maximum: self.receive_maximum,
            username: self.username,
            password: self.password.map(|password| password.must_be_secret("password")).transpose()?,
            tls: self.tls.unwrap_or_default().checked().map_err(|error| error.within("tls"))?,
            resources: setup.resources.clone(),
        });
        let name = self.client_id.clone().unwrap_or_else(|| format!("pontoon-{}", setup.id));
        let publisher = Batcher::new(Publisher::new(dialer.clone(), name.clone()));
        Ok(MqttBroker { dialer, name, has_own_id: self.client_id.is_some(), expiry, publisher })
    }

    /// For how many seconds the broker keeps the session. Nothing if it is ephemeral.
    fn expiry(&self, mode: SessionMode) -> Result<Option<u32>, SetupError> {
        let (option, rule) = match (mode == SessionMode::Ephemeral, self.clean_start, self.session_expiry_interval) {
            (true, None | Some(true), None | Some(0)) => return Ok(None),
            (true, Some(false), _) => ("clean_start", "is false, and an `ephemeral` session always starts clean"),
            (true, ..) => ("session_expiry_interval", "has no meaning, since an `ephemeral` session is not kept"),
            (false, Some(true), _) => ("clean_start", "would drop what the broker holds at each connection"),
            (false, _, Some(0)) => {
                ("session_expiry_interval", "would drop what the broker holds at each disconnection")
            }
            (false, _, seconds) => return Ok(Some(seconds.unwrap_or(DEFAULT_EXPIRY_SECONDS))),
        };
        Err(SetupError::invalid(option, format!("`{option}` {rule}; leave it out, or change `session_mode`")))
    }
}

struct MqttBroker {
    dialer: Arc<Dialer>,
    /// Its client id or, if it has none of its own, what each connection's begins with.
    name: String,
    has_own_id: bool,
    expiry: Option<u32>,
    publisher: Batcher<Publisher>,
}

#[async_trait]
impl Broker for MqttBroker {
    fn identity(&self) -> String {
        format!("{}/{}", self.dialer.place, self.name)
    }

    fn secrets(&self) -> Vec<String> {
        self.dialer.secrets()
    }

    async fn connect(&self) -> Result<Box<dyn Connection>, Fault> {
        let link = match self.has_own_id {
            true => self.dialer.dial(self.name.clone(), self.expiry).await?,
            false => self.dialer.dial_apart(&self.name).await?,
        };
        Ok(Box::new(Subscriber::new(link, self.dialer.timeout, self.dialer.receive_maximum)))
    }

    async fn publish(&self, publication: Publication) -> Result<(), Fault> {
        self.publisher.submit(publication).await
    }
}
