//! What the drainer's stages ask about a stored record.

use pontoon_core::port::outbox::{Progress, Record};
use pontoon_core::port::store::Stored;
use pontoon_core::{Envelope, Timestamp};

use crate::verdict::Failures;

/// What a record takes in memory beside its bodies and headers.
const RECORD_OVERHEAD_BYTES: usize = 1024;

pub(super) fn due_at(record: &Record) -> Timestamp {
    record.progress.not_before.unwrap_or_default()
}

pub(super) fn memory_of(record: &Record) -> usize {
    let Stored::Inline(payload) = &record.payload else { return RECORD_OVERHEAD_BYTES };
    RECORD_OVERHEAD_BYTES + payload.message.envelope.size() + payload.processed.as_ref().map_or(0, Envelope::size)
}

/// What `record` counts as under its durable's `memory_limit`.
pub(super) fn payload_size(record: &Record) -> usize {
    match &record.payload {
        Stored::Inline(payload) => payload.message.envelope.size(),
        Stored::Swapped { bytes, .. } => *bytes,
    }
}

/// If a record has attempts but no `first_failed_at`, its creation stands in for that.
pub(super) fn failures_of(record: &Record) -> Option<Failures> {
    let Progress { attempts, first_failed_at, .. } = record.progress;
    (attempts > 0).then(|| Failures { attempts, first_at: first_failed_at.unwrap_or(record.created_at) })
}
