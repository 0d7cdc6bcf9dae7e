//! One open connection.
//!
//! No task runs it, since none may outlive an invocation. Requests are queued, and go out while `next` is awaited.
//! The client's own reconnection is never used, because a PUBACK or a publish from a lost connection must not go out on
//! the next. After an error, make a new `Link`.

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt};
use pontoon_core::{Fault, Reason};
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{ConnAck, ConnectReturnCode, Packet};
use rumqttc::v5::{AsyncClient, ClientError, ConnectionError, Event, MqttOptions};

/// As many as can be unacknowledged at once.
const MAX_QUEUED_REQUESTS: usize = u16::MAX as usize + 1;

pub(crate) struct Link {
    pub client: AsyncClient,
    /// The broker's answer to the connection, which has its limits.
    pub welcome: ConnAck,
    /// A stream keeps the client's step that is under way, so a dropped `next` loses nothing.
    events: BoxStream<'static, Result<Event, ConnectionError>>,
    broker: String,
}

impl Link {
    pub async fn open(options: MqttOptions, broker: String) -> Result<Self, Fault> {
        let (client, mut event_loop) = AsyncClient::new(options, MAX_QUEUED_REQUESTS);
        let welcome = match event_loop.poll().await.map_err(|error| fault_of(&broker, &error))? {
            Event::Incoming(Packet::ConnAck(welcome)) => welcome,
            _ => return Err(Fault::retryable(Reason::UNAVAILABLE, format!("{broker} did not begin with a CONNACK"))),
        };
        let steps = stream::unfold(event_loop, |mut it| async move {
            let step = it.poll().await;
            // `rumqttc` reports an error ahead of packets that it read before the error, such as the last PUBACKs.
            let earlier = if step.is_err() { std::mem::take(&mut it.state.events) } else { Default::default() };
            Some((stream::iter(earlier.into_iter().map(Ok).chain([step])), it))
        });
        let events = steps.flatten().boxed();
        Ok(Self { client, welcome, events, broker })
    }

    pub async fn next(&mut self) -> Result<Event, Fault> {
        let event = self.events.next().await.expect("the stream has no end");
        event.map_err(|error| fault_of(&self.broker, &error))
    }

    /// An event that needs no wait, if there is one.
    pub fn ready(&mut self) -> Result<Option<Event>, Fault> {
        self.next().now_or_never().transpose()
    }

    /// For the result of queueing a request.
    pub fn queued(&self, result: Result<(), ClientError>) -> Result<(), Fault> {
        result.map_err(|_| Fault::retryable(Reason::UNAVAILABLE, format!("{} is not taking requests", self.broker)))
    }
}

fn fault_of(broker: &str, error: &ConnectionError) -> Fault {
    use ConnectReturnCode::{QuotaExceeded, ServerBusy, ServerUnavailable, ServiceUnavailable};
    let (reason, cause) = match error {
        ConnectionError::ConnectionRefused(code) => {
            let may_pass = matches!(code, QuotaExceeded | ServerBusy | ServerUnavailable | ServiceUnavailable);
            let reason = if may_pass { Reason::UNAVAILABLE } else { Reason::MISCONFIGURED };
            (reason, format!("it refused an MQTT 5 connection: {code:?}"))
        }
        // The client's own words would quote the packet.
        ConnectionError::NotConnAck(_) => (Reason::UNAVAILABLE, "it did not begin with a CONNACK".into()),
        ConnectionError::Tls(error) => (Reason::UNAVAILABLE, format!("TLS failed: {error}")),
        other => (Reason::UNAVAILABLE, other.to_string()),
    };
    Fault::retryable(reason, format!("the broker at {broker}: {cause}"))
}

/// A config allows only QoS 0 and 1.
pub(crate) fn qos_of(level: u8) -> QoS {
    if level == 0 { QoS::AtMostOnce } else { QoS::AtLeastOnce }
}
