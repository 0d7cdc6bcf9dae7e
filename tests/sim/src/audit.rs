//! The promises that can be judged only once a run has ended.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::ledger::{Accepted, Breach, Ledger, Nature, Promise};
use crate::progress;
use crate::routes::{Route, VIEWERS, binding_of};
use crate::world::World;

/// What happened in one run, or in many.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub counts: BTreeMap<&'static str, u64>,
    /// Of every accepted send, in order.
    pub history: u64,
}

impl Totals {
    pub fn add(&mut self, other: &Self) {
        other.counts.iter().for_each(|(what, count)| *self.counts.entry(what).or_default() += count);
        self.history ^= other.history;
    }
}

pub(crate) fn require(holds: bool, promise: Promise, evidence: impl FnOnce() -> String) -> Result<(), Breach> {
    if holds { Ok(()) } else { Err((promise, evidence())) }
}

/// A shared durable's subscribers count as one.
pub(crate) fn destination(send: &Accepted) -> &'static str {
    binding_of(send.sender)
}

/// Checks every promise at the end of a run, and gives a hash of what was sent.
pub(crate) fn close(world: &World) -> Result<u64, Breach> {
    let ledger = &mut *world.ledger.lock();
    ledger.breach.take().map_or(Ok(()), Err)?;
    let mut seen = BTreeSet::new();
    let (values, queued): (Vec<&Accepted>, Vec<_>) =
        ledger.accepted.iter().partition(|it| VIEWERS.contains(&it.sender));
    let (firsts, repeats): (Vec<&Accepted>, Vec<_>) =
        queued.iter().partition(|it| seen.insert((destination(it), it.number)));

    check_arrivals(ledger, &firsts)?;
    if world.scenario.fifo {
        check_order(ledger, &firsts)?;
    }
    if world.scenario.is_calm() {
        check_calm(ledger, &queued, world.scenario.fifo)?;
    }
    check_values(ledger, values, &world.routes.lock().viewers)?;
    let duplicates = repeats.len();
    progress::check(ledger, &world.scenario, &world.routes.lock())?;

    let mut history = DefaultHasher::new();
    ledger.accepted.hash(&mut history);
    let dead_lettered = ledger.facts.iter().filter(|fact| fact.was_dead_lettered).count();
    let sizes = [
        ("seeds", 1),
        ("messages", ledger.facts.len()),
        ("sends accepted", ledger.accepted.len()),
        ("duplicates accepted", duplicates),
        ("messages dead-lettered and redriven", dead_lettered),
    ];
    ledger.counts.extend(sizes.map(|(what, count)| (what, count as u64)));
    Ok(history.finish())
}

fn check_arrivals(ledger: &Ledger, firsts: &[&Accepted]) -> Result<(), Breach> {
    let unwanted = ledger.accepted.iter().find(|send| ledger.facts[send.number].nature == Nature::Unwanted);
    require(unwanted.is_none(), Promise::FilteredStaysOut, || format!("{unwanted:?}"))?;
    let arrived: BTreeSet<_> = firsts.iter().map(|send| (destination(send), ledger.facts[send.number].token)).collect();
    for (number, fact) in ledger.facts.iter().enumerate() {
        let missed = ledger.owed(number).iter().find(|destination| !arrived.contains(&(**destination, fact.token)));
        require(missed.is_none(), Promise::NoLoss, || format!("m{number} never reached {missed:?}"))?;
    }
    Ok(())
}

/// A dead letter releases its key, so it has no place in the order. Nor has a record that its stream repeats, at the
/// binding that comes and goes: it may have passed the route before that binding was there.
pub(crate) fn check_order(ledger: &Ledger, firsts: &[&Accepted]) -> Result<(), Breach> {
    let mut last = BTreeMap::new();
    let is_repeat = |send: &Accepted| send.sender == "optional" && ledger.handovers.get(&send.number) > Some(&1);
    for send in firsts.iter().filter(|send| !ledger.facts[send.number].was_dead_lettered && !is_repeat(send)) {
        let before = last.insert((destination(send), ledger.facts[send.number].key), send.number);
        require(before < Some(send.number), Promise::OrderPerKey, || format!("{send:?} came after {before:?}"))?;
    }
    Ok(())
}

fn check_calm(ledger: &Ledger, queued: &[&Accepted], has_keys: bool) -> Result<(), Breach> {
    let (mut tokens, mut homes) = (BTreeSet::new(), BTreeMap::new());
    // A redrive always goes through `dedupe`.
    for send in queued.iter().filter(|send| !ledger.facts[send.number].was_dead_lettered) {
        let fact = ledger.facts[send.number];
        require(tokens.insert((destination(send), fact.token)), Promise::NoDuplicateWithoutFault, || {
            format!("{send:?}")
        })?;
        let home = *homes.entry((destination(send), fact.key)).or_insert(send.sender);
        require(!has_keys || home == send.sender, Promise::KeyStaysWithSubscriber, || format!("{send:?} left {home}"))?;
    }
    Ok(())
}

/// By when each send began, since nothing can recall one that is already on its way.
fn check_values(ledger: &Ledger, mut sends: Vec<&Accepted>, viewers: &BTreeSet<&'static str>) -> Result<(), Breach> {
    sends.sort_by_key(|send| send.begun);
    let mut held = BTreeMap::new();
    for send in sends {
        let before = held.insert((send.sender, ledger.facts[send.number].key), send.number);
        require(before <= Some(send.number), Promise::NewestValueWins, || format!("{send:?} came after {before:?}"))?;
    }
    let values =
        ledger.facts.iter().enumerate().filter(|(_, it)| it.route == Route::LastValue && it.nature != Nature::Unwanted);
    for (key, newest) in values.map(|(number, fact)| (fact.key, number)).collect::<BTreeMap<_, _>>() {
        let behind = viewers.iter().find(|viewer| held.get(&(**viewer, key)) != Some(&newest));
        require(behind.is_none(), Promise::NewestValueWins, || format!("{behind:?} never got m{newest}"))?;
    }
    Ok(())
}
