//! Where one message is now. Unless its route has an archive, a delivery at the first try leaves no trace, since that
//! would cost a write for every message.

use std::time::Duration;

use pontoon_core::part::split_id;
use pontoon_core::port::outbox::{OutboxStore, Position, Progress, Record};
use pontoon_core::port::store::Stored;
use pontoon_core::{Envelope, Timestamp};
use serde::{Deserialize, Serialize};

use super::Error;
use super::waiting::Quarry;
use crate::Bridge;
use crate::archive::{Event, Outcome, Sought};
use crate::attempts::{Attempts, attempts_key};
use crate::endings::{Ending, Place};
use crate::layout::{Layout, Role};
use crate::pipeline::progress::{self, Branches};
use crate::send::delivery_id;

const PATIENCE: Duration = Duration::from_secs(60);
/// A tombstone's id includes the redrive count, which is not known here. So the counts below this are all tried.
const REDRIVES_SEARCHED: u32 = 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sighting {
    pub place: Place,
    pub route: String,
    pub binding: Option<String>,
    /// The dead letter's id, or the outbox partition.
    pub location: Option<String>,
    /// When it got there or last failed, in RFC 3339.
    pub at: Option<String>,
    pub attempts: u32,
    pub error: Option<String>,
    /// Which of the message's parts this is about, as in `#2of5`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
}

impl Sighting {
    pub(super) fn new(place: Place, route: &str, binding: Option<&str>) -> Self {
        let (route, binding) = (route.to_owned(), binding.map(String::from));
        Self { place, route, binding, location: None, at: None, attempts: 0, error: None, part: None }
    }

    pub(super) fn of_part(self, suffix: &str) -> Self {
        Self { part: Some(suffix.to_owned()).filter(|suffix| !suffix.is_empty()), ..self }
    }

    /// Nothing unless `event` says how the message left the bridge, or went into the outbox.
    fn of_event(route: &str, event: Event) -> Option<Self> {
        let Event { at, outcome, binding, part, attempts, error, entry, .. } = event;
        let place = match outcome {
            Outcome::Delivered => Place::Delivered,
            Outcome::Stored => Place::Stored,
            Outcome::Filtered | Outcome::Duplicate | Outcome::Dropped => Place::Discarded,
            Outcome::Purged => Place::Purged,
            _ => return None,
        };
        let error = error.or((place == Place::Discarded).then(|| outcome.to_string()));
        Some(Self {
            place,
            route: route.into(),
            binding,
            location: entry,
            at: Some(at.to_string()),
            attempts,
            error,
            part,
        })
    }

    /// Whether this sighting shows that the message has left its source since it failed there. A record in the outbox
    /// does not show that, since a fan-out can be stored for some bindings and still be held for the rest.
    fn supersedes(&self, failed_at: Timestamp) -> bool {
        let at = self.at.as_ref().and_then(|at| at.parse::<Timestamp>().ok());
        !matches!(self.place, Place::Outbox | Place::LastValue) && at >= Some(failed_at)
    }
}

impl Bridge {
    /// Reads through the outbox and the dead letters, so it costs what they hold. A part's id stands for its whole message.
    pub async fn trace(&self, message_id: &str) -> Result<Vec<Sighting>, Error> {
        let (active, message_id) = (self.newest_config().await?, split_id(message_id).0);
        let (sought, budget) = (Sought::id(message_id), self.budget(self.clock.now() + PATIENCE));
        let stories = self
            .search_archive(&active, None, &sought, Timestamp::default()..Timestamp::NEVER, 1, &budget)
            .await?
            .stories;
        let mut quarry = Quarry::new(self, &active, &sought, None, &stories, 0);
        quarry.search().await?;
        let mut sightings = Vec::from_iter(quarry.found.into_iter().map(|waiting| waiting.sighting));

        // The archive's account of a route is whole, so that route's notes and tombstones would only repeat it.
        let archived = Vec::from_iter(stories.keys().map(|(route, _)| route.clone()));
        for layout in Vec::from_iter(active.head.history.layouts().filter(|layout| !archived.contains(&layout.route))) {
            let left = Sighting::new(Place::LeftOutbox, &layout.route, Some(&layout.binding));
            if layout.role == Role::Queue
                && !sightings.contains(&left)
                && has_left(&*active.outbox(layout)?, layout, message_id).await?
            {
                sightings.push(left);
            }
        }
        let mut past = Vec::new();
        for ((route, _), story) in stories {
            past.extend(story.events.into_iter().filter_map(|event| Sighting::of_event(&route, event)));
        }
        for Ending { place, route, binding, entry, at, attempts, error, part } in self.endings(message_id).await? {
            if place == Place::Redriven || !archived.contains(&route) {
                let seen = Sighting::new(place, &route, binding.as_deref()).of_part(&part);
                past.push(Sighting { location: entry, at: Some(at.to_string()), attempts, error, ..seen });
            }
        }
        // A purge that lost its race, or was killed, has left a note and removed nothing.
        past.retain(|it| it.location.is_none() || sightings.iter().all(|seen| seen.location != it.location));
        past.sort_by(|one, other| one.at.cmp(&other.at));
        sightings.extend(past);
        if let Some(Attempts { route, failures, last_at, last_error, binding }) =
            self.state.get(&attempts_key(message_id)).await?.value
            && !sightings.iter().any(|seen| seen.supersedes(last_at))
        {
            let (at, attempts, error) = (Some(last_at.to_string()), failures.attempts, Some(last_error));
            let failed = Sighting::new(Place::FailedAtSource, &route, binding.as_deref());
            sightings.push(Sighting { at, attempts, error, ..failed });
        }
        for (_, Branches { route, at, error, attempts, .. }) in self.state.list(&progress::space(message_id)).await? {
            let is_whole = |seen: &&Sighting| seen.part.is_none() && seen.binding.is_none();
            if error.is_some() && !sightings.iter().filter(is_whole).any(|seen| seen.supersedes(at)) {
                let held = Sighting::new(Place::FailedAtSource, &route, None);
                sightings.push(Sighting { at: Some(at.to_string()), attempts, error, ..held });
            }
        }
        Ok(sightings)
    }
}

async fn has_left(outbox: &dyn OutboxStore, layout: &Layout, message_id: &str) -> Result<bool, Error> {
    let probe = |redrives| Record {
        position: Position::new("probe", &format!("{redrives}")),
        id: delivery_id(
            &Envelope::new(message_id, "", Timestamp::default()),
            &layout.route,
            &layout.binding,
            "",
            redrives,
        ),
        rank: None,
        revision: 0,
        created_at: Timestamp::default(),
        progress: Progress::default(),
        payload: Stored::Swapped { bytes: 0, location: String::new() },
    };
    let probes: Vec<Record> = (0..REDRIVES_SEARCHED).map(probe).collect();
    Ok(outbox.finished(&probes.iter().collect::<Vec<_>>()).await?.contains(&true))
}
