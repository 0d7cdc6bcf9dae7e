//! Finding messages that wait in the DLQ or the outbox. Neither has an index of ids or keys, so this reads through them.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use pontoon_core::Message;
use pontoon_core::part::split_id;
use pontoon_core::port::dead_letters::{DeadLetter, EntryId};
use pontoon_core::port::outbox::{MAX_PAGE, OutboxStore, Record};
use pontoon_core::port::store::Stored;

use super::history::Stories;
use super::{Error, Place, Sighting};
use crate::Bridge;
use crate::archive::{Sought, Story};
use crate::config::Active;
use crate::layout::{Layout, Role, message_tag};

const MAX_NAMED: usize = 100;
const DEAD_LETTERS_PER_PAGE: usize = 1000;
/// Of the messages that are found here and not in the archive.
const MAX_FOUND_BYTES: usize = 4_000_000;

/// One place where a message, or a part of it, is now.
pub(crate) struct Waiting {
    pub message_id: String,
    pub sighting: Sighting,
    /// The message and its keys, the first time that it is found whole, unless the archive has told of it.
    pub story: Story,
}

/// A search, and what it has found so far. That stays if the search is dropped.
pub(crate) struct Quarry<'a> {
    bridge: &'a Bridge,
    active: &'a Active,
    sought: &'a Sought,
    /// The routes to search, unless that is all of them.
    routes: Option<BTreeSet<&'a str>>,
    /// By tag, the ids that are known to match.
    ids: BTreeMap<String, String>,
    /// Those whose message is in hand.
    told: BTreeSet<String>,
    /// The dead letters that the archive names. They are read first, since a large DLQ may not be read to its end.
    named: BTreeSet<EntryId>,
    room: usize,
    bytes: usize,
    pub found: Vec<Waiting>,
    /// Whether more matched than there was room for.
    pub is_partial: bool,
}

impl<'a> Quarry<'a> {
    /// `stories` are what the archive has of `sought`. Up to `room` more messages are taken.
    pub fn new(
        bridge: &'a Bridge,
        active: &'a Active,
        sought: &'a Sought,
        route: Option<&'a str>,
        stories: &Stories,
        room: usize,
    ) -> Self {
        let mut ids = Vec::from_iter(stories.keys().map(|(_, id)| id));
        let mut routes = route.map(|route| BTreeSet::from([route]));
        match sought {
            Sought::Id(id) => ids.push(id),
            Sought::Key { name, .. } => {
                let has_key = |id: &&str| active.archiving(id).is_some_and(|it| it.keys.contains_key(name));
                routes.get_or_insert_with(|| {
                    active.config.routes.iter().map(|it| it.id.as_str()).filter(has_key).collect()
                });
            }
        }
        let ids = ids.into_iter().map(|id| (message_tag(id), id.clone())).collect();
        let told = stories.iter().filter(|(_, story)| story.message.is_some()).map(|((_, id), _)| id.clone()).collect();
        let entries = stories.values().flat_map(|story| &story.events).filter_map(|event| event.entry.clone());
        let named = entries.map(EntryId).take(MAX_NAMED).collect();
        Self { bridge, active, sought, routes, ids, told, named, room, bytes: 0, found: Vec::new(), is_partial: false }
    }

    pub async fn search(&mut self) -> Result<(), Error> {
        let active = self.active;
        let store = &active.config.stores.dead_letters;
        for letter in try_join_all(self.named.iter().map(|id| store.get(id))).await?.iter().flatten() {
            self.consider_dead_letter(letter).await?;
        }
        for route in store.routes().await? {
            if self.covers(&route) {
                self.search_dead_letters(&route).await?;
            }
        }
        for layout in Vec::from_iter(active.head.history.layouts().filter(|layout| self.covers(&layout.route))) {
            let outbox = active.outbox(layout)?;
            for index in 0..layout.partitions {
                self.search_partition(&*outbox, layout, &layout.partition(index)).await?;
            }
        }
        Ok(())
    }

    fn covers(&self, route: &str) -> bool {
        self.routes.as_ref().is_none_or(|routes| routes.contains(route))
    }

    /// Whether a message must be loaded: to read its keys, or because it matches and is not in hand.
    fn needs_message(&self, known: Option<&String>) -> bool {
        known.map_or(matches!(self.sought, Sought::Key { .. }), |id| self.room > 0 && !self.told.contains(id))
    }

    async fn search_dead_letters(&mut self, route: &str) -> Result<(), Error> {
        let (store, mut after) = (&self.active.config.stores.dead_letters, None);
        loop {
            let page = store.list(route, after.as_ref(), DEAD_LETTERS_PER_PAGE).await?;
            for letter in &page.entries {
                if !self.named.contains(&letter.failure.id) {
                    self.consider_dead_letter(letter).await?;
                }
            }
            after = page.next;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    async fn consider_dead_letter(&mut self, letter @ DeadLetter { failure, .. }: &DeadLetter) -> Result<(), Error> {
        let (store, route) = (&self.active.config.stores.dead_letters, failure.id.route());
        let (id, part) = split_id(&failure.message_id);
        let known = self.ids.get(&message_tag(id)).cloned();
        let message = if self.needs_message(known.as_ref()) { store.load(letter).await? } else { None };
        self.consider(route, known, message.map(|message| *message), || Sighting {
            location: Some(failure.id.0.clone()),
            at: Some(failure.failed_at.to_string()),
            attempts: failure.attempts,
            error: Some(format!("{}: {}", failure.reason, failure.error)),
            ..Sighting::new(Place::DeadLetter, route, failure.binding.as_deref()).of_part(part)
        });
        Ok(())
    }

    async fn search_partition(
        &mut self,
        outbox: &dyn OutboxStore,
        layout: &Layout,
        partition: &str,
    ) -> Result<(), Error> {
        let (place, mut after) = (if layout.role == Role::Values { Place::LastValue } else { Place::Outbox }, None);
        loop {
            let page = outbox.read(partition, after.as_ref(), MAX_PAGE).await?;
            for record @ Record { rank, position, progress, .. } in &page.records {
                let name = rank.as_ref().unwrap_or(&position.0);
                let known = self.ids.iter().find(|(tag, _)| name.contains(*tag)).map(|(_, id)| id.clone());
                let payload =
                    if self.needs_message(known.as_ref()) { outbox.load(partition, record).await? } else { None };
                self.consider(&layout.route, known, payload.map(|payload| payload.message), || Sighting {
                    location: Some(partition.into()),
                    at: Some(record.created_at.to_string()),
                    attempts: progress.attempts,
                    error: progress.last_error.clone(),
                    ..Sighting::new(place, &layout.route, Some(&layout.binding)).of_part(match &record.payload {
                        Stored::Inline(payload) => split_id(&payload.message.envelope.id).1,
                        Stored::Swapped { .. } => "",
                    })
                });
            }
            after = page.next().cloned();
            if after.is_none() {
                return Ok(());
            }
        }
    }

    /// `known` is the message's id, if that is known to match.
    fn consider(
        &mut self,
        route: &str,
        known: Option<String>,
        message: Option<Message>,
        sighting: impl FnOnce() -> Sighting,
    ) {
        // The keys are those of a whole message. A part can have a field of the same name that means something else.
        let message = message.filter(|message| message.envelope.part.is_none());
        let keys = message.as_ref().zip(self.active.route(route));
        let keys =
            keys.map(|(message, route)| self.bridge.archive_keys(self.active, route, message)).unwrap_or_default();
        let message_id = match (known, &message) {
            (Some(id), _) => id,
            (None, Some(Message { envelope, .. })) if self.sought.matches(&envelope.id, &keys) => {
                if self.room == 0 || self.bytes > MAX_FOUND_BYTES {
                    self.is_partial = true;
                    return;
                }
                (self.room, self.bytes) = (self.room - 1, self.bytes + envelope.size());
                self.ids.insert(message_tag(&envelope.id), envelope.id.clone());
                envelope.id.clone()
            }
            _ => return,
        };
        self.told.extend(message.as_ref().map(|_| message_id.clone()));
        self.found.push(Waiting {
            message_id,
            sighting: sighting(),
            story: Story { message, keys, events: Vec::new() },
        });
    }
}
