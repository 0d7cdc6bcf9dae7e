//! How a message ended.

use std::time::Duration;

use pontoon_core::port::outbox::Progress;
use pontoon_core::{Fault, Timestamp};

use crate::report::Fate;

/// How one message ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settlement {
    pub fate: Fate,
    /// Why it was not delivered or stored, or why it was parked.
    pub fault: Option<Fault>,
    /// How long a held message waits, from the end of its batch.
    pub wait: Duration,
    /// If it was split, the fate of each part, in order. A part that was split again has its own parts in its place.
    pub parts: Vec<Fate>,
    /// How many attempts the message has spent, if it has just failed.
    pub(crate) attempts: Option<u32>,
}

impl Settlement {
    pub(crate) fn new(fate: Fate, fault: Option<Fault>) -> Self {
        Self { fate, fault, wait: Duration::ZERO, parts: Vec::new(), attempts: None }
    }

    /// What to store on a parked message that had made `earlier` progress, and is now held until `due_at`.
    pub(crate) fn progress(&self, earlier: &Progress, due_at: Timestamp) -> Progress {
        Progress {
            attempts: self.attempts.unwrap_or(earlier.attempts),
            deferrals: earlier.deferrals.saturating_add((self.fate == Fate::Deferred).into()),
            first_failed_at: None,
            not_before: Some(due_at),
            last_error: self.fault.as_ref().map(Fault::to_string),
        }
    }
}
