//! The way in.

use std::time::Duration;

use async_trait::async_trait;

use crate::envelope::Message;
use crate::fault::Fault;

/// One receipt of a message.
#[derive(Clone, Debug)]
pub struct Arrival {
    pub message: Message,
    pub receipt: Receipt,
    /// Set when the transport already knows that this must be a dead letter: the record was
    /// unreadable, or came from a backstop queue.
    pub fault: Option<Fault>,
}

/// What the source needs to change one receipt's visibility.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The ARN of the queue that it was received from.
    pub queue: String,
    pub handle: String,
    /// Rises on throttles and deferrals too, so it never counts failures.
    pub receive_count: u32,
}

/// The queue that keeps a held message.
#[async_trait]
pub trait Source: Send + Sync {
    /// Makes the message come back after `delay`, rounded up to what the source can express.
    /// If this fails it comes back anyway, when its visibility runs out.
    async fn delay(&self, receipt: &Receipt, delay: Duration) -> Result<(), String>;

    /// How long after it was sent the queue deletes a message, if that can be found out.
    async fn retention(&self, queue: &str) -> Option<Duration>;

    /// After how many receives the queue takes a message away, if it does and that can be found out.
    async fn receive_limit(&self, _queue: &str) -> Option<u32> {
        None
    }
}
