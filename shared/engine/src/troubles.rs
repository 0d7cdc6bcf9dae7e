//! What last went wrong at each of a route's destinations, for `status`.
//!
//! Handlers note faults and recoveries in memory, as one `Trouble` for each route and binding. A copy merges its note
//! into the stored one after 2 s if it says something new, and otherwise every 30 s. So an outage costs each copy a few
//! writes a minute, however many messages it holds, and a healthy route costs none.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use pontoon_core::port::state::{Change, Key, Seen};
use pontoon_core::port::store::StoreError;
use pontoon_core::{Fault, Reason, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Bridge;
use crate::endings::NOTE_PATIENCE;
use crate::report::Fate;

const REFRESH_AFTER: Duration = Duration::from_secs(30);
/// Bounds the writes when a destination fails on and off.
const MIN_INTERVAL: Duration = Duration::from_secs(2);
/// A held message is taken to be still waiting for this long after it is due, since it has yet to be picked up, tried
/// and noted again.
const NEXT_NOTE_ALLOWANCE: Duration = Duration::from_secs(120);
/// The deferral of a message younger than this is not noted, since a rate limit that smooths a burst is no trouble.
const ROUTINE_DEFERRAL: Duration = Duration::from_secs(5);
const KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);
/// Stands for the binding of a message that was held before one was chosen. No id looks like this.
pub(crate) const NO_BINDING: &str = "-";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Trouble {
    /// The last fault and its time, leaving out those that only say that a message waits, such as a pause.
    pub error: Option<(String, Timestamp)>,
    /// Until when a retried message can be taken to be still waiting.
    pub failing_until: Timestamp,
    /// The same for a deferred message.
    pub holding_until: Timestamp,
    /// When the oldest held message was sent, and until when it can be taken to be still waiting.
    pub oldest: Option<(Timestamp, Timestamp)>,
    /// When a message was last held, and when one that had been held last went through.
    pub held_at: Timestamp,
    pub recovered_at: Timestamp,
}

impl Trouble {
    /// Joins two notes. A copy that Lambda froze can write an old note late, so the times in the notes decide, and not
    /// the order of the writes. A recovery cancels what was held before it.
    fn merge(&mut self, other: &Self, now: Timestamp) {
        let recovered_at = self.recovered_at.max(other.recovered_at);
        let standing = || [&*self, other].into_iter().filter(|note| note.held_at >= recovered_at);
        let latest = |time: fn(&Self) -> Timestamp| standing().map(time).max().unwrap_or_default();
        let waiting = standing().filter_map(|note| note.oldest).filter(|(_, until)| *until > now);
        *self = Self {
            error: self.error.iter().chain(&other.error).max_by_key(|(_, at)| *at).cloned(),
            failing_until: latest(|note| note.failing_until),
            holding_until: latest(|note| note.holding_until),
            oldest: waiting.min_by_key(|(sent_at, until)| (*sent_at, Reverse(*until))),
            held_at: latest(|note| note.held_at),
            recovered_at,
        };
    }

    /// Whether this note says something that `written` does not, and so should be stored soon.
    fn is_news_to(&self, written: &Self) -> bool {
        let outlasts = |ours: Timestamp, theirs: Timestamp| ours > theirs + REFRESH_AFTER;
        let has_recovered = self.recovered_at > self.held_at && written.oldest.is_some();
        let is_new_error = |(error, _): &(String, _)| written.error.as_ref().is_none_or(|(known, _)| known != error);
        has_recovered
            || self.error.as_ref().is_some_and(is_new_error)
            || outlasts(self.failing_until, written.failing_until)
            || outlasts(self.holding_until, written.holding_until)
    }
}

/// One copy's notes, by route and binding.
#[derive(Default)]
pub(crate) struct Troubles(Mutex<BTreeMap<(String, String), Notes>>);

#[derive(Default)]
struct Notes {
    unwritten: Option<Trouble>,
    written: Trouble,
    written_at: Timestamp,
}

fn space(route: &str) -> String {
    format!("troubles/{route}")
}

impl Bridge {
    /// Notes a fault of a message that was sent at `sent_at`. If the message is held, `wait` says for how long.
    pub(crate) fn note_trouble(&self, route: &str, fate: Fate, fault: &Fault, sent_at: Timestamp, wait: Duration) {
        let (now, mut trouble) = (self.clock.now(), Trouble::default());
        let is_worth_a_note = match fate {
            Fate::Retried => true,
            Fate::Deferred => now.since(sent_at) >= ROUTINE_DEFERRAL,
            _ => fault.binding.is_some() && fate != Fate::Filtered,
        };
        if !is_worth_a_note {
            return;
        }
        // An address that is down must go on showing the error that took it down.
        let is_waiting_its_turn = [Reason::PAUSED, Reason::KEY_BLOCKED, Reason::DEADLINE].contains(&fault.reason)
            || (fault.reason == Reason::CIRCUIT_OPEN && fault.binding.is_some());
        trouble.error = (!is_waiting_its_turn).then(|| (fault.to_string(), now));
        if fate.is_held() {
            let until = now + wait + NEXT_NOTE_ALLOWANCE;
            (trouble.oldest, trouble.held_at) = (Some((sent_at, until)), now);
            *if fate == Fate::Retried { &mut trouble.failing_until } else { &mut trouble.holding_until } = until;
        }
        self.add_trouble(route, fault.binding.as_deref(), &trouble);
    }

    /// Notes that a message which had been held has gone through.
    pub(crate) fn note_recovery(&self, route: &str, binding: Option<&str>) {
        self.add_trouble(route, binding, &Trouble { recovered_at: self.clock.now(), ..Trouble::default() });
    }

    fn add_trouble(&self, route: &str, binding: Option<&str>, trouble: &Trouble) {
        let mut all = self.troubles.0.lock();
        let notes = all.entry((route.into(), binding.unwrap_or(NO_BINDING).into())).or_default();
        notes.unwritten.get_or_insert_default().merge(trouble, self.clock.now());
    }

    /// Stores the notes that are due. The others wait for a later call.
    pub(crate) async fn write_troubles(&self) {
        let (now, mut writes) = (self.clock.now(), Vec::new());
        for ((route, binding), notes) in self.troubles.0.lock().iter_mut() {
            let interval = |it: &Trouble| if it.is_news_to(&notes.written) { MIN_INTERVAL } else { REFRESH_AFTER };
            if let Some(trouble) = notes.unwritten.take_if(|it| now.since(notes.written_at) >= interval(it)) {
                notes.written.merge(&trouble, now);
                notes.written_at = now;
                writes.push(self.write_trouble(Key::new(space(route), binding), trouble));
            }
        }
        if !writes.is_empty() {
            self.clock.until(now + NOTE_PATIENCE, join_all(writes)).await;
        }
    }

    async fn write_trouble(&self, key: Key, trouble: Trouble) -> Result<(), StoreError> {
        let now = self.clock.now();
        let decide = |stored: Option<&Trouble>| {
            let mut merged = stored.cloned().unwrap_or_default();
            merged.merge(&trouble, now);
            (Change::PutUntil(merged, now + KEPT_FOR), ())
        };
        self.state.update(&key, &mut Seen::default(), decide).await
    }

    /// By binding.
    pub(crate) async fn troubles(&self, route: &str) -> Result<Vec<(Option<String>, Trouble)>, StoreError> {
        let listed = self.state.list(&space(route)).await?.into_iter();
        Ok(listed.map(|(binding, trouble)| (Some(binding).filter(|it| it != NO_BINDING), trouble)).collect())
    }
}
