//! A real MQTT client on the emulator's WebSocket.

use std::time::Duration;

use pontoon_e2e::Stack;
use pontoon_e2e::emulator::REGION;
use rumqttc::{AsyncClient, Event, MqttOptions, Packet, Publish, QoS, Transport};
use tokio::sync::mpsc;

/// It ends a hang, and measures nothing.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Device {
    client: AsyncClient,
    acknowledgements: mpsc::UnboundedReceiver<()>,
    /// Apart, because a retained message may come before its subscription is acknowledged.
    publishes: mpsc::UnboundedReceiver<Publish>,
}

async fn next<T>(packets: &mut mpsc::UnboundedReceiver<T>) -> T {
    tokio::time::timeout(PATIENCE, packets.recv()).await.expect("a packet comes").expect("the connection lasts")
}

impl Device {
    pub async fn connect(stack: &Stack, id: &str) -> Self {
        let port = stack.emulator.port();
        let mut options = MqttOptions::new(id, format!("ws://127.0.0.1:{port}/mqtt"), port);
        options.set_transport(Transport::Ws).set_request_modifier(move |mut request| async move {
            request.headers_mut().insert("host", format!("x-ats.iot.{REGION}.localhost:{port}").parse().unwrap());
            request
        });
        let (client, mut events) = AsyncClient::new(options, 10);
        let ((acknowledge, mut acknowledgements), (deliver, publishes)) =
            (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        tokio::spawn(async move {
            while let Ok(event) = events.poll().await {
                match event {
                    Event::Incoming(Packet::ConnAck(_) | Packet::SubAck(_) | Packet::PubAck(_)) => {
                        acknowledge.send(()).ok()
                    }
                    Event::Incoming(Packet::Publish(publish)) => deliver.send(publish).ok(),
                    _ => None,
                };
            }
        });
        next(&mut acknowledgements).await;
        Self { client, acknowledgements, publishes }
    }

    pub async fn subscribe(&mut self, filter: &str) {
        self.client.subscribe(filter, QoS::AtLeastOnce).await.unwrap();
        next(&mut self.acknowledgements).await;
    }

    pub async fn publish(&mut self, topic: &str, payload: impl Into<Vec<u8>>) {
        self.client.publish(topic, QoS::AtLeastOnce, false, payload).await.unwrap();
        next(&mut self.acknowledgements).await;
    }

    /// A topic and its payload.
    pub async fn receive(&mut self) -> (String, String) {
        let publish = next(&mut self.publishes).await;
        (publish.topic, String::from_utf8(publish.payload.into()).unwrap())
    }
}
