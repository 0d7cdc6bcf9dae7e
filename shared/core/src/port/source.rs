//! The source: the queue, stream or broker that ingress gets its messages from.

use std::time::Duration;

use async_trait::async_trait;

use crate::envelope::Message;
use crate::fault::Fault;

/// How a source learns that a message may go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Acknowledgement {
    /// Of each message by itself, so it can hold one and go on with the rest. A queue does.
    #[default]
    EachMessage,
    /// Of all messages up to a point, as with a stream or a broker's session. One that is held stops all behind it, so
    /// ingress *parks* it in the outbox instead.
    Checkpoint,
}

/// The records of a stream's event, in order, each as the messages that it holds. They are read one at a time, since a
/// small event can hold more messages than fit in memory.
pub type Records<'a> = Box<dyn Iterator<Item = Vec<Arrival>> + Send + 'a>;

/// One receipt of a message.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub message: Message,
    pub receipt: Receipt,
    /// Set when the transport already knows that this must be a dead letter: its record was unreadable, or the
    /// message came from a backstop, which is the SQS dead-letter queue of a source.
    pub fault: Option<Fault>,
}

/// What the source needs to hold a message, or to move its checkpoint there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The ARN of the queue or stream that it was received from.
    pub queue: String,
    /// On a stream, its record's sequence number.
    pub handle: String,
    /// How many times the queue has handed the message out. It also rises on throttles and deferrals, so it is no count
    /// of failures.
    pub receive_count: u32,
}

/// The queue that keeps a held message. No method here acknowledges a message, so no failure of one can lose it.
#[async_trait]
pub trait Source: Send + Sync {
    /// Makes the message come back after `delay`, rounded up to what the source can express. Calling it again sets a
    /// new delay. After an error or a timeout, the message comes back either after `delay` or when its visibility
    /// timeout runs out.
    async fn delay(&self, receipt: &Receipt, delay: Duration) -> Result<(), String>;

    /// How long the queue keeps a message, from when it was sent. `None` if that cannot be found out.
    async fn retention(&self, queue: &str) -> Option<Duration>;

    /// After how many receives the queue moves a message to its own dead-letter queue. `None` if it never does, or if
    /// that cannot be found out.
    async fn receive_limit(&self, _queue: &str) -> Option<u32> {
        None
    }
}

/// The [`Source`] for a stream or a session, which cannot be asked to bring one message back later.
#[derive(Clone, Copy, Debug, Default)]
pub struct Checkpointed;

#[async_trait]
impl Source for Checkpointed {
    async fn delay(&self, _: &Receipt, _: Duration) -> Result<(), String> {
        Ok(())
    }

    async fn retention(&self, _: &str) -> Option<Duration> {
        None
    }
}
