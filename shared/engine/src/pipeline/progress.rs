//! Which of a message's branches have settled, kept for its next try.
//!
//! Without it, each try would start again from the first part. A rate limit could then keep the last part from ever
//! going, and a part that an operator had already redriven could become a dead letter again.
//!
//! It is written only if a branch is held or dead-lettered, so a split that goes well costs no write. If it is lost, the
//! branches are repeated under the same ids, like any message that is delivered twice.

use pontoon_core::digest::digest;
use pontoon_core::part::split_id;
use pontoon_core::port::state::{Change, Key, Seen};
use pontoon_core::{Fault, Reason, Timestamp};
use serde::{Deserialize, Serialize};

use super::Journey;
use super::dispatch::Dispatcher;
use super::sum::Sum;
use crate::attempts::NOTES_KEPT_FOR;
use crate::budget::TimeBudget;
use crate::report::Fate;
use crate::settlement::Settlement;

/// How each settled fate is stored. These are part of the stored format.
const LETTERS: [(Fate, u8); 6] = [
    (Fate::Delivered, b'd'),
    (Fate::Stored, b's'),
    (Fate::DeadLettered, b'x'),
    (Fate::Filtered, b'f'),
    (Fate::Duplicate, b'u'),
    (Fate::Dropped, b'r'),
];
const UNSETTLED: u8 = b'.';

/// The stored value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Branches {
    pub route: String,
    /// One letter for each branch.
    fates: String,
    /// When the message was last tried.
    pub at: Timestamp,
    /// Why it was then held, if it was.
    pub error: Option<String>,
    pub attempts: u32,
}

/// Holds all that is stored for one source message and its parts, so that `trace` can list it.
pub(crate) fn space(message_id: &str) -> String {
    format!("branches/{}", digest([split_id(message_id).0]))
}

pub(super) struct Progress {
    key: Key,
    seen: Seen<Branches>,
}

impl Progress {
    /// `kind` says how the message branches. If an edit of the route changes that, or an operator's edit changes the
    /// body, the message starts afresh.
    pub async fn read(at: &Dispatcher<'_>, kind: [&str; 2], budget: &TimeBudget) -> Result<Self, Fault> {
        let Journey { bridge, route, message, redrives, was_held, only_binding, .. } = at.journey;
        let (id, binding) = (message.envelope.id.as_str(), at.binding.map(|it| it.id.as_str()).or(only_binding));
        let names = [&route.id, id, binding.unwrap_or_default(), kind[0], kind[1]].map(str::as_bytes);
        let key = Key::new(
            space(id),
            digest(
                names
                    .into_iter()
                    .chain([&message.envelope.body[..]])
                    .chain(message.envelope.replay.as_deref().map(str::as_bytes)),
            ),
        );
        if !was_held && redrives == 0 {
            return Ok(Self { key, seen: Seen::default() });
        }
        let late = || Fault::deferred(Reason::STORE_UNAVAILABLE, "could not read which of its parts have settled");
        let seen = bridge.clock.until(budget.send_by, bridge.state.get(&key)).await.ok_or_else(late)??;
        Ok(Self { key, seen })
    }

    /// How each of `count` branches has ended on earlier tries.
    pub fn so_far(&self, count: usize) -> Sum {
        let letters = self.seen.value.as_ref().map(|stored| stored.fates.as_bytes()).unwrap_or_default();
        let fate = |place| LETTERS.iter().find(|(_, letter)| Some(letter) == letters.get(place));
        Sum::new((0..count).map(|place| fate(place).map_or(Fate::Deferred, |(fate, _)| *fate)).collect())
    }

    /// Whether another try could repeat something that matters, unless the progress is written.
    pub fn must_be_written(&self, sum: &Settlement) -> bool {
        self.seen.value.is_some() || sum.fate.is_held() || sum.fate == Fate::DeadLettered
    }

    pub async fn write(mut self, at: &Dispatcher<'_>, fates: &[Fate], sum: &Settlement, budget: &TimeBudget) {
        let Journey { bridge, route, message, .. } = at.journey;
        let now = bridge.clock.now();
        // Another copy may have settled other branches meanwhile.
        let merge = |stored: Option<&Branches>| {
            let letter = |(place, fate): (usize, &Fate)| {
                let ours = LETTERS.iter().find(|(known, _)| known == fate).map(|(_, letter)| letter);
                char::from(*ours.or_else(|| stored?.fates.as_bytes().get(place)).unwrap_or(&UNSETTLED))
            };
            let value = Branches {
                route: route.id.clone(),
                fates: fates.iter().enumerate().map(letter).collect(),
                at: now,
                error: sum.fault.as_ref().filter(|_| sum.fate.is_held()).map(Fault::to_string),
                attempts: sum.attempts.unwrap_or(0),
            };
            (Change::PutUntil(value, now + NOTES_KEPT_FOR), ())
        };
        let written = bridge.clock.until(budget.answer_by, bridge.state.update(&self.key, &mut self.seen, merge)).await;
        if !matches!(written, Some(Ok(()))) {
            let (route, message_id) = (route.id.as_str(), message.envelope.id.as_str());
            tracing::warn!(
                route,
                message_id,
                "could not store which of its parts have settled, so a retry repeats them"
            );
        }
    }
}
