//! What became of an invocation's messages.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_core::{Fault, Outcome, Reason};
use serde::Serialize;
use strum::{EnumCount, IntoEnumIterator};

/// How the handling of one message, or one outbox record, ended.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    strum::Display,
    strum::EnumCount,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Fate {
    Delivered,
    /// It is in the outbox, for its bindings or parked.
    Stored,
    DeadLettered,
    Filtered,
    Duplicate,
    /// By a `drop` policy.
    Dropped,
    /// Held after a failure that spent an attempt.
    Retried,
    /// Held without spending one.
    Deferred,
}

impl Fate {
    /// Whether the message stays where it is, unacknowledged.
    pub fn is_held(self) -> bool {
        matches!(self, Self::Retried | Self::Deferred)
    }
}

impl From<Outcome> for Fate {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Delivered => Self::Delivered,
            Outcome::Stored => Self::Stored,
            Outcome::Duplicate => Self::Duplicate,
            _ => Self::Deferred,
        }
    }
}

/// One route's counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    fates: [u64; Fate::COUNT],
    /// Store faults that will not pass by themselves.
    pub broken_stores: u64,
    /// The age of the oldest source message, or outbox record, that was seen.
    pub oldest: Duration,
}

impl Tally {
    pub fn count(&self, fate: Fate) -> u64 {
        self.fates[fate as usize]
    }

    pub fn counts(&self) -> impl Iterator<Item = (Fate, u64)> {
        Fate::iter().zip(self.fates)
    }

    pub fn received(&self) -> u64 {
        self.fates.iter().sum()
    }

    pub(crate) fn add(&mut self, fate: Fate) {
        self.fates[fate as usize] += 1;
    }

    pub(crate) fn note(&mut self, fault: &Fault) {
        self.broken_stores += u64::from(fault.reason == Reason::STORE_BROKEN);
    }

    pub(crate) fn saw_age(&mut self, age: Duration) {
        self.oldest = self.oldest.max(age);
    }

    pub fn merge(&mut self, other: &Self) {
        self.fates.iter_mut().zip(other.fates).for_each(|(ours, theirs)| *ours += theirs);
        self.broken_stores += other.broken_stores;
        self.saw_age(other.oldest);
    }
}

/// One invocation's counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    pub routes: BTreeMap<String, Tally>,
    /// Whether the newest documents were refused, so that an older config or none is in force.
    pub config_refused: bool,
}

impl Report {
    /// All routes together.
    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        self.routes.values().for_each(|tally| total.merge(tally));
        total
    }

    pub fn merge(&mut self, other: &Self) {
        other.routes.iter().for_each(|(route, tally)| self.route(route).merge(tally));
        self.config_refused |= other.config_refused;
    }

    pub(crate) fn route(&mut self, route: &str) -> &mut Tally {
        self.routes.entry(route.to_owned()).or_default()
    }
}
