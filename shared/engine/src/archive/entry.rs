//! What the archive holds about a message. These types are part of the stored format.

use std::collections::BTreeMap;

use pontoon_core::{Message, Timestamp};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::report::Fate;

/// By the key's name, the values that a message can be found by.
pub(crate) type Keys = BTreeMap<String, Vec<String>>;

/// A key's value as it is stored and sought. An accent can be typed in two ways, which look the same.
pub(super) fn key_value(text: &str) -> String {
    text.trim().nfc().collect()
}

/// A reader that does not need the message skips it, with `IgnoredAny` for `M`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry<M = Message> {
    pub route: String,
    /// The whole message's, also if the events are a part's.
    pub id: String,
    /// What it is filed under: when its message was sent or, if it holds none, when it was noted.
    pub at: Timestamp,
    /// Its message's source order. It is empty if it holds none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub order: String,
    #[serde(default, skip_serializing_if = "Keys::is_empty")]
    pub keys: Keys,
    /// The outcome that let the message leave its source. Only such an entry is replayed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settled: Option<Outcome>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<M>,
}

/// One thing that happened to a message.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    #[serde(with = "rfc3339")]
    pub at: Timestamp,
    pub by: Actor,
    pub outcome: Outcome,
    /// Absent if it happened before a binding was chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binding: Option<String>,
    /// Which of a shared or last-value durable's subscribers took it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subscriber: Option<String>,
    /// Which of the message's parts it happened to, as in `#2of5`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
    /// The id of the replay that sent the message again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub redrives: u32,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub attempts: u32,
    /// The reason, and then the detail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The id of the dead letter that was written or purged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<String>,
    /// The body that an operator put in the place of the message's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// How many more times the same happened, as after a redelivery. A reader counts these.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub repeats: u32,
}

/// What was handling the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Actor {
    Ingress,
    Redrive,
    Replay,
    Drainer,
    Unblock,
    Purge,
}

/// A [`Fate`], or what an operator did to a dead letter. Events of one instant sort in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    Edited,
    Deferred,
    Retried,
    Stored,
    Delivered,
    DeadLettered,
    Filtered,
    Duplicate,
    Dropped,
    Purged,
}

impl From<Fate> for Outcome {
    fn from(fate: Fate) -> Self {
        match fate {
            Fate::Delivered => Self::Delivered,
            Fate::Stored => Self::Stored,
            Fate::DeadLettered => Self::DeadLettered,
            Fate::Filtered => Self::Filtered,
            Fate::Duplicate => Self::Duplicate,
            Fate::Dropped => Self::Dropped,
            Fate::Retried => Self::Retried,
            Fate::Deferred => Self::Deferred,
        }
    }
}

impl Event {
    pub(super) fn new(at: Timestamp, by: Actor, outcome: Outcome) -> Self {
        let (binding, subscriber, part, replay, error, entry, body) = Default::default();
        Self {
            at,
            by,
            outcome,
            binding,
            subscriber,
            part,
            replay,
            redrives: 0,
            attempts: 0,
            error,
            entry,
            body,
            repeats: 0,
        }
    }

    /// `events` are in order of time. Those that differ only in their time become the first, with `repeats`.
    pub(super) fn merge(events: Vec<Self>) -> Vec<Self> {
        let (mut merged, mut places) = (Vec::<Self>::new(), BTreeMap::new());
        for event in events {
            let place = *places.entry(Self { at: Timestamp::default(), ..event.clone() }).or_insert(merged.len());
            match merged.get_mut(place) {
                Some(first) => first.repeats += 1,
                None => merged.push(event),
            }
        }
        merged
    }
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

mod rfc3339 {
    use pontoon_core::Timestamp;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(at: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(at)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
