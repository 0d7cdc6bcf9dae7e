//! What a case expects, held against what happened.

use std::collections::{BTreeMap, BTreeSet};

use pontoon_testkit::{Attempt, Fate, Settlement, TestBridge};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// Some of the keys of a request as `pontoon run` prints it, with `headers` for the message's.
type Wanted = Map<String, Value>;

/// Only the parts that are given are checked.
#[derive(Deserialize)]
pub(super) struct Expect {
    /// One for each input message: how ingress last dealt with it.
    outcomes: Option<Vec<String>>,
    /// One for each input message: how many parts it was split into, or the outcome of each part.
    parts: Option<Vec<Parts>>,
    /// By sender. One that is left out must send nothing.
    pub sent: Option<BTreeMap<String, Sent>>,
    in_order: Option<bool>,
    /// Their reasons, in any order.
    dead_letters: Option<Vec<String>>,
    /// Messages at the source and records in the outbox, at the end.
    held: Option<usize>,
}

/// How many there must be, or what each must be.
#[derive(Deserialize)]
#[serde(try_from = "Value", bound = "T: Listed")]
pub(super) enum CountOr<T> {
    Count(usize),
    Each(Vec<T>),
}

pub(super) type Sent = CountOr<Wanted>;
type Parts = CountOr<String>;

pub(super) trait Listed: DeserializeOwned {
    /// What a refusal calls a list of them.
    const LIST: &str;
}

impl Listed for Wanted {
    const LIST: &str = "a list of maps such as `{ body: ... }`";
}

impl Listed for String {
    const LIST: &str = "a list of outcomes such as `[delivered, filtered]`";
}

impl<T: Listed> TryFrom<Value> for CountOr<T> {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let count = text(&written).trim().parse().map(Self::Count).ok();
        let read = count.or_else(|| serde_json::from_value(written).map(Self::Each).ok());
        read.ok_or_else(|| format!("expected a count, or {}", T::LIST))
    }
}

impl Expect {
    pub fn is_empty(&self) -> bool {
        self.outcomes.is_none()
            && self.parts.is_none()
            && self.sent.is_none()
            && self.dead_letters.is_none()
            && self.held.is_none()
    }

    /// A message with no settlement has waited behind another all along.
    pub async fn misses(&self, bridge: &TestBridge, settled: &[Option<&Settlement>]) -> Vec<String> {
        let word = |fate: Option<Fate>| fate.filter(|fate| !fate.is_held()).map_or("held", Into::into);
        let letters = bridge.dead_letters().await;
        let sorted = |mut reasons: Vec<String>| {
            reasons.sort();
            json!(reasons)
        };
        let lower = |words: &Vec<String>| words.iter().map(|word| word.to_lowercase()).collect::<Vec<_>>();
        let wanted_parts = |parts: &Parts| match parts {
            Parts::Count(count) => json!(count),
            Parts::Each(each) => json!(lower(each)),
        };
        let found_parts = settled.iter().enumerate().map(|(place, settlement)| {
            let fates = settlement.map_or(&[][..], |settlement| &settlement.parts);
            match self.parts.as_ref().and_then(|parts| parts.get(place)) {
                Some(Parts::Each(_)) => fates.iter().map(|fate| word(Some(*fate))).collect(),
                _ => json!(fates.len()),
            }
        });
        let checks = [
            ("parts", self.parts.as_ref().map(|it| it.iter().map(wanted_parts).collect()), found_parts.collect()),
            (
                "outcomes",
                self.outcomes.as_ref().map(|it| json!(lower(it))),
                settled.iter().map(|it| word(it.map(|it| it.fate))).collect::<Value>(),
            ),
            (
                "dead_letters",
                self.dead_letters.as_ref().map(|it| sorted(lower(it))),
                sorted(letters.iter().map(|letter| letter.reason.clone()).collect()),
            ),
            ("held", self.held.map(Value::from), json!(bridge.held().len() + bridge.backlog().await)),
        ];
        let mut misses = Vec::new();
        for (key, expected, found) in checks {
            misses.extend(expected.filter(|it| *it != found).map(|it| format!("{key}: expected {it}, found {found}")));
        }

        if let Some(expected) = &self.sent {
            let accepted = bridge.destinations().accepted();
            for sender in expected.keys().chain(accepted.iter().map(|sent| &sent.sender)).collect::<BTreeSet<_>>() {
                let found: Vec<_> = accepted.iter().filter(|sent| sent.sender == *sender).map(shown).collect();
                let miss = expected.get(sender).unwrap_or(&Sent::Count(0)).miss(&found, self.in_order == Some(true));
                misses.extend(miss.into_iter().map(|miss| format!("sent by {sender}: {miss}")));
            }
        }
        if !misses.is_empty() {
            misses.extend(letters.iter().take(5).map(|it| format!("a dead letter: {}: {}", it.reason, it.error)));
        }
        misses
    }
}

impl Sent {
    fn miss(&self, found: &[Value], in_order: bool) -> Vec<String> {
        let (count, each) = match self {
            Self::Count(count) => (*count, &[][..]),
            Self::Each(each) => (each.len(), &each[..]),
        };
        let fits = |wanted: usize, sent: usize| (!in_order || wanted == sent) && has(&found[sent], &each[wanted]);
        let mut pairs = vec![None; found.len()];
        let unmet = (0..each.len()).filter(|wanted| !pair(*wanted, &fits, &mut pairs, &mut BTreeSet::new()));
        let unmet: Vec<_> = unmet.map(|wanted| &each[wanted]).collect();
        let mut misses: Vec<_> = unmet.iter().map(|wanted| format!("expected {}", json!(wanted))).collect();
        if count != found.len() {
            misses.push(format!("expected {count}, found {}", found.len()));
        }
        if !misses.is_empty() {
            let unpaired = found.iter().zip(pairs).filter(|(_, wanted)| wanted.is_none()).map(|(sent, _)| sent);
            let unpaired: Vec<_> = unpaired.take(5).collect();
            misses.extend(unpaired.iter().map(|sent| format!("found {sent}")));
            if let ([wanted], [sent]) = (&unmet[..], &unpaired[..]) {
                let body = sent["body"].as_str().and_then(|body| serde_json::from_str(body).ok());
                let bodies = wanted.get("body").filter(|body| !body.is_string()).zip(body);
                misses.extend(bodies.and_then(|(wanted, found)| first_difference("$", wanted, &found)));
            }
        }
        misses
    }
}

/// Finds `wanted` a send of its own, moving earlier pairs aside if they fit another.
fn pair(
    wanted: usize,
    fits: &impl Fn(usize, usize) -> bool,
    pairs: &mut [Option<usize>],
    tried: &mut BTreeSet<usize>,
) -> bool {
    let free = (0..pairs.len()).find(|sent| pairs[*sent].is_none() && fits(wanted, *sent));
    let place = free.or_else(|| {
        (0..pairs.len()).find(|sent| {
            fits(wanted, *sent)
                && tried.insert(*sent)
                && pairs[*sent].is_some_and(|other| pair(other, fits, pairs, tried))
        })
    });
    place.map(|sent| pairs[sent] = Some(wanted)).is_some()
}

/// The request, with the message's own body and headers whatever the transport calls them.
fn shown(sent: &Attempt) -> Value {
    let mut shown = sent.request.as_object().cloned().unwrap_or_default();
    let headers = shown.entry("headers").or_insert_with(|| json!({}));
    if let Some(headers) = headers.as_object_mut() {
        headers.extend(sent.outgoing.envelope.headers.iter().map(|(name, it)| (name.clone(), it.to_text().into())));
    }
    shown.insert("body".into(), sent.body().into());
    shown.into()
}

/// A body must be equal as a whole, as text or as JSON. Of any other map, only the given keys count.
fn has(found: &Value, wanted: &Wanted) -> bool {
    wanted.iter().all(|(key, wanted)| match (key.as_str(), &found[key], wanted) {
        ("body", Value::String(body), json) if !json.is_string() => {
            serde_json::from_str(body).is_ok_and(|it: Value| it == *json)
        }
        (_, found, Value::Object(members)) => has(found, members),
        (_, found, _) => text(found) == text(wanted),
    })
}

/// Where two bodies differ. Quotes that make a number text are hard to see in the whole of both.
fn first_difference(path: &str, wanted: &Value, found: &Value) -> Option<String> {
    match (wanted, found) {
        _ if wanted == found => None,
        (Value::Object(ours), Value::Object(theirs)) if ours.keys().eq(theirs.keys()) => {
            ours.iter().find_map(|(name, value)| first_difference(&format!("{path}.{name}"), value, &theirs[name]))
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => (0..ours.len())
            .find_map(|place| first_difference(&format!("{path}[{place}]"), &ours[place], &theirs[place])),
        _ if text(wanted) == text(found) => {
            Some(format!("at {path}, expected {wanted} and found {found}: in a body, a value in quotes is text"))
        }
        _ => (path != "$").then(|| format!("at {path}, expected {wanted} and found {found}")),
    }
}

/// Text stands for itself, and anything else for its JSON.
pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
