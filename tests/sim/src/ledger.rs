//! What was put in, what came out, and the first promise that was seen to break.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use pontoon_core::port::dead_letters::EntryId;
use pontoon_core::{Envelope, Timestamp};
use serde_json::Value;

use crate::routes::Route;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    NoLoss,
    OrderPerKey,
    /// No claim or retry update below the fence's epoch, and no drainer's send without a current claim.
    OneLeader,
    /// A delivery id stands for one message or part at one destination, and so does a dead letter's id.
    DistinctIds,
    NoDuplicateWithoutFault,
    /// Only a poison message, an orphan, or one past both of its limits is given up.
    NoFalsePoison,
    FilteredStaysOut,
    AnswersInTime,
    NoPanic,
    KeyStaysWithSubscriber,
    NewestValueWins,
    BoundedFeed,
    RateLimit,
    Ceiling,
    BacklogEmpties,
    /// No message reaches the stack's `maxReceiveCount`, and one that waits for a limit comes back about once.
    FewReceives,
    /// A backlog uses nine tenths of its rate limit.
    LimitIsUsed,
    /// An address that fails or hangs holds up no other for long.
    HealthyKeysFlow,
    /// Every message is in the archive as it arrived, with the outcomes on which it was acknowledged.
    HistoryIsWhole,
    /// The archive tells of nothing that did not happen.
    HistoryIsTrue,
    ReplayDeliversEach,
}

pub(crate) type Breach = (Promise, String);

/// How a destination takes a message until the faults stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nature {
    Sound,
    Unwanted,
    Poison,
    AlwaysFails,
}

/// A message is known by its number, which is its place in source order. If it is to be split, each of its items has a
/// number, and the message has that of the first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fact {
    pub route: Route,
    pub key: u64,
    /// The number of the message that it repeats, or its own.
    pub token: usize,
    pub nature: Nature,
    pub sent_at: Timestamp,
    pub tries: u32,
    pub was_dead_lettered: bool,
}

impl Fact {
    pub fn tenant(&self) -> u64 {
        self.key % 3
    }
}

#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Accepted {
    pub sender: &'static str,
    pub number: usize,
    /// The place of its send among all that were begun.
    pub begun: u64,
    pub begun_at: Timestamp,
}

#[derive(Default)]
pub(crate) struct Ledger {
    pub facts: Vec<Fact>,
    /// By its number, how many items each message has, and its body.
    pub messages: BTreeMap<usize, (usize, String)>,
    pub accepted: Vec<Accepted>,
    pub sends_begun: u64,
    pub delivery_ids: BTreeMap<String, (&'static str, usize)>,
    pub entry_ids: BTreeMap<EntryId, Vec<usize>>,
    /// Messages that were stored for the binding that comes and goes.
    pub owed_to_optional: BTreeSet<usize>,
    /// How often its stream has handed each item over.
    pub handovers: BTreeMap<usize, u32>,
    /// The highest epoch that has claimed each table's partition.
    pub epochs: BTreeMap<(Option<String>, String), u64>,
    /// By tenant: when each message passed the shared limits, and the deadlines of those that are inside them.
    pub admitted: BTreeMap<String, (Vec<Timestamp>, Vec<Timestamp>)>,
    /// By sender: when each send began, and when it ends.
    pub sends: BTreeMap<&'static str, Vec<Range<Timestamp>>>,
    pub counts: BTreeMap<&'static str, u64>,
    pub breach: Option<Breach>,
}

pub(crate) fn message_id(number: usize) -> String {
    format!("m{number}")
}

/// The numbers of the items in a message or a part. They are read from the body, so that no slip in an id can hide.
pub(crate) fn numbers_of(envelope: &Envelope) -> Vec<usize> {
    let body: Value = serde_json::from_slice(&envelope.body).expect("the simulator made the body");
    let items = body["items"].as_array().map_or(std::slice::from_ref(&body), Vec::as_slice);
    items.iter().map(|item| item["number"].as_u64().expect("every item has one") as usize).collect()
}

pub(crate) fn number_of(envelope: &Envelope) -> usize {
    let [number] = numbers_of(envelope)[..] else { panic!("{} was not split", envelope.id) };
    number
}

impl Ledger {
    /// The destinations that the item `number` must reach.
    pub fn owed(&self, number: usize) -> &'static [&'static str] {
        match self.facts[number].route {
            _ if self.facts[number].nature == Nature::Unwanted => &[],
            Route::Plain => &["plain"],
            Route::Fan if self.owed_to_optional.contains(&number) => &["stored", "direct", "pool", "optional"],
            Route::Fan => &["stored", "direct", "pool"],
            Route::LastValue => &[],
        }
    }

    /// Forgets what was sent, and makes each bad message sound, as after a fix. Gives the delivery ids so far.
    pub fn start_afresh(&mut self) -> BTreeSet<String> {
        for fact in &mut self.facts {
            let nature = if fact.nature == Nature::Unwanted { Nature::Unwanted } else { Nature::Sound };
            *fact = Fact { nature, tries: 0, was_dead_lettered: false, ..*fact };
        }
        (self.accepted, self.owed_to_optional, self.handovers) = Default::default();
        std::mem::take(&mut self.delivery_ids).into_keys().collect()
    }

    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub fn require(&mut self, holds: bool, promise: Promise, evidence: impl FnOnce() -> String) {
        if !holds && self.breach.is_none() {
            let evidence = evidence();
            tracing::error!(?promise, evidence);
            self.breach = Some((promise, evidence));
        }
    }
}
