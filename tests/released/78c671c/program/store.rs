//! A store with all three ports. It serves one drainer, so it accepts every fence.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use pontoon::port::dead_letters::{self, DeadLetter, DeadLetterStore, EntryId, Failure};
use pontoon::port::outbox::{self, Backlog, Fence, Fenced, OutboxStore, Payload, Persisted, Position, Record};
use pontoon::port::state::{Item, Key, StateStore, Swap};
use pontoon::port::store::{StoreError, StoreSpec, Stored};
use pontoon::{Message, Reach, StoreType, Timestamp, async_trait};

type Result<T> = std::result::Result<T, StoreError>;

#[derive(Clone, Default)]
pub struct ShelfType(pub Arc<Shelf>);

#[derive(Default)]
pub struct Shelf {
    pub items: Mutex<BTreeMap<Key, Item>>,
    pub records: Mutex<BTreeMap<(String, Position), Record>>,
    pub finished: Mutex<Vec<String>>,
    pub letters: Mutex<BTreeMap<EntryId, DeadLetter>>,
}

impl StoreType for ShelfType {
    fn name(&self) -> &'static str {
        "frozen_shelf"
    }

    fn reach(&self) -> Reach {
        Reach::Cluster
    }

    fn open_state(&self, _: &StoreSpec) -> Result<Arc<dyn StateStore>> {
        Ok(self.0.clone())
    }

    fn open_outbox(&self, _: &StoreSpec) -> Result<Arc<dyn OutboxStore>> {
        Ok(self.0.clone())
    }

    fn open_dead_letters(&self, _: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>> {
        Ok(self.0.clone())
    }
}

fn inline<T: Clone>(stored: &Stored<T>) -> Option<T> {
    match stored {
        Stored::Inline(value) => Some(value.clone()),
        Stored::Swapped { bytes: _, location: _ } => None,
    }
}

#[async_trait]
impl StateStore for Shelf {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        Ok(self.items.lock().unwrap().get(key).cloned())
    }

    async fn swap(&self, key: &Key, expected: Option<&str>, item: Option<&Item>) -> Result<Swap> {
        let mut items = self.items.lock().unwrap();
        if items.get(key).map(|held| held.token.as_str()) != expected {
            return Ok(Swap::Conflict(items.get(key).cloned()));
        }
        match item {
            Some(item) => items.insert(key.clone(), item.clone()),
            None => items.remove(key),
        };
        Ok(Swap::Done)
    }

    async fn list(&self, space: &str) -> Result<Vec<(String, Item)>> {
        let items = self.items.lock().unwrap();
        let in_space = items.iter().filter(|(key, _)| key.space == space);
        Ok(in_space.map(|(key, item)| (key.name.clone(), item.clone())).collect())
    }
}

impl Shelf {
    fn pending(&self, partition: &str) -> Vec<Record> {
        let records = self.records.lock().unwrap();
        records.iter().filter(|((held, _), _)| held == partition).map(|(_, record)| record.clone()).collect()
    }
}

#[async_trait]
impl OutboxStore for Shelf {
    async fn persist(&self, partition: &str, record: &Record, _: Option<usize>) -> Result<Persisted> {
        let (mut records, key) = (self.records.lock().unwrap(), (partition.to_owned(), record.position.clone()));
        if records.contains_key(&key) {
            return Ok(Persisted::AlreadyThere);
        }
        records.insert(key, record.clone());
        Ok(Persisted::Written)
    }

    async fn read(&self, partition: &str, after: Option<&Position>, limit: usize) -> Result<outbox::Page> {
        let mut rest = self.pending(partition).into_iter().filter(|record| Some(&record.position) > after);
        let records = rest.by_ref().take(limit.min(outbox::MAX_PAGE)).collect();
        Ok(outbox::Page { records, more: rest.next().is_some() })
    }

    async fn claim(&self, _: &str, _: &Fence, _: Timestamp) -> Result<Fenced> {
        Ok(Fenced::Accepted)
    }

    async fn finished(&self, records: &[&Record]) -> Result<Vec<bool>> {
        let finished = self.finished.lock().unwrap();
        Ok(records.iter().map(|record| finished.contains(&record.id)).collect())
    }

    async fn load(&self, _: &str, record: &Record) -> Result<Option<Box<Payload>>> {
        Ok(inline(&record.payload))
    }

    async fn reschedule(&self, partition: &str, _: &Fence, records: &[&Record]) -> Result<Fenced> {
        for record in records {
            if let Some(held) = self.records.lock().unwrap().get_mut(&(partition.into(), record.position.clone())) {
                held.progress = record.progress.clone();
            }
        }
        Ok(Fenced::Accepted)
    }

    async fn finish(&self, partition: &str, records: &[&Record], _: Timestamp) -> Result<()> {
        for record in records {
            self.finished.lock().unwrap().push(record.id.clone());
            self.records.lock().unwrap().remove(&(partition.into(), record.position.clone()));
        }
        Ok(())
    }

    async fn backlog(&self, partition: &str, up_to: usize) -> Result<Backlog> {
        let pending = self.pending(partition);
        Ok(Backlog { records: pending.len().min(up_to), oldest: pending.iter().map(|record| record.created_at).min() })
    }
}

#[async_trait]
impl DeadLetterStore for Shelf {
    async fn put(&self, failure: &Failure, message: &Message) -> Result<()> {
        let letter = DeadLetter { failure: failure.clone(), message: Stored::Inline(Box::new(message.clone())) };
        self.letters.lock().unwrap().insert(failure.id.clone(), letter);
        Ok(())
    }

    async fn get(&self, id: &EntryId) -> Result<Option<DeadLetter>> {
        Ok(self.letters.lock().unwrap().get(id).cloned())
    }

    async fn routes(&self) -> Result<Vec<String>> {
        let mut routes: Vec<String> = self.letters.lock().unwrap().keys().map(|id| id.route().into()).collect();
        routes.dedup();
        Ok(routes)
    }

    async fn list(&self, route: &str, after: Option<&EntryId>, limit: usize) -> Result<dead_letters::Page> {
        let letters = self.letters.lock().unwrap();
        let mut rest = letters.iter().filter(|(id, _)| id.route() == route && Some(*id) > after);
        let entries: Vec<DeadLetter> = rest.by_ref().take(limit).map(|(_, letter)| letter.clone()).collect();
        let next = rest.next().and(entries.last()).map(|last| last.failure.id.clone());
        Ok(dead_letters::Page { entries, next })
    }

    async fn load(&self, entry: &DeadLetter) -> Result<Option<Box<Message>>> {
        Ok(inline(&entry.message))
    }

    async fn remove(&self, entry: &DeadLetter) -> Result<bool> {
        Ok(self.letters.lock().unwrap().remove(&entry.failure.id).is_some())
    }
}
