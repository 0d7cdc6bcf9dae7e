//! A private Mosquitto on loopback, and the devices that use it.

use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use rumqttc::v5::mqttbytes::QoS;
use rumqttc::v5::mqttbytes::v5::{Packet, Publish, PublishProperties};
use rumqttc::v5::{AsyncClient, Event, MqttOptions};
use tempfile::TempDir;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::server::{Server, free_port};
use crate::wait::eventually;

/// Debian installs it outside an ordinary user's path.
const DEBIAN_PROGRAM: &str = "/usr/sbin/mosquitto";

pub struct Mosquitto {
    pub port: u16,
    server: Server,
    folder: TempDir,
}

impl Mosquitto {
    pub async fn start() -> Self {
        Self::with("").await
    }

    /// `more` follows the settings of its first listener, which anyone may use.
    pub async fn with(more: &str) -> Self {
        let (port, folder) = (free_port(), TempDir::new().expect("a scratch folder"));
        // `user` keeps a test that runs as root from losing the right to write here.
        let settings = format!(
            "user root\nper_listener_settings true\nlog_type all\nmax_queued_messages 0\n\
             persistence true\npersistence_location {}/\n\
             listener {port} 127.0.0.1\nallow_anonymous true\n{more}",
            folder.path().display()
        );
        std::fs::write(folder.path().join("mosquitto.conf"), settings).expect("a writable scratch folder");
        Self { port, server: serve(folder.path(), port).await, folder }
    }

    pub fn url(&self) -> String {
        format!("tcp://127.0.0.1:{}", self.port)
    }

    /// It saves its sessions as it stops.
    pub fn stop(&mut self) {
        self.server.stop();
    }

    pub async fn start_again(&mut self) {
        self.server = serve(self.folder.path(), self.port).await;
    }

    /// How many lines of its log, since it last started, hold `text`.
    pub fn count(&self, text: &str) -> usize {
        self.server.log().lines().filter(|line| line.contains(text)).count()
    }

    pub async fn await_count(&self, text: &str, count: usize) {
        eventually(&format!("{count} times {text:?}"), async || (self.count(text) >= count).then_some(())).await;
    }

    pub fn device(&self) -> Device {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let client_id = format!("device-{}", MADE.fetch_add(1, Ordering::Relaxed));
        let mut options = MqttOptions::new(client_id, "127.0.0.1", self.port);
        options.set_max_packet_size(Some(u32::MAX >> 4)).set_outgoing_inflight_upper_limit(20);
        let ((client, mut event_loop), (sender, packets)) = (AsyncClient::new(options, 100), unbounded_channel());
        tokio::spawn(async move {
            while let Ok(event) = event_loop.poll().await {
                if let Event::Incoming(packet) = event {
                    let _ = sender.send(packet);
                }
            }
        });
        Device { client, packets }
    }

    /// Returns once the broker has accepted each payload at QoS 1.
    pub async fn publish(&self, topic: &str, payloads: impl IntoIterator<Item = impl Into<Bytes>>) {
        self.device().publish(topic, payloads, PublishProperties::default()).await;
    }
}

async fn serve(folder: &Path, port: u16) -> Server {
    let mut command = Command::new(if Path::new(DEBIAN_PROGRAM).exists() { DEBIAN_PROGRAM } else { "mosquitto" });
    Server::start("Mosquitto", command.arg("-c").arg(folder.join("mosquitto.conf")), port).await
}

/// Another client of the broker.
pub struct Device {
    client: AsyncClient,
    packets: UnboundedReceiver<Packet>,
}

impl Device {
    pub async fn publish(
        &mut self,
        topic: &str,
        payloads: impl IntoIterator<Item = impl Into<Bytes>>,
        properties: PublishProperties,
    ) {
        let mut unanswered = 0;
        for payload in payloads {
            let queued =
                self.client.publish_with_properties(topic, QoS::AtLeastOnce, false, payload, properties.clone());
            queued.await.expect("the connection is open");
            unanswered += 1;
        }
        while unanswered > 0 {
            unanswered -= usize::from(matches!(self.next().await, Packet::PubAck(_)));
        }
    }

    pub async fn subscribe(&mut self, filter: &str) {
        self.client.subscribe(filter, QoS::AtLeastOnce).await.expect("the connection is open");
        while !matches!(self.next().await, Packet::SubAck(_)) {}
    }

    pub async fn receive(&mut self) -> Publish {
        loop {
            if let Packet::Publish(publish) = self.next().await {
                return publish;
            }
        }
    }

    async fn next(&mut self) -> Packet {
        eventually("a packet from the broker", async || self.packets.try_recv().ok()).await
    }
}
