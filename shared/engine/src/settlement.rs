//! How a message ended, and how the endings of its parts add up to that.

use std::time::Duration;

use pontoon_core::{Fault, Outcome, Reason};

use crate::report::Fate;

/// A split message has the first of these that any of its parts has.
const WEIGHTIEST_FIRST: [Fate; 8] = [
    Fate::Retried,
    Fate::Deferred,
    Fate::DeadLettered,
    Fate::Stored,
    Fate::Delivered,
    Fate::Dropped,
    Fate::Duplicate,
    Fate::Filtered,
];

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

    /// The settlement of a message whose branches ended so, and the place of the branch that decided it.
    pub(crate) fn of_branches(branches: &[Self]) -> (Self, usize) {
        let fate = WEIGHTIEST_FIRST.into_iter().find(|fate| branches.iter().any(|branch| branch.fate == *fate));
        let with_fate = branches.iter().enumerate().filter(|(_, branch)| Some(branch.fate) == fate);
        // An early retry would spend an attempt, so the longest backoff counts. An early return from a deferral is free.
        let decisive = match fate {
            Some(Fate::Retried) => with_fate.max_by_key(|(_, branch)| branch.wait),
            _ => with_fate.min_by_key(|(_, branch)| (branch.wait, branch.fault.is_none())),
        };
        let (place, decisive) = decisive.expect("a message has at least one branch");
        (Self { parts: Vec::new(), ..decisive.clone() }, place)
    }

    /// What the processors before a split are told. They see a fault unless the message is done with and some of it went
    /// through.
    pub(crate) fn to_result(&self, branches: &[Self]) -> Result<Outcome, Fault> {
        let has = |fate| !self.fate.is_held() && branches.iter().any(|branch| branch.fate == fate);
        match &self.fault {
            _ if has(Fate::Stored) => Ok(Outcome::Stored),
            _ if has(Fate::Delivered) => Ok(Outcome::Delivered),
            Some(fault) => Err(fault.clone()),
            None if self.fate == Fate::Duplicate => Ok(Outcome::Duplicate),
            None => Err(Fault::poison(Reason::REJECTED, "none of its parts went through")),
        }
    }
}
