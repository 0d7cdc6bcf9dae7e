//! What a receiver's type says about its source.

use std::sync::Arc;

use super::QueueRef;
use crate::expr::Condition;
use crate::port::source::Acknowledgement;
use crate::port::webhook::{ADDRESS_PREFIX, Webhook};

/// Where a receiver's messages come from, and what that source can do.
#[derive(Clone)]
#[non_exhaustive]
pub struct Intake {
    pub source: QueueRef,
    pub acknowledgement: Acknowledgement,
    /// Whether the source gives one key's messages in the order that they were sent.
    pub is_ordered: bool,
    /// Picks the receiver's messages out of a queue that it shares.
    pub selector: Option<Condition>,
    /// The name of a registered unwrap that every message needs first.
    pub wrapper: Option<&'static str>,
    pub webhook: Option<Arc<dyn Webhook>>,
}

impl Intake {
    /// An SQS queue.
    pub fn queue(source: QueueRef) -> Self {
        let (is_ordered, acknowledgement) = (super::is_fifo(&source.name), Acknowledgement::EachMessage);
        Self { source, acknowledgement, is_ordered, selector: None, wrapper: None, webhook: None }
    }

    /// An ordered source that only moves a checkpoint. See [`QueueRef::address`].
    pub fn stream(address: impl Into<String>) -> Self {
        Self { acknowledgement: Acknowledgement::Checkpoint, is_ordered: true, ..Self::queue(QueueRef::named(address)) }
    }

    /// The requests that are posted to `path`.
    pub fn webhook(path: &str, webhook: Arc<dyn Webhook>) -> Self {
        let source = QueueRef::named(format!("{ADDRESS_PREFIX}{path}"));
        Self { is_ordered: false, webhook: Some(webhook), ..Self::queue(source) }
    }
}
