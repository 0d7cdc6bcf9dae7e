//! The action `find`: a message by its id or by a key, with what became of it and where it still waits.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::port::store::encode;
use pontoon_core::text::unknown;
use serde::{Deserialize, Serialize};

use super::filter::Matcher;
use super::{Error, MAX_REPLY_BYTES, Serving, Shown};
use crate::archive::{Event, Outcome, Sought, Story};
use crate::operator::waiting::{Quarry, Waiting};
use crate::operator::{Place, Sighting};

const DEFAULT_LIMIT: usize = 20;
pub(super) const MAX_LIMIT: usize = 100;
/// A split can have 10,000 parts.
const MAX_WAITING: usize = 2000;
/// How long the outbox and the DLQ are read once the archive has answered. They have no index, so that costs what they
/// hold.
const CONFIRMING: Duration = Duration::from_secs(2);

/// The reply to `find`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Findings {
    /// The last to be sent comes first.
    pub messages: Vec<Found>,
    /// All that had happened by this time is in the answer. Null if there is no archive, or it was never gathered.
    pub complete_to: Option<String>,
    /// Whether there may be more messages, or more events.
    pub truncated: bool,
    /// Whether all of the outbox and the DLQ were read, so that `waiting` lacks nothing.
    pub searched_waiting: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

/// One message on one route.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Found {
    pub route: String,
    pub message_id: String,
    /// The ARN of the queue that it was sent to.
    pub source: Option<String>,
    /// As it arrived. Null if only its events are kept.
    pub message: Option<Shown>,
    pub keys: BTreeMap<String, Vec<String>>,
    /// Oldest first.
    pub events: Vec<Event>,
    /// Where in the outbox and the DLQ it is now.
    pub waiting: Vec<Sighting>,
}

impl Serving<'_> {
    pub(super) async fn find(&self, matcher: &Matcher<'_>) -> Result<Findings, Error> {
        let Self { bridge, active, request, budget } = *self;
        let (sought, route) =
            (request.filter.sought()?.expect("the request was checked"), request.filter.route.as_deref());
        let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
        let told = bridge.search_archive(active, route, &sought, matcher.times(), limit, &budget).await?;

        let until = if told.stories.is_empty() { budget.send_by } else { bridge.clock.now() + CONFIRMING };
        let mut quarry = Quarry::new(bridge, active, &sought, route, &told.stories, limit);
        let searched = bridge.clock.until(until.min(budget.send_by), quarry.search()).await.transpose()?;
        let (mut found, truncated) = (BTreeMap::new(), told.is_partial || quarry.is_partial);
        let waiting = quarry.found;
        found.extend(told.stories.into_iter().map(|(name, story)| (name, (story, Vec::new()))));
        for Waiting { message_id, sighting, story } in waiting {
            let (known, places) = found.entry((sighting.route.clone(), message_id)).or_default();
            if known.message.is_none() {
                (known.message, known.keys) = (story.message, story.keys);
            }
            places.push(sighting);
        }

        let sent_at = |story: &Story| story.message.as_ref().map(|message| message.envelope.sent_at);
        let mut found = Vec::from_iter(found);
        found.retain(|(_, (story, _))| sent_at(story).is_none_or(|at| matcher.times().contains(&at)));
        found.sort_by_key(|(_, (story, _))| std::cmp::Reverse(sent_at(story)));
        let complete_to = told.complete_to.as_ref().map(Timestamp::to_string);
        let mut findings =
            Findings { complete_to, truncated, searched_waiting: searched.is_some(), ..Findings::default() };
        findings.fill(found.into_iter().map(|(name, (story, waiting))| Found::new(name, story, waiting)), limit);
        if findings.messages.is_empty() {
            findings.hints = self.search_hints(&sought);
        }
        Ok(findings)
    }

    /// Why a search may have found nothing.
    pub(super) fn search_hints(&self, sought: &Sought) -> Vec<String> {
        let (config, wanted) = (&self.active.config, self.request.filter.route.as_deref());
        let routes = || config.routes.iter().map(|route| route.id.as_str());
        let chosen = routes().filter(|id| wanted.is_none_or(|wanted| wanted == *id));
        let archived = Vec::from_iter(chosen.filter_map(|id| self.active.archiving(id)));
        let names = || archived.iter().flat_map(|it| it.keys.keys()).map(String::as_str);
        let hint = match (wanted, sought) {
            (Some(route), _) if !routes().any(|id| id == route) => unknown("route", route, routes()),
            _ if archived.is_empty() => "with no `archive` on its route, a message is found only by its id, and only \
                                         while it is in the outbox or the DLQ"
                .into(),
            (_, Sought::Key { name, .. }) if !names().any(|known| known == name) => unknown("key", name, names()),
            _ => return Vec::new(),
        };
        vec![hint]
    }
}

impl Findings {
    /// Takes as many as `limit` and the size of a reply allow.
    fn fill(&mut self, all: impl Iterator<Item = Found>, limit: usize) {
        let mut bytes = 0;
        for mut found in all {
            self.truncated |= found.waiting.len() > MAX_WAITING;
            found.waiting.truncate(MAX_WAITING);
            bytes += encode(&found).len();
            if self.messages.len() == limit || (bytes > MAX_REPLY_BYTES && !self.messages.is_empty()) {
                self.truncated = true;
                return;
            }
            self.messages.push(found);
        }
    }
}

impl Found {
    fn new((route, message_id): (String, String), story: Story, waiting: Vec<Sighting>) -> Self {
        let Story { message, keys, mut events } = story;
        // A purge is noted first. So one that was killed, or lost its race, has left an event and removed nothing.
        let is_there = |entry| waiting.iter().any(|seen| seen.place == Place::DeadLetter && seen.location == entry);
        events.retain(|event| event.outcome != Outcome::Purged || !is_there(event.entry.clone()));
        let (source, message) = message.map(|message| (message.source, Shown::from(&message.envelope))).unzip();
        Self { route, message_id, source, message, keys, events, waiting }
    }
}
