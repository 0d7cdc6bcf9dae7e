//! Any store, reached over a [`Link`].

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use pontoon_core::extension::{Reach, StoreType};
use pontoon_core::port::archive::ArchiveStore;
use pontoon_core::port::dead_letters::{self, DeadLetter, DeadLetterStore, EntryId, Failure};
use pontoon_core::port::outbox::{Backlog, Fence, Fenced, OutboxStore, Page, Payload, Persisted, Position, Record};
use pontoon_core::port::state::{Item, Key, StateStore, Swap};
use pontoon_core::port::store::{StoreError, StoreSpec, Stored};
use pontoon_core::{Message, Timestamp};

use super::{Link, StoreCall, Trip};

/// A store, or a type of store, whose every call goes over a [`Link`].
pub struct Linked<S: ?Sized> {
    pub(super) store: Arc<S>,
    link: Arc<dyn Link>,
}

impl<S: ?Sized> Linked<S> {
    pub fn new(store: Arc<S>, link: Arc<dyn Link>) -> Self {
        Self { store, link }
    }

    fn beside<T: ?Sized>(&self, store: Arc<T>) -> Arc<Linked<T>> {
        Arc::new(Linked::new(store, self.link.clone()))
    }

    pub(super) async fn call<'a, T>(
        &self,
        call: StoreCall,
        act: impl Fn() -> BoxFuture<'a, Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let trip = self.link.depart(call).await;
        let result = match &trip {
            Trip::Refused(error) => return Err(error.clone()),
            Trip::Hangs => return std::future::pending().await,
            _ => act().await,
        };
        self.link.come_back().await;
        match trip {
            Trip::ReplyLost => Err(StoreError::Unavailable("the reply was lost".into())),
            Trip::Repeated => act().await,
            _ => result,
        }
    }
}

impl<S: StoreType + ?Sized> StoreType for Linked<S> {
    fn name(&self) -> &'static str {
        self.store.name()
    }

    fn reach(&self) -> Reach {
        self.store.reach()
    }

    fn open_state(&self, spec: &StoreSpec) -> Result<Arc<dyn StateStore>, StoreError> {
        Ok(self.beside(self.store.open_state(spec)?))
    }

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        Ok(self.beside(self.store.open_outbox(spec)?))
    }

    fn open_dead_letters(&self, spec: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>, StoreError> {
        Ok(self.beside(self.store.open_dead_letters(spec)?))
    }

    fn open_archive(&self, spec: &StoreSpec) -> Result<Arc<dyn ArchiveStore>, StoreError> {
        Ok(self.beside(self.store.open_archive(spec)?))
    }
}

#[async_trait]
impl<S: StateStore + ?Sized> StateStore for Linked<S> {
    async fn get(&self, key: &Key) -> Result<Option<Item>, StoreError> {
        self.call(StoreCall::ReadState, || self.store.get(key)).await
    }

    async fn swap(&self, key: &Key, expected: Option<&str>, item: Option<&Item>) -> Result<Swap, StoreError> {
        self.call(StoreCall::WriteState, || self.store.swap(key, expected, item)).await
    }

    async fn list(&self, space: &str) -> Result<Vec<(String, Item)>, StoreError> {
        self.call(StoreCall::ReadState, || self.store.list(space)).await
    }
}

#[async_trait]
impl<S: OutboxStore + ?Sized> OutboxStore for Linked<S> {
    async fn persist(
        &self,
        partition: &str,
        record: &Record,
        swap_over: Option<usize>,
    ) -> Result<Persisted, StoreError> {
        self.call(StoreCall::Persist, || self.store.persist(partition, record, swap_over)).await
    }

    async fn read(&self, partition: &str, after: Option<&Position>, limit: usize) -> Result<Page, StoreError> {
        let page = self.call(StoreCall::ReadOutbox, || self.store.read(partition, after, limit)).await;
        page.inspect(|page| self.link.read_records(page.records.len()))
    }

    async fn claim(&self, partition: &str, fence: &Fence, now: Timestamp) -> Result<Fenced, StoreError> {
        self.call(StoreCall::Claim, || self.store.claim(partition, fence, now)).await
    }

    async fn finished(&self, records: &[&Record]) -> Result<Vec<bool>, StoreError> {
        self.call(StoreCall::ReadOutbox, || self.store.finished(records)).await
    }

    async fn load(&self, partition: &str, record: &Record) -> Result<Option<Box<Payload>>, StoreError> {
        match record.payload {
            Stored::Inline(_) => self.store.load(partition, record).await,
            Stored::Swapped { .. } => self.call(StoreCall::ReadOutbox, || self.store.load(partition, record)).await,
        }
    }

    async fn reschedule(&self, partition: &str, fence: &Fence, records: &[&Record]) -> Result<Fenced, StoreError> {
        self.call(StoreCall::Reschedule, || self.store.reschedule(partition, fence, records)).await
    }

    async fn finish(&self, partition: &str, records: &[&Record], now: Timestamp) -> Result<(), StoreError> {
        self.call(StoreCall::Finish, || self.store.finish(partition, records, now)).await
    }

    async fn backlog(&self, partition: &str, up_to: usize) -> Result<Backlog, StoreError> {
        self.call(StoreCall::ReadOutbox, || self.store.backlog(partition, up_to)).await
    }

    async fn count(&self, partition: &str, after: Option<&Position>) -> Result<(usize, Option<Position>), StoreError> {
        self.call(StoreCall::ReadOutbox, || self.store.count(partition, after)).await
    }
}

#[async_trait]
impl<S: DeadLetterStore + ?Sized> DeadLetterStore for Linked<S> {
    async fn put(&self, failure: &Failure, message: &Message) -> Result<(), StoreError> {
        self.call(StoreCall::PutDeadLetter, || self.store.put(failure, message)).await
    }

    async fn get(&self, id: &EntryId) -> Result<Option<DeadLetter>, StoreError> {
        self.call(StoreCall::ReadDeadLetters, || self.store.get(id)).await
    }

    async fn routes(&self) -> Result<Vec<String>, StoreError> {
        self.call(StoreCall::ReadDeadLetters, || self.store.routes()).await
    }

    async fn list(&self, route: &str, after: Option<&EntryId>, limit: usize) -> Result<dead_letters::Page, StoreError> {
        self.call(StoreCall::ReadDeadLetters, || self.store.list(route, after, limit)).await
    }

    async fn load(&self, entry: &DeadLetter) -> Result<Option<Box<Message>>, StoreError> {
        match entry.message {
            Stored::Inline(_) => self.store.load(entry).await,
            Stored::Swapped { .. } => self.call(StoreCall::ReadDeadLetters, || self.store.load(entry)).await,
        }
    }

    async fn remove(&self, entry: &DeadLetter) -> Result<bool, StoreError> {
        self.call(StoreCall::RemoveDeadLetter, || self.store.remove(entry)).await
    }
}
