//! Splitting: one message becomes several *parts*, each of which is from then on a message of its own.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::digest::digest;
use crate::envelope::Envelope;
use crate::expr::Doubt;

/// The most parts that one message may become. If parts are split again, each has an equal share of this.
pub const MAX_PARTS: usize = 10_000;

/// Where a part comes from. It is stored with the part, so that a redrive can go on from the split.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    /// The source's id for the whole message.
    pub message_id: String,
    /// One for each split that it came through, the first split first.
    pub places: Vec<Place>,
    /// The name of the processor that made it.
    pub processor: String,
    /// How many earlier processors of the chain have that name too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub namesakes: usize,
    /// The binding that has that processor, unless the route has it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub made_in: Option<String>,
    /// The binding that a processor had chosen before the split.
    #[serde(default, skip_serializing_if = "is_default")]
    pub routed_to: Option<String>,
    /// The whole message's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ordering_key: Option<String>,
    /// What could not be read in the whole message. Its parts must not be discarded for that either.
    #[serde(default, skip_serializing_if = "is_default")]
    pub doubt: Option<Doubt>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A part's place among its siblings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// From 1.
    pub number: usize,
    pub of: usize,
}

impl Place {
    pub fn new(number: usize, of: usize) -> Self {
        Self { number, of }
    }
}

/// `#2of5`, which follows the message's id in a part's. The count is there in case a retry splits the message
/// differently, as after an edit of the route. No new part is then taken for an old one that was already sent.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}of{}", self.number, self.of)
    }
}

impl Part {
    /// What follows the message's id in this part's id: its places, and then `@BINDING` if a binding made it.
    pub fn suffix(&self) -> String {
        let binding = self.made_in.iter().map(|binding| format!("@{binding}"));
        self.places.iter().map(Place::to_string).chain(binding).collect()
    }

    /// Like [`Self::suffix`], for the names of stored things. It sorts as the parts were ordered.
    pub fn order(&self) -> String {
        let binding = self.made_in.iter().map(|binding| format!("-{}", &digest([binding])[..12]));
        self.places.iter().map(|place| format!("-{:05}of{}", place.number, place.of)).chain(binding).collect()
    }
}

/// `id` as the whole message's id and the [suffix](Part::suffix), which is empty unless it is a part's.
pub fn split_id(id: &str) -> (&str, &str) {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let mut whole = id;
    while let Some((rest, last)) = whole.rsplit_once('#')
        && let Some((number, of)) = last.split('@').next().and_then(|place| place.split_once("of"))
        && is_number(number)
        && is_number(of)
    {
        whole = rest;
    }
    id.split_at(whole.len())
}

/// What [`Next::split`](crate::Next::split) asks of the end of the chain.
#[non_exhaustive]
pub struct Split<'a> {
    pub parts: Box<dyn ExactSizeIterator<Item = Envelope> + Send + 'a>,
    /// How many processors come after the one that splits.
    pub later_processors: usize,
    /// The binding that a processor has chosen.
    pub binding: Option<String>,
    pub doubt: Option<Doubt>,
}
