//! The source: the queue that ingress gets its messages from.

use std::time::Duration;

use async_trait::async_trait;

use crate::envelope::Message;
use crate::fault::Fault;

/// One receipt of a message.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub message: Message,
    pub receipt: Receipt,
    /// Set when the transport already knows that this must be a dead letter: SQS's record was unreadable, or the
    /// message came from a backstop, which is the SQS dead-letter queue of a source.
    pub fault: Option<Fault>,
}

/// What the source needs to change one receipt's visibility.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The ARN of the queue that it was received from.
    pub queue: String,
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
