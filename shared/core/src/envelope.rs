//! A message, whatever transport it came by. These types are part of the stored formats.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::expr::{Member, Reading, TopLevel};
use crate::headers::{self, Header, Headers};
use crate::meta;
use crate::offset::{Offset, order_of};
use crate::part::Part;
use crate::route::is_fifo;
use crate::stored_as::{decimal, text_or_base64};
use crate::time::Timestamp;

/// The largest body that Pontoon reads from S3, or expands from a compressed one.
pub const MAX_BODY_BYTES: usize = 16 << 20;

/// What processors and senders see.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Envelope {
    /// The source's id for the message, the same on every redelivery.
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(with = "text_or_base64")]
    pub body: Bytes,
    #[serde(default, skip_serializing_if = "Headers::is_empty")]
    pub headers: Headers,
    pub sent_at: Timestamp,
    /// The source's message group, or a stream's key. See [`Message::ordered_group`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group_id: Option<String>,
    /// A FIFO source's sequence number, which can need all 128 bits.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "decimal")]
    pub sequence: Option<u128>,
    /// Its place in its stream. With this it has no `sequence`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<Box<Offset>>,
    /// Messages that share this are delivered in order. The route sets it before the chain runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ordering_key: Option<String>,
    /// The X-Ray trace header, which travels outside the attributes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace_header: Option<String>,
    /// [Facts about the message's origin](crate::meta), by their whole names. No sender forwards them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub meta: BTreeMap<String, String>,
    /// Set if it was split from another message. Its `id` then ends in its place, as in `…#2of5`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<Box<Part>>,
    /// The id of the replay that is sending it again. That gives it new delivery ids, records and dead letters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<Box<str>>,
    #[serde(skip)]
    pub(crate) passing: Passing,
}

/// What an envelope carries only while it passes through a route. It is not part of the message, so it is not stored,
/// and is ignored when two envelopes are compared.
#[derive(Clone, Default)]
pub(crate) struct Passing {
    pub top_level: TopLevel,
    pub reading: Option<Reading>,
    /// Whether the route itself has set `Content-Type`.
    pub is_labelled_by_route: bool,
}

impl PartialEq for Passing {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Passing {}

impl fmt::Debug for Passing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Envelope {
    pub fn new(id: impl Into<String>, body: impl Into<Bytes>, sent_at: Timestamp) -> Self {
        Self {
            id: id.into(),
            subject: None,
            body: body.into(),
            headers: Headers::new(),
            sent_at,
            group_id: None,
            sequence: None,
            offset: None,
            ordering_key: None,
            trace_header: None,
            meta: BTreeMap::new(),
            part: None,
            replay: None,
            passing: Passing::default(),
        }
    }

    #[must_use]
    pub fn with_header(mut self, name: impl Into<String>, header: Header) -> Self {
        self.headers.insert(name.into(), header);
        self
    }

    /// The value of a `String` or `Number` header.
    pub fn header_text(&self, name: &str) -> Option<&str> {
        self.headers.get(name).and_then(Header::as_text)
    }

    /// The header that is read in the place of the `meta` value of the same name. No header stands in for a webhook's
    /// delivery id, since a forged id would make the real event look like a duplicate.
    pub(crate) fn header_over_meta(&self, name: &str) -> Option<&Header> {
        self.headers.get(name).filter(|_| name != meta::WEBHOOK_DELIVERY_ID)
    }

    /// The body's members as they are written, if it is a JSON object. The list is cached unless it has over 256
    /// members.
    pub fn members(&self) -> Option<Cow<'_, [Member<'_>]>> {
        self.passing.top_level.of(&self.body)
    }

    /// Like [`Self::members`], but `None` unless the list is cached. So it never builds the list of a very wide object.
    pub fn kept_members(&self) -> Option<&[Member<'_>]> {
        self.passing.top_level.kept(&self.body)
    }

    /// The message's budget, and what could not be read in it. Outside a route, each call gives a new one.
    pub fn reading(&self) -> Reading {
        self.passing.reading.clone().unwrap_or_default()
    }

    /// Makes every reader of this envelope, and of its clones, share `reading`.
    pub fn start_reading(&mut self, reading: Reading) {
        reading.budget().allow_for(&self.body);
        self.passing.reading = Some(reading);
    }

    /// How many bridges the message has crossed. A count that cannot be read is taken as 0.
    pub fn hops(&self) -> u32 {
        let hops = self.header_text(headers::HOPS).and_then(|text| text.trim().parse::<u128>().ok());
        hops.map_or(0, |hops| u32::try_from(hops).unwrap_or(u32::MAX))
    }

    /// Text that sorts as the source ordered its messages: by offset or sequence number, or else by sent time.
    pub fn source_order(&self) -> String {
        match &self.offset {
            Some(offset) => offset.order(),
            None => order_of(&self.sequence.unwrap_or(self.sent_at.as_millis().into()).to_string()),
        }
    }

    /// What follows the message's own name in the names of stored things. It is empty unless this is a replay, and a
    /// later replay's sorts later.
    pub fn replay_suffix(&self) -> String {
        self.replay.as_ref().map(|replay| format!("_{replay}")).unwrap_or_default()
    }

    /// The bytes of the body and the headers.
    pub fn size(&self) -> usize {
        let header_size =
            |(name, header): (&String, &Header)| name.len() + header.data_type().len() + header.as_bytes().len();
        self.body.len() + self.headers.iter().map(header_size).sum::<usize>()
    }
}

/// A message exactly as it arrived, or a part as it was split off. This is what a dead letter keeps and a redrive replays.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// The ARN of the queue that it was sent to, or the [address](crate::route::QueueRef::address) of another source.
    pub source: String,
    pub envelope: Envelope,
}

impl Message {
    /// Its group, if its source keeps each group in order, as a FIFO queue and a stream do.
    pub fn ordered_group(&self) -> Option<&str> {
        self.envelope.group_id.as_deref().filter(|_| self.envelope.offset.is_some() || is_fifo(&self.source))
    }
}
