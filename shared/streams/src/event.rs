//! What the events of both streams have in common. Each record is read by itself, so an odd one hurts only itself.

use std::collections::HashMap;

use pontoon_core::digest::digest;
use pontoon_core::port::source::{Arrival, Receipt};
use pontoon_core::{Bytes, Envelope, Fault, Message, Offset, Reason, Timestamp};
use serde::Deserialize;
use serde_json::value::RawValue;

/// A JSON object whose members are read when they are needed. Anything else is an empty one.
#[derive(Default)]
pub(crate) struct Members<'a>(HashMap<String, &'a RawValue>);

impl<'a> Members<'a> {
    fn of(json: &'a str) -> Self {
        Self(serde_json::from_str(json).unwrap_or_default())
    }

    /// Null and absent are both `None`.
    pub fn raw(&self, name: &str) -> Option<&'a str> {
        self.0.get(name).map(|raw| raw.get()).filter(|json| *json != "null")
    }

    /// Nothing if it is not a `T`.
    pub fn get<T: Deserialize<'a>>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.raw(name)?).ok()
    }

    pub fn inner(&self, name: &str) -> Self {
        self.raw(name).map(Self::of).unwrap_or_default()
    }

    /// AWS quotes its sequence numbers and not its times. People who write an event by hand may do either.
    fn number(&self, name: &str) -> Option<&'a str> {
        self.raw(name).map(|json| json.trim_matches('"'))
    }
}

/// The names that one service gives to what all records have.
pub(crate) struct Dialect {
    /// The member that holds the rest of these. It tells this service's records from any other's.
    pub detail: &'static str,
    pub sequence: &'static str,
    pub time: &'static str,
}

pub(crate) struct Record<'a> {
    json: &'a str,
    pub top: Members<'a>,
    pub detail: Members<'a>,
    pub source: String,
    /// As it is written, which is how Lambda wants it back.
    pub sequence: &'a str,
    pub id: String,
    sent_at: Timestamp,
}

impl Dialect {
    /// Nothing unless `json` is an event of this service.
    pub fn records<'a>(
        &'static self,
        json: &'a str,
        now: Timestamp,
    ) -> Option<impl Iterator<Item = Record<'a>> + use<'a>> {
        let records: Vec<&RawValue> = Members::of(json).get("Records")?;
        let is_ours = |record: &&RawValue| Members::of(record.get()).raw(self.detail).is_some();
        records.iter().any(is_ours).then(|| records.into_iter().map(move |record| self.record(record.get(), now)))
    }

    fn record<'a>(&self, json: &'a str, now: Timestamp) -> Record<'a> {
        let top = Members::of(json);
        let detail = top.inner(self.detail);
        let seconds = detail.number(self.time).and_then(|seconds| seconds.parse::<f64>().ok());
        Record {
            source: top.get("eventSourceARN").unwrap_or_default(),
            sequence: detail.number(self.sequence).unwrap_or_default(),
            id: top.get::<String>("eventID").filter(|id| !id.is_empty()).unwrap_or_else(|| digest([json])),
            sent_at: seconds.map_or(now, |seconds| Timestamp::from_millis((seconds * 1000.0).round() as u64)),
            json,
            top,
            detail,
        }
    }
}

impl Record<'_> {
    pub fn offset(&self) -> Result<Offset, &'static str> {
        self.sequence.parse().map_err(|_| "its sequence number is missing or is not a number")
    }

    /// The record as a message with this body.
    pub fn arrival(&self, body: impl Into<Bytes>, key: Option<String>) -> Arrival {
        let mut envelope = Envelope::new(&self.id, body, self.sent_at);
        (envelope.group_id, envelope.offset) = (key, self.offset().ok().map(Box::new));
        let handle = envelope.offset.as_ref().map(|_| self.sequence.into()).unwrap_or_default();
        let receipt = Receipt { queue: self.source.clone(), handle, receive_count: 1 };
        Arrival { message: Message { source: self.source.clone(), envelope }, receipt, fault: None }
    }

    /// The record as a dead letter to be, with its own JSON as its body.
    pub fn unreadable(&self, flaw: &str) -> Arrival {
        Arrival { fault: Some(Fault::poison(Reason::UNREADABLE, flaw)), ..self.arrival(self.json.to_owned(), None) }
    }
}
