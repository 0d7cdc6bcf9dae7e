//! A real MQTT client on the emulator's WebSocket.

use std::time::Duration;

use pontoon_e2e::Stack;
use pontoon_e2e::emulator::REGION;
use rumqttc::{AsyncClient, Event, MqttOptions, Packet, QoS, Transport};
use tokio::sync::mpsc;

pub struct Device {
    client: AsyncClient,
    packets: mpsc::UnboundedReceiver<Packet>,
}

impl Device {
    pub async fn connect(stack: &Stack, id: &str) -> Self {
        let port = stack.emulator.port();
        let mut options = MqttOptions::new(id, format!("ws://127.0.0.1:{port}/mqtt"), port);
        options.set_transport(Transport::Ws).set_request_modifier(move |mut request| async move {
            request.headers_mut().insert("host", format!("x-ats.iot.{REGION}.localhost:{port}").parse().unwrap());
            request
        });
        let ((client, mut events), (sender, packets)) = (AsyncClient::new(options, 10), mpsc::unbounded_channel());
        tokio::spawn(async move {
            while let Ok(event) = events.poll().await {
                if let Event::Incoming(packet) = event {
                    drop(sender.send(packet));
                }
            }
        });
        let mut device = Self { client, packets };
        device.next(|packet| matches!(packet, Packet::ConnAck(_)).then_some(())).await;
        device
    }

    async fn next<T>(&mut self, wanted: impl Fn(Packet) -> Option<T>) -> T {
        loop {
            let packet = tokio::time::timeout(Duration::from_secs(120), self.packets.recv()).await;
            if let Some(found) = wanted(packet.expect("a packet comes").expect("the connection lasts")) {
                return found;
            }
        }
    }

    pub async fn subscribe(&mut self, filter: &str) {
        self.client.subscribe(filter, QoS::AtLeastOnce).await.unwrap();
        self.next(|packet| matches!(packet, Packet::SubAck(_)).then_some(())).await;
    }

    pub async fn publish(&mut self, topic: &str, payload: impl Into<Vec<u8>>) {
        self.client.publish(topic, QoS::AtLeastOnce, false, payload).await.unwrap();
        self.next(|packet| matches!(packet, Packet::PubAck(_)).then_some(())).await;
    }

    /// A topic and its payload.
    pub async fn receive(&mut self) -> (String, String) {
        let publish = self.next(|packet| if let Packet::Publish(publish) = packet { Some(publish) } else { None }).await;
        (publish.topic, String::from_utf8(publish.payload.into()).unwrap())
    }
}
