//! Notes of how a message ended, for `trace`.
//!
//! A note is written only if the message has left something else on record, such as a failure count or an outbox record
//! that was then discarded, or if an operator redrove or purged it. So an ordinary delivery costs no write.

use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::digest::digest;
use pontoon_core::part::split_id;
use pontoon_core::port::dead_letters::Failure;
use pontoon_core::port::state::{Change, Key, Seen};
use pontoon_core::port::store::StoreError;
use serde::{Deserialize, Serialize};

use crate::Bridge;
use crate::attempts::NOTES_KEPT_FOR;

/// As long as a message's failure count is kept. Without the note, that count would show the message as still failing.
const KEPT_FOR: Duration = NOTES_KEPT_FOR;
/// A note only informs, so neither its delay nor its failure may hold a message up.
pub(crate) const NOTE_PATIENCE: Duration = Duration::from_secs(1);

/// Where a message is, or how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Place {
    DeadLetter,
    Outbox,
    /// It is a last-value durable's current message for its key.
    LastValue,
    /// The drainer finished with it recently. If the drainer gave it up, another sighting says so.
    LeftOutbox,
    /// Its last try at ingress failed, and nothing is recorded since.
    FailedAtSource,
    /// Its destination accepted it. With no archive, that is known only if it had failed at ingress.
    Delivered,
    /// It went into the outbox. The same holds.
    Stored,
    /// It was filtered out, dropped by a policy or taken for a duplicate.
    Discarded,
    /// It was a dead letter, and was sent again or put in the outbox.
    Redriven,
    /// It was a dead letter, and was deleted.
    Purged,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub place: Place,
    pub route: String,
    pub binding: Option<String>,
    /// The id of its dead letter, if it was redriven or purged.
    pub entry: Option<String>,
    pub at: Timestamp,
    pub attempts: u32,
    pub error: Option<String>,
    /// What follows the message's id in the id of the part that this is about.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub part: String,
}

impl Ending {
    pub fn new(place: Place, route: &str, at: Timestamp) -> Self {
        Self {
            place,
            route: route.into(),
            binding: None,
            entry: None,
            at,
            attempts: 0,
            error: None,
            part: String::new(),
        }
    }

    pub fn of_dead_letter(place: Place, failure: &Failure, at: Timestamp) -> Self {
        Self {
            binding: failure.binding.clone(),
            entry: Some(failure.id.0.clone()),
            attempts: failure.attempts,
            error: Some(format!("{}: {}", failure.reason, failure.error)),
            ..Self::new(place, failure.id.route(), at)
        }
    }

    fn went_through(&self) -> bool {
        [Place::Delivered, Place::Stored, Place::Redriven].contains(&self.place)
    }
}

/// A part's notes are kept with its message's.
fn space(message_id: &str) -> String {
    format!("endings/{}", digest([split_id(message_id).0]))
}

impl Bridge {
    /// Stores `ending` in the place of an earlier note about the same binding or dead letter. But a note that the
    /// message went through is never replaced by one that it did not, since a duplicate can be discarded after the
    /// message was delivered.
    pub(crate) async fn note_ending(&self, message_id: &str, ending: Ending) {
        let ending = Ending { part: split_id(message_id).1.into(), ..ending };
        let subject = ending.entry.as_ref().or(ending.binding.as_ref()).map_or("", String::as_str);
        let key = Key::new(space(message_id), digest([&ending.route, &format!("{subject}{}", ending.part)]));
        let put = |earlier: Option<&Ending>| match earlier {
            Some(earlier) if earlier.went_through() && !ending.went_through() => (Change::Keep, ()),
            _ => (Change::PutUntil(ending.clone(), ending.at + KEPT_FOR), ()),
        };
        self.clock.until(self.clock.now() + NOTE_PATIENCE, self.state.update(&key, &mut Seen::default(), put)).await;
    }

    /// Oldest first.
    pub(crate) async fn endings(&self, message_id: &str) -> Result<Vec<Ending>, StoreError> {
        let mut endings =
            Vec::from_iter(self.state.list::<Ending>(&space(message_id)).await?.into_iter().map(|it| it.1));
        endings.sort_by_key(|ending| ending.at);
        Ok(endings)
    }
}
