//! The `mqtt` sender that has a `session_id`.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::forwarding::{Forwarding, Overflow, Room, candidates};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::mqtt::{Labels, check_retained, check_template, topic_of};
use pontoon_core::port::broker::{Broker, Publication};
use pontoon_core::port::sender::{Destination, Outgoing, Sender, preview_body};
use pontoon_core::{Fault, Header};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// The longest text that MQTT can carry.
const MAX_TEXT_BYTES: usize = u16::MAX as usize;
/// Mosquitto closes the connection over a deeper topic.
const MAX_LEVELS: usize = 200;
const PROPERTY_ROOM: Room = Room { count: usize::MAX, bytes: 1 << 20 };

/// The `mqtt` transport, for senders that have a session.
pub struct SessionSenders;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    #[serde(default = "at_least_once")]
    qos: u8,
    #[serde(default)]
    retain: bool,
    default_topic: Option<Template>,
    forward_headers: Option<Vec<String>>,
    #[serde(default)]
    on_header_overflow: Overflow,
}

fn at_least_once() -> u8 {
    1
}

#[async_trait]
impl SenderType for SessionSenders {
    type Options = Options;

    fn name(&self) -> &'static str {
        "mqtt"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        let Options { qos, retain, default_topic, forward_headers, on_header_overflow } = options;
        if qos > 1 {
            return Err(SetupError::invalid("qos", "`qos` must be 0 or 1; a retry can repeat a message at any QoS"));
        }
        if let Some(topic) = &default_topic {
            check_template(topic, check_topic).map_err(|flaw| SetupError::invalid("default_topic", flaw))?;
        }
        let broker = setup.session.ok_or_else(|| SetupError::invalid("", "it needs a `session_id`"))?.broker.clone();
        let forwarding = Forwarding::new(forward_headers, on_header_overflow);
        Ok(Arc::new(SessionSender { broker, qos, retain, default_topic, forwarding }))
    }
}

struct SessionSender {
    broker: Arc<dyn Broker>,
    qos: u8,
    retain: bool,
    default_topic: Option<Template>,
    forwarding: Forwarding,
}

impl SessionSender {
    fn prepare(&self, outgoing: &Outgoing) -> Result<Publication, Fault> {
        let (topic, envelope) = (topic_of(outgoing, self.default_topic.as_ref(), check_topic)?, &outgoing.envelope);
        if self.retain {
            check_retained(&envelope.body)?;
        }
        let headers = candidates(envelope, None);
        let properties = self.forwarding.select(headers, PROPERTY_ROOM, measure)?;
        let properties = properties.into_iter().map(|(name, header)| (name.into(), header.to_text().into()));
        let mut publication = Publication::new(Labels::new(topic, properties.collect()), envelope.body.clone());
        (publication.qos, publication.retain) = (self.qos, self.retain);
        Ok(publication)
    }
}

#[async_trait]
impl Sender for SessionSender {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.broker.publish(self.prepare(&outgoing)?).await
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let Publication { labels, payload, qos, retain, .. } = self.prepare(outgoing)?;
        let properties = Map::from_iter(labels.user_properties.into_iter().map(|(name, value)| (name, value.into())));
        let (key, body) = preview_body(&payload);
        Ok(json!({ "topic": labels.topic, "qos": qos, "retain": retain, key: body, "user_properties": properties }))
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        address.map(|template| check_template(template, check_topic)).transpose()?;
        let mut destination = Destination::default();
        destination.secrets = self.broker.secrets();
        Ok(destination)
    }
}

/// A broker may close the connection over these, which would fail the other messages on it too.
fn check_text(text: &str) -> Result<(), &'static str> {
    let is_noncharacter = |code: u32| (0xFDD0..=0xFDEF).contains(&code) || code & 0xFFFE == 0xFFFE;
    match text {
        _ if text.len() > MAX_TEXT_BYTES => Err("is longer than 65,535 bytes"),
        _ if text.contains(|it: char| it.is_control() || is_noncharacter(it.into())) => {
            Err("holds a control character or a noncharacter, which MQTT forbids")
        }
        _ => Ok(()),
    }
}

fn check_topic(topic: &str) -> Result<(), &'static str> {
    match topic {
        "" => Err("is empty"),
        _ if topic.contains(['+', '#']) => Err("contains a wildcard, `+` or `#`"),
        _ if topic.split('/').count() > MAX_LEVELS => Err("has more than 200 levels"),
        _ => check_text(topic),
    }
}

fn measure(name: &str, header: &Header) -> Result<usize, &'static str> {
    let value = header.to_text();
    check_text(name).and(check_text(&value)).map(|()| name.len() + value.len())
}
