//! What an operator may ask of the dead-letter queue and the archive.

use std::ops::Range;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pontoon_core::expr::instant;
use pontoon_core::port::dead_letters::{EntryId, Failure};
use pontoon_core::port::store::encode;
use pontoon_core::{Period, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::held::HeldKeys;
use super::{Error, find, tail};
use crate::archive::{Outcome, Sought};
use crate::troubles::NO_BINDING;

/// Every key is optional. The empty request `{}` asks for a summary, and changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Request {
    pub action: Action,
    pub filter: Filter,
    /// The most entries to act on. By default that is 100 for `list`, 20 for `find`, 1,000 for `tail`, and else all.
    pub limit: Option<usize>,
    /// Messages a second.
    pub rate: Option<f64>,
    /// Count what matches, and change nothing.
    pub dry_run: bool,
    /// From the reply to the same request, to go on where that stopped.
    pub cursor: Option<String>,
    pub confirm: bool,
    /// Replaces the body of the one entry in `filter.ids`.
    pub body: Option<String>,
    pub to_binding: Option<String>,
    /// Begins a replay afresh, though the same one has not ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restart: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    #[default]
    Summary,
    List,
    Redrive,
    Purge,
    Find,
    Replay,
    Tail,
}

impl Action {
    pub(super) fn reads_archive(self) -> bool {
        matches!(self, Self::Find | Self::Replay | Self::Tail)
    }
}

/// An entry must pass every part that is given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Filter {
    pub ids: Option<Vec<String>>,
    pub route: Option<String>,
    /// `-` selects those that failed before a binding was chosen.
    pub binding: Option<String>,
    pub reason: Option<String>,
    /// RFC 3339, a date, or an age such as `2h`. It is when a dead letter failed, or when an archived message was sent.
    pub since: Option<String>,
    pub before: Option<String>,
    /// The rest are for the archive. They are left out when absent, since an earlier release would refuse them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    /// `NAME=VALUE`, for one of the route's `archive.keys`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// As a route file has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub condition: Option<serde_json::Value>,
    /// What ingress did with the message when it arrived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcomes: Option<Vec<Outcome>>,
}

impl Filter {
    pub(super) fn sought(&self) -> Result<Option<Sought>, Error> {
        let flaw = |rule: &str| Error::Invalid(rule.into());
        match (&self.message_id, &self.key) {
            (Some(_), Some(_)) => Err(flaw("give `filter.message_id` or `filter.key`, and not both")),
            (Some(id), None) => Ok(Some(Sought::id(id))),
            (None, Some(key)) => Sought::key(key).map(Some).ok_or_else(|| flaw("write a key as `NAME=VALUE`")),
            (None, None) => Ok(None),
        }
    }

    /// The first part that is given and that `action` does not take. To pass it over would select more than was meant.
    fn stray_part(&self, action: Action) -> Option<&'static str> {
        let (of_dead_letters, is_replay) = (!action.reads_archive(), action == Action::Replay);
        let is_search = is_replay || action == Action::Find;
        let parts = [
            ("ids", self.ids.is_some(), of_dead_letters),
            ("binding", self.binding.is_some(), of_dead_letters),
            ("reason", self.reason.is_some(), of_dead_letters),
            ("since", self.since.is_some(), action != Action::Tail),
            ("before", self.before.is_some(), action != Action::Tail),
            ("message_id", self.message_id.is_some(), is_search),
            ("key", self.key.is_some(), is_search),
            ("condition", self.condition.is_some(), is_replay),
            ("outcomes", self.outcomes.is_some(), is_replay),
        ];
        parts.into_iter().find(|(_, is_given, is_taken)| *is_given && !is_taken).map(|(name, ..)| name)
    }
}

impl Request {
    /// Reads a request as a person typed it. `null` stands for absent, also for the whole request.
    pub fn from_json(mut json: serde_json::Value) -> Result<Self, Error> {
        if let Some(keys) = json.as_object_mut() {
            keys.retain(|_, value| !value.is_null());
        }
        if json.is_array() {
            return Err(Error::Invalid("the request must be a JSON object".into()));
        }
        let request: Option<Self> = serde_json::from_value(json).map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(request.unwrap_or_default())
    }

    /// The one binding that an entry goes to, unless the route is to choose.
    pub(super) fn binding_for<'a>(&'a self, failure: &'a Failure) -> Option<&'a str> {
        self.to_binding.as_deref().or(failure.binding.as_deref().filter(|_| failure.pinned))
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let one_entry = self.filter.ids.as_ref().is_some_and(|ids| ids.len() == 1);
        let unfiltered_purge = self.action == Action::Purge && self.filter == Filter::default();
        if let Some(part) = self.filter.stray_part(self.action) {
            return Err(Error::Invalid(format!("the action {} does not take `filter.{part}`", encode(&self.action))));
        }
        let (is_search, is_replay) = (self.filter.sought()?.is_some(), self.action == Action::Replay);
        let is_over = |action, most| self.action == action && self.limit > Some(most);
        let rules = [
            (self.action == Action::Find && !is_search, "a `find` needs `filter.key` or `filter.message_id`"),
            (is_over(Action::Find, find::MAX_LIMIT), "the `limit` of a `find` is 100 at most"),
            (is_over(Action::Tail, tail::MAX_LIMIT), "the `limit` of a `tail` is 3,000 at most"),
            (is_replay && self.filter.route.is_none(), "a `replay` needs `filter.route`"),
            (
                is_replay && !is_search && self.filter.since.is_none(),
                "a `replay` needs `filter.since`, `filter.key` or `filter.message_id`",
            ),
            (self.restart && !is_replay, r#"`restart` needs `"action": "replay"`"#),
            (self.limit == Some(0), "`limit` must be at least 1"),
            (
                self.rate.is_some_and(|rate| !(0.01..=1e9).contains(&rate)),
                "`rate` must be 0.01 messages a second or more",
            ),
            (self.body.is_some() && !one_entry, "`body` needs `filter.ids` with exactly one id"),
            (
                self.action != Action::Redrive && (self.body.is_some() || (self.to_binding.is_some() && !is_replay)),
                r#"`body` and `to_binding` need `"action": "redrive"`"#,
            ),
            (unfiltered_purge && !self.confirm && !self.dry_run, r#"a purge with no filter needs `"confirm": true`"#),
        ];
        rules.into_iter().find(|(broken, _)| *broken).map_or(Ok(()), |(_, rule)| Err(Error::Invalid(rule.into())))
    }
}

/// A [`Filter`] whose ages have become instants.
pub(super) struct Matcher<'a> {
    pub filter: &'a Filter,
    since: Option<Timestamp>,
    before: Option<Timestamp>,
}

impl<'a> Matcher<'a> {
    pub fn new(filter: &'a Filter, now: Timestamp) -> Result<Self, Error> {
        let read = |key: &str, text: &Option<String>| {
            let Some(text) = text else { return Ok(None) };
            let written =
                instant(text).map(|nanos| Timestamp::from_millis((nanos / 1_000_000).try_into().unwrap_or(0)));
            let parsed = written.map_or_else(|| text.parse().map(|Period(age)| now - age), Ok);
            let rule =
                |_| format!("`filter.{key}` is {text:?}; write a time like 2026-01-31T09:00:00Z or an age like 2h");
            parsed.map(Some).map_err(rule).map_err(Error::Invalid)
        };
        Ok(Self { filter, since: read("since", &filter.since)?, before: read("before", &filter.before)? })
    }

    pub fn times(&self) -> Range<Timestamp> {
        self.since.unwrap_or_default()..self.before.unwrap_or(Timestamp::NEVER)
    }

    pub fn matches(&self, failure: &Failure) -> bool {
        self.filter.binding.as_ref().is_none_or(|binding| failure.binding.as_deref().unwrap_or(NO_BINDING) == binding)
            && self.filter.reason.as_ref().is_none_or(|reason| failure.reason.as_str() == reason)
            && self.times().contains(&failure.failed_at)
    }
}

/// Where a request stopped. Opaque to the caller.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Cursor {
    pub route: String,
    pub after: Option<EntryId>,
    /// When the first request was made. An age such as `2h` counts back from here, so it means the same instant in
    /// every request that follows.
    pub started: Timestamp,
    /// The keys of `route` that are held so far.
    pub held_keys: HeldKeys,
}

impl Cursor {
    pub fn read(text: Option<&str>, now: Timestamp) -> Result<Self, Error> {
        text.map_or_else(|| Ok(Self { started: now, ..Self::default() }), read_cursor)
    }
}

pub(super) fn read_cursor<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let cursor = BASE64_URL_SAFE_NO_PAD.decode(text).ok().and_then(|json| serde_json::from_slice(&json).ok());
    cursor.ok_or_else(|| Error::Invalid("`cursor` is not one that an earlier reply gave".into()))
}

pub(super) fn write_cursor(cursor: &impl Serialize) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(encode(cursor))
}
