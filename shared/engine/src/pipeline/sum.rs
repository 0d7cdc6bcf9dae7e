//! How the endings of a message's branches add up to its own. It keeps one byte for each branch, since a batch can hold
//! many messages of thousands of parts.

use std::collections::BTreeMap;

use pontoon_core::{Fault, Outcome, Reason};

use crate::report::Fate;
use crate::settlement::Settlement;

/// The message has the first of these that any of its branches has.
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

#[derive(Default)]
pub(super) struct Sum {
    /// A branch that has not been tried counts as deferred.
    pub fates: Vec<Fate>,
    /// By place, the parts of each branch that was split in its turn.
    inner_parts: BTreeMap<usize, Vec<Fate>>,
    /// The branch of this try that speaks for the message, with its place.
    decisive: Option<(usize, Settlement)>,
}

fn weight(fate: Fate) -> usize {
    WEIGHTIEST_FIRST.iter().rev().position(|it| *it == fate).unwrap_or(0)
}

impl Sum {
    pub fn new(fates: Vec<Fate>) -> Self {
        Self { fates, inner_parts: BTreeMap::new(), decisive: None }
    }

    pub fn add(&mut self, place: usize, mut branch: Settlement) {
        self.fates[place] = branch.fate;
        if !branch.parts.is_empty() {
            self.inner_parts.insert(place, std::mem::take(&mut branch.parts));
        }
        let outweighs = |(_, other): &(usize, Settlement)| match (branch.fate == other.fate, branch.fate) {
            (false, fate) => weight(fate) > weight(other.fate),
            // An early retry would spend an attempt, so the longest backoff counts. An early return from a deferral is free.
            (true, Fate::Retried) => branch.wait > other.wait,
            (true, _) => branch.wait < other.wait,
        };
        if self.decisive.as_ref().is_none_or(outweighs) {
            self.decisive = Some((place, branch));
        }
    }

    /// The message's own. `are_parts` is false if the branches are bindings.
    pub fn settlement(&self, are_parts: bool) -> Settlement {
        let fate = self.fates.iter().copied().max_by_key(|fate| weight(*fate)).unwrap_or(Fate::Filtered);
        let mut sum = Settlement::new(fate, None);
        if let Some((place, decisive)) = self.decisive.as_ref().filter(|(_, decisive)| decisive.fate == fate) {
            sum = decisive.clone();
            if let Some(fault) = sum.fault.as_mut().filter(|_| are_parts) {
                fault.detail = format!("part {} of {}: {}", place + 1, self.fates.len(), fault.detail).into();
            }
        }
        for (place, fate) in self.fates.iter().enumerate() {
            match self.inner_parts.get(&place) {
                Some(parts) => sum.parts.extend(parts),
                None if are_parts => sum.parts.push(*fate),
                None => {}
            }
        }
        sum
    }

    /// What the processors before the branching are told: a fault, unless the message is done with and some of it went
    /// through.
    pub fn result(&self, sum: &Settlement) -> Result<Outcome, Fault> {
        let has = |fate| !sum.fate.is_held() && self.fates.contains(&fate);
        match &sum.fault {
            _ if has(Fate::Stored) => Ok(Outcome::Stored),
            _ if has(Fate::Delivered) => Ok(Outcome::Delivered),
            Some(fault) => Err(fault.clone()),
            None if sum.fate == Fate::Duplicate => Ok(Outcome::Duplicate),
            None => Err(Fault::poison(Reason::REJECTED, "none of its parts went through")),
        }
    }
}
