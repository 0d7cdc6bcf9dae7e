//! Which of a message's headers a sender puts on the wire.
//!
//! The user's headers come first, and one that cannot travel is a fault unless the user said to
//! drop it. The bridge's own take what room is left, the hop count before all others.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::envelope::Envelope;
use crate::fault::{Fault, Reason};
use crate::headers::{DELIVERY_ID, HOPS, Header, is_bridge_header};
use crate::text::shorten;

/// The header that carries the subject, on transports that have no place of their own for it.
pub const SUBJECT: &str = "Subject";
/// An EventBridge event has no headers, so its hop count follows this in one of its `resources`.
pub const HOPS_RESOURCE_PREFIX: &str = "arn:pontoon:bridge:::hops/";

const MAX_QUOTED_NAME_BYTES: usize = 100;

/// The header to add for the subject, unless the message has no subject or already has the header.
pub fn subject_header(envelope: &Envelope) -> Option<Header> {
    let unsaid = |subject: &&String| !subject.is_empty() && !envelope.headers.contains_key(SUBJECT);
    envelope.subject.as_ref().filter(unsaid).map(Header::text)
}

/// What [`Forwarding::select`] chooses from: the [`subject_header`], if one is given, and then the message's own.
pub fn candidates<'a>(
    envelope: &'a Envelope,
    subject: Option<&'a Header>,
) -> impl Iterator<Item = (&'a str, &'a Header)> {
    let own = envelope.headers.iter().map(|(name, header)| (name.as_str(), header));
    subject.map(|subject| (SUBJECT, subject)).into_iter().chain(own)
}

/// Whether a header that cannot travel makes the message a dead letter, or is left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Overflow {
    #[default]
    Reject,
    Drop,
}

/// What a destination has left for headers.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub count: usize,
    pub bytes: usize,
}

/// A sender's `forward_headers` and `on_header_overflow` options.
#[derive(Clone, Debug, Default)]
pub struct Forwarding {
    allowed: Option<Vec<String>>,
    overflow: Overflow,
}

impl Forwarding {
    pub fn new(forward_headers: Option<Vec<String>>, on_header_overflow: Overflow) -> Self {
        Self { allowed: forward_headers, overflow: on_header_overflow }
    }

    /// The headers to send, most important first. `measure` gives the bytes that one takes up, or
    /// why the destination cannot carry it, in words that follow "the header NAME".
    pub fn select<'a>(
        &self,
        headers: impl IntoIterator<Item = (&'a str, &'a Header)>,
        mut room: Room,
        measure: impl Fn(&str, &Header) -> Result<usize, &'static str>,
    ) -> Result<Vec<(&'a str, &'a Header)>, Fault> {
        let mut ranked: Vec<_> =
            headers.into_iter().filter_map(|(name, header)| Some((self.rank(name)?, name, header))).collect();
        ranked.sort_by_key(|(rank, ..)| *rank);
        let mut selected = Vec::with_capacity(ranked.len());
        for (rank, name, header) in ranked {
            let (reason, flaw) = match measure(name, header) {
                Err(flaw) => (Reason::INVALID_HEADER, flaw),
                Ok(_) if room.count == 0 => (Reason::INVALID_HEADER, "is more than the destination has places for"),
                Ok(bytes) if bytes > room.bytes => (Reason::TOO_LARGE, "does not fit the destination's size limit"),
                Ok(bytes) => {
                    room = Room { count: room.count - 1, bytes: room.bytes - bytes };
                    selected.push((name, header));
                    continue;
                }
            };
            if matches!(rank, Rank::User(_)) && self.overflow == Overflow::Reject {
                let name = shorten(name, MAX_QUOTED_NAME_BYTES);
                let cure = "leave it out of `forward_headers`, or set `on_header_overflow: drop`";
                return Err(Fault::poison(reason, format!("the header {name:?} {flaw}; {cure}")));
            }
        }
        Ok(selected)
    }

    fn rank(&self, name: &str) -> Option<Rank> {
        match (name, &self.allowed) {
            (HOPS, _) => Some(Rank::Hops),
            (DELIVERY_ID, _) => Some(Rank::DeliveryId),
            _ if is_bridge_header(name) => Some(Rank::OtherBridge),
            (_, Some(allowed)) => allowed.iter().position(|listed| listed == name).map(Rank::User),
            (_, None) => Some(Rank::User(0)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// With its place in `forward_headers`.
    User(usize),
    Hops,
    DeliveryId,
    OtherBridge,
}
