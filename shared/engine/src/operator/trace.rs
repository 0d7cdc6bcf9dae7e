//! Where one message is now. A direct delivery leaves no trace by design, since that would cost a
//! write for every message.

use pontoon_core::Timestamp;
use pontoon_core::part::split_id;
use pontoon_core::port::outbox::{MAX_PAGE, OutboxStore, Position, Progress, Record};
use pontoon_core::port::store::Stored;
use serde::Serialize;

use super::Error;
use crate::Bridge;
use crate::attempts::{Attempts, attempts_key};
use crate::config::Active;
use crate::endings::{Ending, Place};
use crate::layout::{Layout, Role, message_tag};
use crate::pipeline::progress::{self, Branches};
use crate::send::delivery_id;

const DEAD_LETTERS_PER_PAGE: usize = 1000;
/// A tombstone's id includes the redrive count, which is not known here. So the counts below this are all tried.
const REDRIVES_SEARCHED: u32 = 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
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
    fn new(place: Place, route: &str, binding: Option<&str>) -> Self {
        let (route, binding) = (route.to_owned(), binding.map(String::from));
        Self { place, route, binding, location: None, at: None, attempts: 0, error: None, part: None }
    }

    fn of_part(self, suffix: &str) -> Self {
        Self { part: Some(suffix.to_owned()).filter(|suffix| !suffix.is_empty()), ..self }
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
        let mut sightings = in_dead_letters(&active, message_id).await?;
        let layouts: Vec<&Layout> = active.head.history.layouts().collect();
        for layout in layouts {
            let outbox = active.outbox(layout)?;
            for index in 0..layout.partitions {
                sightings.extend(in_partition(&*outbox, layout, layout.partition(index), message_id).await?);
            }
            let left = Sighting::new(Place::LeftOutbox, &layout.route, Some(&layout.binding));
            if layout.role == Role::Queue
                && !sightings.contains(&left)
                && has_left(&*outbox, layout, message_id).await?
            {
                sightings.push(left);
            }
        }
        for Ending { place, route, binding, entry, at, attempts, error, part } in self.endings(message_id).await? {
            // A purge that lost its race, or was killed, has left a note and removed nothing.
            if entry.is_none() || sightings.iter().all(|seen| seen.location != entry) {
                let seen = Sighting::new(place, &route, binding.as_deref()).of_part(&part);
                sightings.push(Sighting { location: entry, at: Some(at.to_string()), attempts, error, ..seen });
            }
        }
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

async fn in_dead_letters(active: &Active, message_id: &str) -> Result<Vec<Sighting>, Error> {
    let store = &active.config.stores.dead_letters;
    let mut sightings = Vec::new();
    for route in store.routes().await? {
        let mut after = None;
        loop {
            let page = store.list(&route, after.as_ref(), DEAD_LETTERS_PER_PAGE).await?;
            let failures = page.entries.into_iter().map(|entry| entry.failure);
            sightings.extend(failures.filter(|failure| split_id(&failure.message_id).0 == message_id).map(|failure| {
                Sighting {
                    location: Some(failure.id.0),
                    at: Some(failure.failed_at.to_string()),
                    attempts: failure.attempts,
                    error: Some(format!("{}: {}", failure.reason, failure.error)),
                    ..Sighting::new(Place::DeadLetter, &route, failure.binding.as_deref())
                        .of_part(split_id(&failure.message_id).1)
                }
            }));
            after = page.next;
            if after.is_none() {
                break;
            }
        }
    }
    Ok(sightings)
}

async fn in_partition(
    outbox: &dyn OutboxStore,
    layout: &Layout,
    partition: String,
    message_id: &str,
) -> Result<Vec<Sighting>, Error> {
    let place = if layout.role == Role::Values { Place::LastValue } else { Place::Outbox };
    let (tag, mut after, mut sightings) = (message_tag(message_id), None, Vec::new());
    loop {
        let page = outbox.read(&partition, after.as_ref(), MAX_PAGE).await?;
        after = page.next().cloned();
        let found =
            page.records.into_iter().filter(|record| record.rank.as_ref().unwrap_or(&record.position.0).contains(&tag));
        sightings.extend(found.map(|record| Sighting {
            location: Some(partition.clone()),
            at: Some(record.created_at.to_string()),
            attempts: record.progress.attempts,
            error: record.progress.last_error,
            ..Sighting::new(place, &layout.route, Some(&layout.binding)).of_part(match &record.payload {
                Stored::Inline(payload) => split_id(&payload.message.envelope.id).1,
                Stored::Swapped { .. } => "",
            })
        }));
        if after.is_none() {
            return Ok(sightings);
        }
    }
}

async fn has_left(outbox: &dyn OutboxStore, layout: &Layout, message_id: &str) -> Result<bool, Error> {
    let probe = |redrives| Record {
        position: Position::new("probe", &format!("{redrives}")),
        id: delivery_id(message_id, &layout.route, &layout.binding, "", redrives),
        rank: None,
        revision: 0,
        created_at: Timestamp::default(),
        progress: Progress::default(),
        payload: Stored::Swapped { bytes: 0, location: String::new() },
    };
    let probes: Vec<Record> = (0..REDRIVES_SEARCHED).map(probe).collect();
    Ok(outbox.finished(&probes.iter().collect::<Vec<_>>()).await?.contains(&true))
}
