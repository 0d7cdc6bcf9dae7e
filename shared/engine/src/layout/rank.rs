//! Which of two values of one key is the newer.
//!
//! A rank is stored as text that sorts bytewise, so that a store can compare two in a conditional write. It has two
//! forms:
//!
//! | Form | Text | Sorts by |
//! |---|---|---|
//! | Within a queue | `{source order}.{message tag}.{redrives}` | The offset or sequence number, or else the sent time |
//! | Across queues | `~{sent time}.` and then the same | The sent time, and above every rank of the first form |
//!
//! The second form is for a route that has moved to another queue. The new queue's sequence numbers may all be lower
//! than the old one's, and its values would then never replace those that are stored.

use std::fmt;

use pontoon_core::port::outbox::Record;
use pontoon_core::{Envelope, Timestamp};

use super::tag_of;

/// Begins a rank across queues. It sorts after every digit, and so after every rank within a queue.
const ACROSS_QUEUES: char = '~';

/// A value's rank. Stores compare its text, which sorts by these fields in this order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rank {
    /// Set only in a rank across queues. Once a key has such a rank, its later values need one too in order to replace
    /// it.
    sent_at: Option<Timestamp>,
    /// The message's source order.
    place: String,
    /// Only breaks ties, the same way each time.
    message: String,
    redrives: u32,
}

impl Rank {
    /// Orders a key's values as their one source did.
    pub fn within_queue(arrived: &Envelope, redrives: u32) -> Self {
        Self { sent_at: None, place: arrived.source_order(), message: tag_of(arrived), redrives }
    }

    pub fn across_queues(arrived: &Envelope, redrives: u32) -> Self {
        Self { sent_at: Some(arrived.sent_at), ..Self::within_queue(arrived, redrives) }
    }

    /// The rank of a stored value, parsed from its text.
    pub fn of(value: &Record) -> Option<Self> {
        let text = value.rank.as_deref()?;
        let (sent_at, text) = match text.strip_prefix(ACROSS_QUEUES).and_then(|rest| rest.split_once('.')) {
            Some((millis, rest)) => (Some(Timestamp::from_millis(millis.parse().ok()?)), rest),
            None => (None, text),
        };
        let [place, message, redrives] = text.split('.').collect::<Vec<_>>()[..] else { return None };
        Some(Self { sent_at, place: place.into(), message: message.into(), redrives: redrives.parse().ok()? })
    }

    pub fn is_across_queues(&self) -> bool {
        self.sent_at.is_some()
    }

    /// Whether this rank and `arrived` are both placed by sent time, and so can be compared whichever queues they came
    /// from. A rank does not say which kind its place is, but a sequence number has more digits than a time.
    pub fn shares_clock_with(&self, arrived: &Envelope) -> bool {
        arrived.sequence.is_none() && arrived.offset.is_none() && self.place.len() == arrived.source_order().len()
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(sent_at) = self.sent_at {
            write!(f, "{ACROSS_QUEUES}{:020}.", sent_at.as_millis())?;
        }
        write!(f, "{}.{}.{:010}", self.place, self.message, self.redrives)
    }
}
