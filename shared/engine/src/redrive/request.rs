//! What an operator may ask of the dead-letter queue.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pontoon_core::port::dead_letters::{EntryId, Failure};
use pontoon_core::port::store::encode;
use pontoon_core::{Period, Timestamp};
use serde::{Deserialize, Serialize};

use super::Error;
use super::held::HeldKeys;

/// Every key is optional. The empty request `{}` asks for a summary, and changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Request {
    pub action: Action,
    pub filter: Filter,
    /// The most entries to act on. Only `list` has a default, of 100.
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
}

/// An entry must pass every part that is given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Filter {
    pub ids: Option<Vec<String>>,
    pub route: Option<String>,
    pub binding: Option<String>,
    pub reason: Option<String>,
    /// RFC 3339, or an age such as `2h`.
    pub since: Option<String>,
    pub before: Option<String>,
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
        let rules = [
            (self.limit == Some(0), "`limit` must be at least 1"),
            (
                self.rate.is_some_and(|rate| !(0.01..=1e9).contains(&rate)),
                "`rate` must be 0.01 messages a second or more",
            ),
            (self.body.is_some() && !one_entry, "`body` needs `filter.ids` with exactly one id"),
            (
                self.action != Action::Redrive && (self.body.is_some() || self.to_binding.is_some()),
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
        let instant = |key: &str, text: &Option<String>| {
            let Some(text) = text else { return Ok(None) };
            let parsed = text.parse().or_else(|_| text.parse().map(|Period(age)| now - age));
            let rule =
                |_| format!("`filter.{key}` is {text:?}; write a time like 2026-01-31T09:00:00Z or an age like 2h");
            parsed.map(Some).map_err(rule).map_err(Error::Invalid)
        };
        Ok(Self { filter, since: instant("since", &filter.since)?, before: instant("before", &filter.before)? })
    }

    pub fn matches(&self, failure: &Failure) -> bool {
        self.filter.binding.as_ref().is_none_or(|binding| failure.binding.as_ref() == Some(binding))
            && self.filter.reason.as_ref().is_none_or(|reason| failure.reason.as_str() == reason)
            && self.since.is_none_or(|since| failure.failed_at >= since)
            && self.before.is_none_or(|before| failure.failed_at < before)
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
        let Some(text) = text else { return Ok(Self { started: now, ..Self::default() }) };
        let cursor = BASE64_URL_SAFE_NO_PAD.decode(text).ok().and_then(|json| serde_json::from_slice(&json).ok());
        cursor.ok_or_else(|| Error::Invalid("`cursor` is not one that an earlier reply gave".into()))
    }

    pub fn write(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(encode(self))
    }
}
