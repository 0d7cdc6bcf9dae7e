//! One message as one line of an object.

use std::borrow::Cow;
use std::collections::BTreeMap;

use pontoon_core::Fault;
use pontoon_core::envelope::MAX_BODY_BYTES;
use pontoon_core::forwarding::{Forwarding, Overflow, Room, candidates};
use pontoon_core::headers::DELIVERY_ID;
use pontoon_core::port::sender::{Outgoing, preview_body};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::sending::{json_body, too_large};
use crate::trace;

/// Athena fails a whole query on a longer row. Only a body that is mostly control characters grows this much.
const MAX_LINE_BYTES: usize = 32_000_000;

/// What a line holds: a `record` with any body and its ids and headers, or a JSON `body` alone.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Format {
    #[default]
    Record,
    Body,
}

/// The body is a string, and not JSON within the JSON. So it keeps every byte, and a column never changes its type.
#[derive(Serialize)]
struct Record<'a> {
    id: &'a str,
    delivery_id: &'a str,
    sent_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ordering_key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_header: Option<String>,
    headers: BTreeMap<&'a str, Cow<'a, str>>,
    #[serde(flatten)]
    body: BTreeMap<&'static str, String>,
}

pub(super) struct Lines {
    format: Format,
    forwarding: Forwarding,
}

impl Lines {
    pub fn new(format: Format, forward_headers: Option<Vec<String>>) -> Self {
        Self { format, forwarding: Forwarding::new(forward_headers, Overflow::Drop) }
    }

    /// It ends in a line break, and has no other.
    pub fn of(&self, outgoing: &Outgoing) -> Result<String, Fault> {
        let line = match self.format {
            // JSON can have a line break only between its tokens.
            Format::Body => json_body(&outgoing.envelope, "a line", MAX_BODY_BYTES)?.trim().replace(['\r', '\n'], ""),
            Format::Record => serde_json::to_string(&self.record(outgoing)?).expect("a record is JSON"),
        };
        if line.len() > MAX_LINE_BYTES { Err(too_large(line.len(), MAX_LINE_BYTES)) } else { Ok(line + "\n") }
    }

    fn record<'a>(&self, Outgoing { id, envelope, .. }: &'a Outgoing) -> Result<Record<'a>, Fault> {
        if envelope.body.len() > MAX_BODY_BYTES {
            return Err(too_large(envelope.body.len(), MAX_BODY_BYTES));
        }
        let headers = candidates(envelope, None);
        let room = Room { count: usize::MAX, bytes: usize::MAX };
        let headers = self.forwarding.select(headers.filter(|(name, _)| *name != DELIVERY_ID), room, |_, _| Ok(0))?;
        Ok(Record {
            id: &envelope.id,
            delivery_id: id,
            sent_at: envelope.sent_at.to_string(),
            subject: envelope.subject.as_deref(),
            ordering_key: envelope.ordering_key.as_deref(),
            trace_header: trace::header(envelope),
            headers: headers.into_iter().map(|(name, header)| (name, header.to_text())).collect(),
            body: [preview_body(&envelope.body)].into(),
        })
    }
}
