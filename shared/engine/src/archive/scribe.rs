//! How the handlers note what happens to a message.

use pontoon_core::expr::Value;
use pontoon_core::part::split_id;
use pontoon_core::port::dead_letters::{EntryId, Failure};
use pontoon_core::route::Route;
use pontoon_core::{Envelope, Fault, Message};

use super::entry::{Actor, Entry, Event, Keys, Outcome, key_value};
use crate::Bridge;
use crate::config::Active;
use crate::report::Fate;
use crate::settlement::Settlement;

/// A key with a wildcard can select many.
const MAX_VALUES_PER_KEY: usize = 100;
const MAX_VALUE_BYTES: usize = 1024;

/// Notes the events of one message or part in the journal.
#[derive(Clone, Copy)]
pub(crate) struct Scribe<'a> {
    bridge: &'a Bridge,
    route: &'a str,
    arrived: &'a Envelope,
    by: Actor,
    redrives: u32,
}

impl Bridge {
    /// Nothing if `route` has no archive.
    pub(crate) fn scribe<'a>(
        &'a self,
        active: &Active,
        route: &'a str,
        arrived: &'a Envelope,
        by: Actor,
        redrives: u32,
    ) -> Option<Scribe<'a>> {
        active.archive_of(route).map(|_| Scribe { bridge: self, route, arrived, by, redrives })
    }

    /// The values of the route's `archive.keys`. They are read apart from the route's own steps, so a key that cannot
    /// be read is only left out, and changes nothing for the message.
    pub(crate) fn archive_keys(&self, active: &Active, route: &Route, message: &Message) -> Keys {
        let Some(archiving) = active.archiving(&route.id).filter(|it| !it.keys.is_empty()) else { return Keys::new() };
        let envelope = self.envelope_to_search(active, route, message);
        let keys = archiving.keys.iter().map(|(name, field)| {
            let values = field.values(&envelope).into_iter().flat_map(|value| spellings(&value));
            (name.clone(), Vec::from_iter(values.take(MAX_VALUES_PER_KEY)))
        });
        keys.filter(|(_, values)| !values.is_empty()).collect()
    }

    /// `message` as its route opens it or, if the route cannot, as it is.
    pub(crate) fn envelope_to_search(&self, active: &Active, route: &Route, message: &Message) -> Envelope {
        let mut envelope = self.envelope_of(active, route, message).unwrap_or_else(|_| message.envelope.clone());
        self.start_reading(active, &route.id, &mut envelope);
        envelope
    }

    /// Notes that a dead letter is about to be purged.
    pub(crate) fn note_purge(&self, active: &Active, failure: &Failure) {
        let envelope = Envelope::new(&failure.message_id, "", failure.failed_at);
        if let Some(scribe) = self.scribe(active, failure.id.route(), &envelope, Actor::Purge, failure.redrives) {
            let (binding, entry) = (failure.binding.clone(), Some(failure.id.0.clone()));
            scribe.note(Event { binding, entry, ..scribe.event(Outcome::Purged) });
        }
    }
}

/// What a search for `value` may say. Some producers write the number 4711 as `4711.0`.
fn spellings(value: &Value<'_>) -> Vec<String> {
    let Some(text) = value.scalar().filter(|text| (1..=MAX_VALUE_BYTES).contains(&text.trim().len())) else {
        return Vec::new();
    };
    let whole = text.trim_end_matches('0').strip_suffix('.').filter(|_| matches!(value, Value::Json(_)));
    [&*text].into_iter().chain(whole).map(key_value).collect()
}

impl Scribe<'_> {
    /// Keeps the message itself. `settled` is given once it may leave its source.
    pub fn message(self, message: &Message, keys: Keys, settled: Option<Fate>) {
        let (at, order) = (message.envelope.sent_at, message.envelope.source_order());
        let (settled, message) = (settled.map(Outcome::from), Some(message.clone()));
        self.bridge.journal.note(Entry { at, order, keys, settled, message, ..self.entry() });
    }

    /// It was delivered or stored at `binding`. `subscriber` is empty if the binding has just the one.
    pub fn reached(self, fate: Fate, binding: &str, subscriber: &str) {
        let subscriber = Some(subscriber.to_owned()).filter(|id| !id.is_empty());
        self.note(Event { binding: Some(binding.into()), subscriber, ..self.event(fate.into()) });
    }

    /// It did not go through, because of `fault`.
    pub fn stopped(self, fate: Fate, fault: &Fault, attempts: u32) {
        let entry = || EntryId::new(self.route, fault.binding.as_deref(), self.arrived).0;
        self.note(Event { entry: (fate == Fate::DeadLettered).then(entry), attempts, ..self.because(fate, fault) });
    }

    /// It was redriven from `entry`, and is back there.
    pub fn failed_again(self, entry: &EntryId, fault: &Fault) {
        self.note(Event { entry: Some(entry.0.clone()), attempts: 1, ..self.because(Fate::DeadLettered, fault) });
    }

    /// Notes `settlement`, unless the message went through. That has been noted at each of its bindings.
    pub fn settled(self, Settlement { fate, fault, attempts, .. }: &Settlement) {
        match (fate, fault) {
            (Fate::Delivered | Fate::Stored, _) => {}
            (_, Some(fault)) => self.stopped(*fate, fault, attempts.unwrap_or(0)),
            (_, None) => self.note(self.event((*fate).into())),
        }
    }

    pub fn edited(self, body: &str) {
        self.note(Event { body: Some(body.into()), ..self.event(Outcome::Edited) });
    }

    fn because(self, fate: Fate, fault: &Fault) -> Event {
        let (binding, error) = (fault.binding.as_deref().map(Into::into), Some(fault.to_string()));
        Event { binding, error, ..self.event(fate.into()) }
    }

    fn event(self, outcome: Outcome) -> Event {
        let part = Some(split_id(&self.arrived.id).1.to_owned()).filter(|suffix| !suffix.is_empty());
        let replay = self.arrived.replay.as_deref().map(Into::into);
        // A replay runs as a first redrive, which is not how a reader would count.
        let redrives = self.redrives.saturating_sub(replay.is_some().into());
        Event { part, replay, redrives, ..Event::new(self.bridge.clock.now(), self.by, outcome) }
    }

    fn note(self, event: Event) {
        self.bridge.journal.note(Entry { events: vec![event], ..self.entry() });
    }

    fn entry(self) -> Entry {
        let (route, id, at) = (self.route.into(), split_id(&self.arrived.id).0.into(), self.bridge.clock.now());
        Entry {
            route,
            id,
            at,
            order: String::new(),
            keys: Keys::new(),
            settled: None,
            events: Vec::new(),
            message: None,
        }
    }
}
