//! An MQTT broker, as one client id sees it.

use async_trait::async_trait;
use bytes::Bytes;

use crate::fault::Fault;
use crate::mqtt::Labels;

/// A topic filter, with the highest QoS at which its messages are wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    pub topic: String,
    /// 0 or 1.
    pub qos: u8,
}

impl Filter {
    pub fn new(topic: impl Into<String>, qos: u8) -> Self {
        Self { topic: topic.into(), qos }
    }
}

/// One message, from the broker or for it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Publication {
    pub labels: Labels,
    pub payload: Bytes,
    /// 0 or 1.
    pub qos: u8,
    pub retain: bool,
}

impl Publication {
    pub fn new(labels: Labels, payload: Bytes) -> Self {
        Self { labels, payload, qos: 1, retain: false }
    }
}

/// Making one connects to nothing.
#[async_trait]
pub trait Broker: Send + Sync {
    /// The same for two configs that mean the same session on the same broker. Leases and subscriptions are stored
    /// under it.
    fn identity(&self) -> String;

    /// The names of the secrets that connecting reads.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }

    /// Opens the session, within a time limit of its own. The broker closes any other connection to it.
    async fn connect(&self) -> Result<Box<dyn Connection>, Fault>;

    /// `Ok` means that the broker has accepted the message or, at QoS 0, that it was written. It leaves the session's
    /// own connection alone, so any number of copies may publish at once.
    async fn publish(&self, publication: Publication) -> Result<(), Fault>;
}

/// It works only while one of its methods is being awaited. After an error it is of no more use, and a persistent
/// session's next connection gets all that was not acknowledged.
#[async_trait]
pub trait Connection: Send {
    /// Whether the broker still had the session.
    fn is_resumed(&self) -> bool;

    /// Gives the filters that the broker refused, each with its reason. Subscribing again changes nothing.
    async fn subscribe(&mut self, filters: &[Filter]) -> Result<Vec<(String, String)>, Fault>;

    /// Gives the refusals, as `subscribe` does. A filter that the session does not have is none.
    async fn unsubscribe(&mut self, filters: &[String]) -> Result<Vec<(String, String)>, Fault>;

    /// Waits for a message, and gives a batch of those that have come, in order. Dropping the call loses none.
    async fn receive(&mut self) -> Result<Vec<Publication>, Fault>;

    /// Acknowledges the next `count` of the messages that `receive` gave. MQTT allows no other order.
    async fn acknowledge(&mut self, count: usize) -> Result<(), Fault>;

    /// Keeps the connection open while its holder is busy, and returns only if it is lost.
    async fn keep_alive(&mut self) -> Fault;

    /// Disconnects. A persistent session stays on the broker.
    async fn close(self: Box<Self>);
}
