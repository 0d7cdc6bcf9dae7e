//! Which dead letters or archived messages a request is about.

use std::ops::Range;

use pontoon_core::expr::instant;
use pontoon_core::port::dead_letters::Failure;
use pontoon_core::{Period, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Action, Error};
use crate::archive::{Outcome, Sought};
use crate::troubles::NO_BINDING;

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
    pub(super) fn stray_part(&self, action: Action) -> Option<&'static str> {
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
