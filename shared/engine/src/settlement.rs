//! How a message ended.

use std::time::Duration;

use pontoon_core::Fault;

use crate::report::Fate;

/// How one message ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settlement {
    pub fate: Fate,
    /// Why it was not delivered or stored.
    pub fault: Option<Fault>,
    /// How long a held message waits, from the end of its batch.
    pub wait: Duration,
    /// If it was split, the fate of each part, in order. A part that was split again has its own parts in its place.
    pub parts: Vec<Fate>,
    /// How many attempts the message has spent, if it has just failed and is to be retried.
    pub(crate) attempts: Option<u32>,
}

impl Settlement {
    pub(crate) fn new(fate: Fate, fault: Option<Fault>) -> Self {
        Self { fate, fault, wait: Duration::ZERO, parts: Vec::new(), attempts: None }
    }
}
