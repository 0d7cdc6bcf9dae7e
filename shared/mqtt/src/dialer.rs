//! Opening a connection to a broker.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use pontoon_config::Setting;
use pontoon_core::port::config::Resources;
use pontoon_core::{Entropy, Fault};
use rumqttc::v5::MqttOptions;
use rumqttc::{NetworkOptions, Transport};
use url::Url;

use crate::link::Link;
use crate::publisher::MAX_BATCH;
use crate::tls::Tls;

/// The most that MQTT can carry. A broker drops, unseen, any message that is larger than its client will take.
const MAX_PACKET_BYTES: u32 = 268_435_455;

/// Where a broker listens.
pub(crate) struct Place {
    host: String,
    port: u16,
    pub is_tls: bool,
}

impl Place {
    /// An error does not quote the URL, which may hold a password.
    pub fn read(url: &str) -> Result<Self, &'static str> {
        const FORM: &str = "`broker_url` must be like `tcp://HOST:1883` or `ssl://HOST:8883`";
        let url = Url::parse(url).map_err(|_| FORM)?;
        let (is_tls, usual_port) = match url.scheme() {
            "tcp" | "mqtt" => (false, 1883),
            "ssl" | "tls" | "mqtts" => (true, 8883),
            _ => return Err(FORM),
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err("`broker_url` may not hold credentials; write `username`, and `password: { secret: NAME }`");
        }
        let host = url.host_str().filter(|_| matches!(url.path(), "" | "/") && url.query().is_none()).ok_or(FORM)?;
        Ok(Self { host: host.to_ascii_lowercase(), port: url.port().unwrap_or(usual_port), is_tls })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

pub(crate) struct Dialer {
    pub place: Place,
    /// In seconds.
    pub keep_alive: u16,
    pub timeout: Duration,
    pub receive_maximum: u16,
    pub username: Option<Setting>,
    pub password: Option<Setting>,
    pub tls: Tls,
    pub resources: Arc<dyn Resources>,
}

impl Dialer {
    pub fn secrets(&self) -> Vec<String> {
        let settings = self.username.iter().chain(&self.password).chain(self.tls.settings());
        settings.filter_map(Setting::secret_name).map(Into::into).collect()
    }

    /// A connection with no session, under a client id that begins with `name` and that no other has.
    pub async fn dial_apart(&self, name: &str) -> Result<Link, Fault> {
        self.dial(format!("{name}-{}", Entropy::from_os().token()), None).await
    }

    /// With `expiry`, the broker resumes the session, and keeps it for that many seconds. Secrets are read each time,
    /// since they rotate.
    pub async fn dial(&self, client_id: String, expiry: Option<u32>) -> Result<Link, Fault> {
        let mut network = NetworkOptions::new();
        // A PUBACK is four bytes, and would otherwise wait for the one before it to be confirmed.
        network.set_tcp_nodelay(true);
        let mut options = MqttOptions::new(client_id, &self.place.host, self.place.port);
        options.set_clean_start(expiry.is_none()).set_session_expiry_interval(expiry).set_manual_acks(true);
        options.set_receive_maximum(Some(self.receive_maximum)).set_max_packet_size(Some(MAX_PACKET_BYTES));
        options.set_keep_alive(Duration::from_secs(self.keep_alive.into())).set_network_options(network);
        // The client would otherwise set aside 14 MB, for 65,535 publishes.
        options.set_outgoing_inflight_upper_limit(MAX_BATCH as u16);
        options.set_connection_timeout(self.timeout.as_secs_f64().ceil() as u64);
        if self.username.is_some() || self.password.is_some() {
            options.set_credentials(self.read(&self.username).await?, self.read(&self.password).await?);
        }
        if self.place.is_tls {
            options.set_transport(Transport::tls_with_config(self.tls.config(&*self.resources).await?.into()));
        }
        Link::open(options, self.place.to_string()).await
    }

    async fn read(&self, setting: &Option<Setting>) -> Result<String, Fault> {
        let Some(setting) = setting else { return Ok(String::new()) };
        Ok(setting.resolve(&*self.resources).await?.expose().into())
    }
}
