//! Reading a route's history: by id or key through the indexes, or its newest events.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures::{StreamExt, TryStreamExt, stream};
use pontoon_core::part::split_id;
use pontoon_core::port::store::StoreError;
use pontoon_core::{Message, Timestamp};
use serde::de::IgnoredAny;

use super::catalog::Catalog;
use super::entry::{Entry, Event, Keys, key_value};
use super::index::{Hits, hash};
use super::segment::{BLOCKS_AT_ONCE, slot_of};
use super::shelf::Shelf;

/// A search keeps the messages that it finds in memory, and stops at this size.
const MAX_FOUND_BYTES: usize = 4_000_000;
/// A split can have 10,000 parts. Past these, a search keeps the newest events.
const MAX_EVENTS_PER_MESSAGE: usize = 2000;
const MAX_EVENTS_PER_ROUTE: usize = 20_000;

/// How much a search may find. Its routes share the bytes.
pub(crate) struct Allowance {
    messages_per_route: usize,
    found_bytes: AtomicUsize,
}

impl Allowance {
    pub fn new(messages_per_route: usize) -> Self {
        Self { messages_per_route, found_bytes: AtomicUsize::new(0) }
    }
}

/// What a search is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Sought {
    Id(String),
    Key { name: String, value: String },
}

/// All that one route's archive has of one message.
#[derive(Clone, Debug, Default)]
pub(crate) struct Story {
    /// Absent if it arrived before the route had an archive, or longer ago than the retention.
    pub message: Option<Message>,
    pub keys: Keys,
    pub events: Vec<Event>,
}

impl Story {
    /// Keeps the newest `most` events, and says whether there were more.
    fn trim(&mut self, most: usize) -> bool {
        self.events.sort();
        self.events.dedup();
        self.events.drain(..self.events.len().saturating_sub(most)).len() > 0
    }
}

impl Sought {
    /// A part's id stands for its whole message.
    pub fn id(id: &str) -> Self {
        Self::Id(split_id(id.trim()).0.into())
    }

    /// Reads `NAME=VALUE`.
    pub fn key(text: &str) -> Option<Self> {
        let (name, value) = text.split_once('=').map(|(name, value)| (name.trim(), key_value(value)))?;
        (!name.is_empty() && !value.is_empty()).then(|| Self::Key { name: name.into(), value })
    }

    pub fn matches(&self, id: &str, keys: &Keys) -> bool {
        match self {
            Self::Id(sought) => sought == id,
            Self::Key { name, value } => keys.get(name).is_some_and(|values| values.contains(value)),
        }
    }

    pub(super) fn hash(&self) -> u64 {
        match self {
            Self::Id(id) => hash("", id),
            Self::Key { name, value } => hash(name, value),
        }
    }
}

impl Shelf<'_> {
    /// By id, the newest messages that match and were sent within `sent`. Also says whether there may be more.
    pub async fn search(
        &self,
        catalog: &Catalog,
        sought: &Sought,
        sent: Range<Timestamp>,
        allowance: &Allowance,
    ) -> Result<(BTreeMap<String, Story>, bool), StoreError> {
        // An entry that holds only events has no keys, so a key first has to lead to ids.
        let (ids, mut is_partial) = match sought {
            Sought::Id(id) => ([id.clone()].into(), false),
            Sought::Key { .. } => self.ids_of(catalog, sought, sent, allowance).await?,
        };
        let hits = self.hits(catalog, &ids.iter().map(|id| hash("", id)).collect()).await?;
        let reads = Vec::from_iter(hits.blocks.into_iter().map(|block| self.read_block(block)));
        let (mut blocks, mut stories) = (stream::iter(reads).buffered(BLOCKS_AT_ONCE), BTreeMap::<_, Story>::new());
        let most = MAX_EVENTS_PER_MESSAGE.min(MAX_EVENTS_PER_ROUTE / ids.len().max(1));
        while let Some(entries) = blocks.try_next().await? {
            for Entry { id, keys, events, message, .. } in entries.into_iter().filter(|entry| ids.contains(&entry.id)) {
                let story = stories.entry(id).or_default();
                story.message = story.message.take().or(message);
                story.keys.extend(keys);
                story.events.extend(events);
                is_partial |= story.events.len() > 2 * most && story.trim(most);
            }
        }
        for story in stories.values_mut() {
            is_partial |= story.trim(most);
            story.events = Event::merge(std::mem::take(&mut story.events));
        }
        Ok((stories, is_partial || hits.is_partial))
    }

    async fn ids_of(
        &self,
        catalog: &Catalog,
        sought: &Sought,
        sent: Range<Timestamp>,
        allowance: &Allowance,
    ) -> Result<(BTreeSet<String>, bool), StoreError> {
        let Hits { blocks, is_partial } = self.hits(catalog, &[sought.hash()].into()).await?;
        let slots = slot_of(sent.start)..=slot_of(sent.end);
        let mut blocks = Vec::from_iter(blocks.into_iter().rev().filter(|block| slots.contains(&block.segment.slot)));
        blocks.sort_by_key(|block| std::cmp::Reverse(block.segment.slot));
        let reads = Vec::from_iter(blocks.into_iter().map(|block| self.read_block::<Message>(block)));
        let (mut blocks, mut ids) = (stream::iter(reads).buffered(BLOCKS_AT_ONCE), BTreeSet::new());
        let Allowance { messages_per_route, found_bytes } = allowance;
        while let Some(entries) = blocks.try_next().await? {
            for entry in entries.into_iter().rev() {
                if sought.matches(&entry.id, &entry.keys) && sent.contains(&entry.at) && !ids.contains(&entry.id) {
                    if ids.len() == *messages_per_route || found_bytes.load(Relaxed) > MAX_FOUND_BYTES {
                        return Ok((ids, true));
                    }
                    found_bytes.fetch_add(entry.message.map_or(0, |message| message.envelope.size()), Relaxed);
                    ids.insert(entry.id);
                }
            }
        }
        Ok((ids, is_partial))
    }

    /// A merge can delete an index just after `catalog` named it. The newest catalog then names its successor.
    pub(super) async fn hits(&self, catalog: &Catalog, hashes: &BTreeSet<u64>) -> Result<Hits, StoreError> {
        let mut indexes = catalog.indexes.clone();
        loop {
            let error = match self.look_up(&indexes, hashes).await {
                Ok(hits) => return Ok(hits),
                Err(error) => error,
            };
            if std::mem::replace(&mut indexes, self.catalog().await?.indexes) == indexes {
                return Err(error);
            }
        }
    }

    /// The events in the segments after the first `seen`, each with its message's id. If there are over `limit`, it
    /// leaves some out and says so.
    pub async fn events_after(
        &self,
        catalog: &Catalog,
        seen: u64,
        limit: usize,
    ) -> Result<(Vec<(String, Event)>, bool), StoreError> {
        let (new, mut events) = (catalog.segments.saturating_sub(seen) as usize, Vec::new());
        for (segment, bytes) in catalog.recent.iter().rev().take(new) {
            for span in self.read_directory(*segment, *bytes).await?.into_iter().rev() {
                if events.len() >= limit {
                    return Ok((events, true));
                }
                for Entry { id, events: own, .. } in self.read_block::<IgnoredAny>(span.block).await? {
                    events.extend(own.into_iter().map(|event| (id.clone(), event)));
                }
            }
        }
        Ok((events, new > catalog.recent.len()))
    }
}
