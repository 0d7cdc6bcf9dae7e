//! Mistakes that the simulator must catch. They are planted around the real code, never in it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pontoon_core::chain::Dispatch;
use pontoon_core::port::sender::{Outgoing, Sender};
use pontoon_core::port::source::{Receipt, Source};
use pontoon_core::{Envelope, Fault, Next, Outcome, Processor};
use tokio::sync::Mutex;

use crate::destination::Destination;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Bug {
    /// The outbox takes any claim.
    NoFenceCheck,
    /// A claim is answered without reaching the outbox.
    SendWithoutClaim,
    /// A persist returns at once, and writes later if its process still lives.
    AckBeforePersist,
    /// The drainer does not see a record that waits for a retry, and so goes on in its key.
    CarryOnInKey,
    /// `dedupe` marks its key, and only then is the message sent.
    MarkBeforeDelivery,
    /// A held message comes back after a second, whatever it waits for.
    IgnoreWaits,
    /// A held message's wait doubles with each receive, whatever it waits for.
    WaitByReceiveCount,
    /// A copy's sends through one sender share one connection, whatever their address.
    OneConnection,
    /// The parts of a message are all sent under one delivery id.
    PartsShareDeliveryId,
    /// The parts of a message are all stored under one record id, and so share a tombstone.
    PartsShareRecordId,
    /// A request that fails for its first message still delivers those behind it.
    CarryPastFailure,
    /// A pack's send returns at once, and writes later if its process still lives.
    AckBeforeHistory,
    /// The archive's queue lets a pack go as soon as it is received.
    LetPacksGoEarly,
    /// A stream's checkpoint moves to the last record that is held, and not to the first.
    CheckpointPastUnsettled,
    /// Ingress does not see a key's parked messages, and so tries the next one.
    OvertakeParked,
}

/// The world's queues, as ingress reaches them.
pub(crate) struct Queues(pub Arc<World>);

#[async_trait]
impl Source for Queues {
    async fn delay(&self, receipt: &Receipt, delay: Duration) -> Result<(), String> {
        let delay = match self.0.trial.bug {
            Some(Bug::IgnoreWaits) => Duration::from_secs(1),
            Some(Bug::WaitByReceiveCount) => Duration::from_secs(2 << receipt.receive_count.min(10)),
            _ => delay,
        };
        self.0.source.delay(receipt, delay).await
    }

    async fn retention(&self, queue: &str) -> Option<Duration> {
        self.0.source.retention(queue).await
    }

    async fn receive_limit(&self, queue: &str) -> Option<u32> {
        self.0.source.receive_limit(queue).await
    }
}

pub(crate) struct OneAtATime(pub Mutex<Destination>);

#[async_trait]
impl Sender for OneAtATime {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.0.lock().await.send(outgoing).await
    }

    fn preview(&self, _: &Outgoing) -> Result<serde_json::Value, Fault> {
        Ok(serde_json::Value::Null)
    }
}

pub(crate) struct MarksFirst(pub Arc<dyn Processor>);

#[async_trait]
impl Processor for MarksFirst {
    fn name(&self) -> &str {
        self.0.name()
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        match self.0.process(envelope.clone(), Next::new(&[], self, next.context())).await? {
            Outcome::Duplicate => Ok(Outcome::Duplicate),
            _ => next.run(envelope).await,
        }
    }
}

#[async_trait]
impl Dispatch for MarksFirst {
    async fn dispatch(&self, _: Envelope, _: Option<&str>) -> Result<Outcome, Fault> {
        Ok(Outcome::Delivered)
    }
}
