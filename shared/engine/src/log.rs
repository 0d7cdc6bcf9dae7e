//! One log line for each message that did not go through. Its words and fields are the same in all three functions.

use std::time::Duration;

use pontoon_core::Fault;

use crate::report::Fate;

/// What became of one message, and why.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub route: &'a str,
    /// Absent only if the drainer could not load the record.
    pub message_id: Option<&'a str>,
    pub fate: Fate,
    pub fault: &'a Fault,
    /// How many attempts the message has spent, if it has just failed.
    pub attempts: Option<u32>,
    pub wait: Option<Duration>,
    /// The id of its outbox record.
    pub record: Option<&'a str>,
    /// The id of its dead letter.
    pub entry: Option<&'a str>,
}

impl<'a> Line<'a> {
    pub fn new(route: &'a str, message_id: &'a str, fate: Fate, fault: &'a Fault) -> Self {
        Self { route, message_id: Some(message_id), fate, fault, attempts: None, wait: None, record: None, entry: None }
    }

    pub fn write(self) {
        let Self { route, message_id, fate, fault, attempts, wait, record, entry } = self;
        let (binding, processor) = (fault.binding.as_deref(), fault.processor.as_deref());
        let (reason, error) = (fault.reason.as_str(), &*fault.detail);
        let wait_ms = wait.map(|wait| wait.as_millis() as u64);
        // A macro, because `tracing` needs the level to be a constant.
        macro_rules! write_at {
            ($level:ident, $event:literal) => {
                tracing::$level!(
                    route, binding, processor, message_id, %fate, reason, error, attempts, wait_ms, record, entry, $event
                )
            };
        }
        match fate {
            Fate::Retried | Fate::Deferred => write_at!(warn, "held"),
            Fate::DeadLettered => write_at!(warn, "dead-lettered"),
            Fate::Filtered if processor.is_some() => write_at!(debug, "filtered"),
            Fate::Filtered => write_at!(info, "filtered"),
            _ => write_at!(warn, "dropped by policy"),
        }
    }
}
