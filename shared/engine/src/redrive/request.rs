//! What an operator may ask of the dead-letter queue and the archive.

use pontoon_core::port::dead_letters::Failure;
use pontoon_core::port::store::encode;
use serde::{Deserialize, Serialize};

use super::{Error, Filter, find, tail};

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
        let is_search = self.filter.sought()?.is_some();
        let (is_redrive, is_replay) = (self.action == Action::Redrive, self.action == Action::Replay);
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
                "`rate` must be from 0.01 to a billion messages a second",
            ),
            (self.body.is_some() && !one_entry, "`body` needs `filter.ids` with exactly one id"),
            (self.body.is_some() && !is_redrive, r#"`body` needs `"action": "redrive"`"#),
            (
                self.to_binding.is_some() && !is_redrive && !is_replay,
                "only a `redrive` or a `replay` takes `to_binding`",
            ),
            (unfiltered_purge && !self.confirm && !self.dry_run, r#"a purge with no filter needs `"confirm": true`"#),
        ];
        rules.into_iter().find(|(broken, _)| *broken).map_or(Ok(()), |(_, rule)| Err(Error::Invalid(rule.into())))
    }
}
