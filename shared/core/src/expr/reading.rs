//! The rule that a message is never discarded because it could not be read.
//!
//! A *reader* is anything that takes a field from a message, such as a condition or a template. To a reader, a field
//! that cannot be read looks like one that is missing. That keeps readers simple, users' own among them. The difference
//! is noted in the message's `Reading`, and the chain acts on it after each step:
//!
//! | Noted | When | What the chain does |
//! |---|---|---|
//! | Damage | The body begins with `{` and is not JSON | Stops the message before its next step |
//! | An overrun | The [`Budget`] is spent | The same |
//! | A doubt | The body is other text, or a condition cannot be decided | Goes on, but bars filtering out and dropping |
//! | A guess | A default stood in for a field while there was a doubt | Goes on, but bars a duplicate or a last value |
//!
//! For example, a filter keeps messages whose `$.total` is over 100, and a body is plain text. The field looks missing,
//! so the filter turns the message down. But a doubt was noted, so the message becomes a dead letter.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::budget::{Budget, TooCostly};
use super::condition::Tested;
use super::damage::not_json;
use super::index::Index;
use super::json::{parse_body, without_bom};
use super::regex::Caches;
use crate::fault::{Class, Fault, Reason};
use crate::time::Timestamp;

/// A field that could not be read is never the cause of these, so a policy may still drop the message.
const NOT_ABOUT_FIELDS: [Reason; 3] = [Reason::REJECTED, Reason::TOO_LARGE, Reason::EXPIRED];

/// The policy key `on_unreadable`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnUnreadable {
    #[default]
    Dlq,
    /// What cannot be read counts as missing. The budget still applies.
    Ignore,
}

/// What a [`Reading`] has noted that does not stop a message, in a form that can be stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    reason: Reason,
    detail: String,
    has_guessed: bool,
}

/// Is told of each condition that is tested. It sees the message's values, so it must not log them.
pub type Observer = Arc<dyn Fn(&Tested<'_>) + Send + Sync>;

/// What the readers of one message have spent and found, on one pass through a route. Clones share it.
#[derive(Clone, Default)]
pub struct Reading(Arc<Shared>);

#[derive(Default)]
struct Shared {
    on_unreadable: OnUnreadable,
    observer: Option<Observer>,
    now: Option<Timestamp>,
    budget: Budget,
    notes: Mutex<Notes>,
    /// This and `regex_caches` are the *scratch*. It is kept for one step of the chain only, so a message that waits
    /// holds none.
    index: Mutex<Option<Arc<Index>>>,
    regex_caches: Mutex<Caches>,
}

// Users may pass an `Envelope`, which holds this, to `catch_unwind`. All that a panic can leave
// behind is a note, spent budget, or scratch that the step's end frees.
impl RefUnwindSafe for Shared {}

/// Only the first fault of each kind is kept.
#[derive(Clone, Default)]
struct Notes {
    damage: Option<Fault>,
    doubt: Option<Fault>,
    has_guessed: bool,
}

impl Reading {
    pub fn new(on_unreadable: OnUnreadable, observer: Option<Observer>) -> Self {
        Self(Arc::new(Shared { on_unreadable, observer, ..Shared::default() }))
    }

    /// Like [`Self::new`], with the time that jq's `now` gives for this message.
    pub fn at(now: Timestamp, on_unreadable: OnUnreadable, observer: Option<Observer>) -> Self {
        Self(Arc::new(Shared { on_unreadable, observer, now: Some(now), ..Shared::default() }))
    }

    /// A reading for one of several ways that the message goes on. It starts with these notes and a budget of its own,
    /// so that what one way cannot read does not stop the others.
    #[must_use]
    pub fn fork(&self) -> Self {
        let Shared { on_unreadable, observer, now, notes, .. } = &*self.0;
        let (observer, notes) = (observer.clone(), Mutex::new(notes.lock().clone()));
        Self(Arc::new(Shared { on_unreadable: *on_unreadable, observer, now: *now, notes, ..Shared::default() }))
    }

    /// For the parts of this message to [inherit](Self::inherit).
    pub(crate) fn doubt_to_pass_on(&self) -> Option<Doubt> {
        let Notes { doubt, has_guessed, .. } = self.0.notes.lock().clone();
        doubt.map(|Fault { reason, detail, .. }| Doubt { reason, detail: detail.into(), has_guessed })
    }

    pub fn inherit(&self, doubt: &Doubt) {
        self.note_doubt(|| self.unread(Fault::poison(doubt.reason.clone(), &doubt.detail)));
        self.0.notes.lock().has_guessed = doubt.has_guessed;
    }

    pub(super) fn now(&self) -> Option<Timestamp> {
        self.0.now
    }

    pub fn budget(&self) -> &Budget {
        &self.0.budget
    }

    /// The index of `body`, or nothing if it is not JSON. The readers of one step share it.
    pub fn index(&self, body: &Bytes) -> Result<Option<Arc<Index>>, TooCostly> {
        let mut kept = self.0.index.lock();
        kept.take_if(|index| !index.is_of(body));
        if kept.is_none() {
            self.budget().allow_for(body);
            self.budget().scan(body.len())?;
            let Ok(json) = parse_body(body) else { return Ok(None) };
            *kept = Some(Arc::new(Index::new(body, json, self.budget())?));
        }
        Ok(kept.clone())
    }

    /// Notes that a field was wanted from `body`, which is not JSON.
    pub fn note_not_json(&self, body: &[u8]) {
        let fault = || not_json(body);
        if without_bom(body).trim_ascii_start().starts_with(b"{") {
            self.note(|notes| &mut notes.damage, fault);
        } else {
            self.note_doubt(fault);
        }
    }

    /// Notes a doubt. If the message would be filtered out, it fails with this fault instead.
    pub(super) fn note_doubt(&self, fault: impl FnOnce() -> Fault) {
        self.note(|notes| &mut notes.doubt, fault);
    }

    fn note(&self, kind: fn(&mut Notes) -> &mut Option<Fault>, fault: impl FnOnce() -> Fault) {
        if !self.ignores_unreadable() {
            kind(&mut self.0.notes.lock()).get_or_insert_with(fault);
        }
    }

    pub fn doubt(&self) -> Option<Fault> {
        self.0.notes.lock().doubt.clone()
    }

    /// Notes that a default stands in for a field of the body, which may only have been unreadable.
    pub fn note_default(&self) {
        let mut notes = self.0.notes.lock();
        notes.has_guessed = notes.doubt.is_some();
    }

    /// Fails if a default has stood in for a field that may have been unreadable. Call it before a key makes the
    /// message a duplicate or a last value, since every unreadable message would share the default as its key.
    pub fn check_no_guess(&self) -> Result<(), Fault> {
        let notes = self.0.notes.lock();
        notes.doubt.clone().filter(|_| notes.has_guessed).map_or(Ok(()), Err)
    }

    /// Frees what the readers so far have shared. Call it before the message waits for anything.
    pub fn free_scratch(&self) {
        self.0.index.lock().take();
        self.regex_caches().clear();
    }

    /// Frees the step's scratch, and fails if the message must go no further.
    pub fn end_step(&self) -> Result<(), Fault> {
        self.free_scratch();
        self.0.notes.lock().damage.clone().map_or(Ok(()), Err)?;
        Ok(self.budget().check()?)
    }

    /// The fault to report when a step has stopped the message with `fault`. A step that says that a field is missing,
    /// or that the message is unwanted, may only have been unable to read it. The fault then becomes, or mentions, what
    /// was noted.
    pub fn true_cause(&self, fault: Fault) -> Fault {
        let instead =
            |Fault { class, reason, detail, in_doubt, .. }| Fault { class, reason, detail, in_doubt, ..fault.clone() };
        match (fault.class, self.end_step(), self.doubt()) {
            (Class::Retryable | Class::Deferred, ..) => fault,
            (_, Err(cause), _) | (Class::Filtered, _, Some(cause)) => instead(cause),
            (_, _, Some(doubt)) if !fault.is_unread() && !NOT_ABOUT_FIELDS.contains(&fault.reason) => {
                self.unread(fault.and(&doubt.detail))
            }
            _ => fault,
        }
    }

    /// Marks `fault` as caused by a message that could not be read, so that no policy drops the message.
    /// With `on_unreadable: ignore` it marks nothing.
    pub fn unread(&self, fault: Fault) -> Fault {
        Fault { in_doubt: !self.ignores_unreadable(), ..fault }
    }

    pub(super) fn ignores_unreadable(&self) -> bool {
        self.0.on_unreadable == OnUnreadable::Ignore
    }

    pub(super) fn observer(&self) -> Option<&Observer> {
        self.0.observer.as_ref()
    }

    pub(super) fn regex_caches(&self) -> MutexGuard<'_, Caches> {
        self.0.regex_caches.lock()
    }
}

impl fmt::Debug for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
