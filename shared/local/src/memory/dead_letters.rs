//! Dead letters in memory.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::port::dead_letters::{DeadLetter, DeadLetterStore, EntryId, Failure, Page};
use pontoon_core::port::store::{Retention, StoreError, StoreSpec, Stored};
use pontoon_core::{Clock, Message, Timestamp};

use super::expiring::{Expires, Expiring};
use crate::rules::{PageRoom, inline};

/// A [`DeadLetterStore`] in memory.
pub struct MemoryDeadLetters {
    routes: Arc<Mutex<Routes>>,
    retention: Retention,
    clock: Arc<dyn Clock>,
}

type Routes = BTreeMap<String, Expiring<EntryId, Entry>>;

struct Entry {
    failure: Failure,
    message: Message,
    expires_at: Option<Timestamp>,
}

impl Expires for Entry {
    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

impl Entry {
    fn dead_letter(&self) -> DeadLetter {
        DeadLetter { failure: self.failure.clone(), message: Stored::Inline(Box::new(self.message.clone())) }
    }
}

impl MemoryDeadLetters {
    pub fn new(spec: &StoreSpec, clock: Arc<dyn Clock>) -> Self {
        Self { routes: Arc::default(), retention: spec.retention, clock }
    }

    pub(super) fn retuned(&self, spec: &StoreSpec) -> Self {
        Self { routes: self.routes.clone(), retention: spec.retention, clock: self.clock.clone() }
    }

    fn find<'a>(&self, routes: &'a Routes, id: &EntryId) -> Option<&'a Entry> {
        routes.get(id.route())?.entries.get(id).filter(|entry| entry.is_live(self.clock.now()))
    }
}

#[async_trait]
impl DeadLetterStore for MemoryDeadLetters {
    async fn put(&self, failure: &Failure, message: &Message) -> Result<(), StoreError> {
        let mut routes = self.routes.lock();
        if self.find(&routes, &failure.id).is_none_or(|held| held.failure.redrives <= failure.redrives) {
            let expires_at = self.retention.end(failure.failed_at);
            let entry = Entry { failure: failure.clone(), message: message.clone(), expires_at };
            let route = routes.entry(failure.id.route().to_owned()).or_default();
            route.insert(failure.id.clone(), entry, self.clock.now());
        }
        Ok(())
    }

    async fn get(&self, id: &EntryId) -> Result<Option<DeadLetter>, StoreError> {
        Ok(self.find(&self.routes.lock(), id).map(Entry::dead_letter))
    }

    async fn routes(&self) -> Result<Vec<String>, StoreError> {
        Ok(self.routes.lock().keys().cloned().collect())
    }

    async fn list(&self, route: &str, after: Option<&EntryId>, limit: usize) -> Result<Page, StoreError> {
        let now = self.clock.now();
        let routes = self.routes.lock();
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let entries = routes.get(route).into_iter().flat_map(|route| route.entries.range(range));
        let mut room = PageRoom::new(limit);
        let mut page = Page::default();
        for (_, entry) in entries.filter(|(_, entry)| entry.is_live(now)) {
            if !room.take(entry.message.envelope.size()) {
                page.next = page.entries.last().map(|last| last.failure.id.clone());
                break;
            }
            page.entries.push(entry.dead_letter());
        }
        Ok(page)
    }

    async fn load(&self, entry: &DeadLetter) -> Result<Option<Box<Message>>, StoreError> {
        Ok(inline(&entry.message))
    }

    async fn remove(&self, entry: &DeadLetter) -> Result<bool, StoreError> {
        let Failure { id, token, .. } = &entry.failure;
        let mut routes = self.routes.lock();
        if self.find(&routes, id).is_some_and(|held| held.failure.token != *token) {
            return Ok(false);
        }
        if let Some(route) = routes.get_mut(id.route()) {
            route.entries.remove(id);
        }
        Ok(true)
    }
}
