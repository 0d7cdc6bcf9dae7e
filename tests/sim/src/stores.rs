//! The stores as one process reaches them: over a bad network, and under the ledger's eye.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::extension::{Reach, StoreType};
use pontoon_core::port::archive::ArchiveStore;
use pontoon_core::port::dead_letters::{self, DeadLetter, DeadLetterStore, EntryId, Failure};
use pontoon_core::port::outbox::{Backlog, Fence, Fenced, OutboxStore, Page, Payload, Persisted, Position, Record};
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::{Clock, Message, Reason, Timestamp};
use pontoon_testkit::{Link, StoreCall, Trip};

use crate::bugs::Bug;
use crate::copy::Process;
use crate::ledger::{Nature, Promise, numbers_of};
use crate::routes::{MAX_ATTEMPTS, REPLAY_BUDGET, is_parking};
use crate::scenario::AMPLE_RECEIVES;
use crate::world::World;

#[async_trait]
impl Link for World {
    async fn depart(&self, _: StoreCall) -> Trip {
        let stalls = self.strikes("store calls stalled", |odds| odds.store_stalls);
        self.pass(if stalls { 500..=5000 } else { 1..=15 }).await;
        if self.strikes("store calls throttled", |odds| odds.store_refuses) {
            return Trip::Refused(StoreError::Unavailable("simulated".into()));
        }
        if self.strikes("store replies lost", |odds| odds.store_loses_reply) {
            return if self.dice.lock().bool() { Trip::ReplyLost } else { Trip::Repeated };
        }
        Trip::Normal
    }

    async fn come_back(&self) {
        self.pass(1..=15).await;
    }
}

/// A store type, or one of its stores.
pub(crate) struct Watched<S> {
    pub process: Arc<Process>,
    pub store: S,
}

impl StoreType for Watched<()> {
    fn name(&self) -> &'static str {
        "dynamodb"
    }

    fn reach(&self) -> Reach {
        Reach::Cluster
    }

    fn open_state(&self, spec: &StoreSpec) -> Result<Arc<dyn StateStore>, StoreError> {
        self.process.world.stores.open_state(spec)
    }

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        let store = Table { name: spec.location.clone(), outbox: self.process.world.stores.open_outbox(spec)? };
        Ok(Arc::new(Watched { process: self.process.clone(), store }))
    }

    fn open_archive(&self, spec: &StoreSpec) -> Result<Arc<dyn ArchiveStore>, StoreError> {
        Ok(Arc::new(Watched { process: self.process.clone(), store: self.process.world.stores.open_archive(spec)? }))
    }

    fn open_dead_letters(&self, spec: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>, StoreError> {
        Ok(Arc::new(Watched {
            process: self.process.clone(),
            store: self.process.world.stores.open_dead_letters(spec)?,
        }))
    }
}

struct Table {
    name: Option<String>,
    outbox: Arc<dyn OutboxStore>,
}

impl Watched<Table> {
    fn has(&self, bug: Bug) -> bool {
        self.process.world.trial.bug == Some(bug)
    }

    fn check_fence(&self, partition: &str, fence: &Fence, answer: Fenced) -> Fenced {
        let answer = if self.has(Bug::NoFenceCheck) { Fenced::Accepted } else { answer };
        let mut ledger = self.process.world.ledger.lock();
        if answer != Fenced::Accepted {
            ledger.count("stale claims and updates refused");
            return answer;
        }
        let place = (self.store.name.clone(), partition.to_owned());
        let last = ledger.epochs.insert(place.clone(), fence.version).unwrap_or(0);
        ledger.require(fence.version >= last, Promise::OneLeader, || format!("{fence:?} got {partition} below {last}"));
        let mut claims = self.process.claims.lock();
        if claims.keys().any(|(table, name)| name == partition && *table != self.store.name) {
            ledger.count("claims by a drainer that had claimed the partition's namesake");
        }
        claims.insert(place, fence.version);
        answer
    }
}

#[async_trait]
impl OutboxStore for Watched<Table> {
    async fn persist(&self, partition: &str, record: &Record, swap: Option<usize>) -> Result<Persisted, StoreError> {
        let (world, outbox) = (&self.process.world, &self.store.outbox);
        if self.has(Bug::AckBeforePersist) {
            let (process, outbox, partition, record) =
                (self.process.clone(), outbox.clone(), partition.to_owned(), record.clone());
            tokio::spawn(async move {
                process.world.pass(200..=200).await;
                if !*process.is_dead.lock() {
                    drop(outbox.persist(&partition, &record, swap).await);
                }
            });
            return Ok(Persisted::Written);
        }
        let part = record.payload_to_persist()?.message.envelope.part.as_ref();
        let shared = part.filter(|_| world.trial.bug == Some(Bug::PartsShareRecordId) && record.rank.is_none());
        let shared = shared.map(|part| Record { id: format!("{partition}/{}", part.message_id), ..record.clone() });
        let persisted = outbox.persist(partition, shared.as_ref().unwrap_or(record), swap).await?;
        let numbers = numbers_of(record.payload_to_persist()?.outgoing());
        world.trace(format_args!("m{} in {partition}: {persisted:?}", numbers[0]));
        if partition.starts_with("fan/optional/") {
            world.ledger.lock().owed_to_optional.extend(numbers);
        } else if is_parking(partition) {
            world.ledger.lock().count("records of a stream parked");
        }
        if record.rank.is_some() {
            let bounded = outbox.backlog(partition, usize::MAX).await?.records <= world.scenario.keys;
            world
                .ledger
                .lock()
                .require(bounded, Promise::BoundedFeed, || format!("{partition} has more records than keys"));
        }
        world.stream.lock().insert(partition.to_owned());
        world.stream_changed.notify_one();
        Ok(persisted)
    }

    async fn read(&self, partition: &str, after: Option<&Position>, limit: usize) -> Result<Page, StoreError> {
        let mut page = self.store.outbox.read(partition, after, limit).await?;
        if self.has(Bug::CarryOnInKey) && !page.more {
            page.records.retain(|record| record.progress.not_before <= Some(self.process.clock.now()));
        }
        if self.has(Bug::OvertakeParked) && is_parking(partition) && !self.process.is_drainer {
            page.records.clear();
        }
        Ok(page)
    }

    async fn claim(&self, partition: &str, fence: &Fence, now: Timestamp) -> Result<Fenced, StoreError> {
        if self.has(Bug::SendWithoutClaim) {
            return Ok(Fenced::Accepted);
        }
        Ok(self.check_fence(partition, fence, self.store.outbox.claim(partition, fence, now).await?))
    }

    async fn finished(&self, records: &[&Record]) -> Result<Vec<bool>, StoreError> {
        self.store.outbox.finished(records).await
    }

    async fn load(&self, partition: &str, record: &Record) -> Result<Option<Box<Payload>>, StoreError> {
        let payload = self.store.outbox.load(partition, record).await?;
        for number in payload.iter().flat_map(|payload| numbers_of(payload.outgoing())) {
            let place = (self.store.name.clone(), partition.to_owned());
            self.process.loaded.lock().entry(number).or_default().insert(place);
        }
        Ok(payload)
    }

    async fn reschedule(&self, partition: &str, fence: &Fence, records: &[&Record]) -> Result<Fenced, StoreError> {
        Ok(self.check_fence(partition, fence, self.store.outbox.reschedule(partition, fence, records).await?))
    }

    async fn finish(&self, partition: &str, records: &[&Record], now: Timestamp) -> Result<(), StoreError> {
        let world = &self.process.world;
        if !world.strikes("batch writes with failed entries", |odds| odds.store_refuses) {
            return self.store.outbox.finish(partition, records, now).await;
        }
        let some: Vec<_> = records.iter().copied().filter(|_| world.dice.lock().bool()).collect();
        self.store.outbox.finish(partition, &some, now).await?;
        Err(StoreError::Unavailable("simulated".into()))
    }

    async fn backlog(&self, partition: &str, up_to: usize) -> Result<Backlog, StoreError> {
        self.store.outbox.backlog(partition, up_to).await
    }
}

#[async_trait]
impl DeadLetterStore for Watched<Arc<dyn DeadLetterStore>> {
    async fn put(&self, failure: &Failure, message: &Message) -> Result<(), StoreError> {
        self.store.put(failure, message).await?;
        let mut ledger = self.process.world.ledger.lock();
        let numbers = numbers_of(&message.envelope);
        let meant = ledger.entry_ids.entry(failure.id.clone()).or_insert(numbers.clone()).clone();
        ledger
            .require(meant == numbers, Promise::DistinctIds, || format!("{meant:?} and {numbers:?} share {failure:?}"));
        if message.envelope.part.is_some() {
            ledger.count("parts dead-lettered");
        }
        if failure.reason == Reason::RECEIVE_LIMIT {
            ledger.count("messages that met a low receive limit");
        }
        for number in numbers {
            let fact = &mut ledger.facts[number];
            let waited = failure.failed_at.since(failure.first_failed_at);
            let justified = match &failure.reason {
                // A redrive that fails only updates the entry.
                _ if fact.was_dead_lettered && failure.redrives > 0 => true,
                reason if *reason == Reason::RECEIVE_LIMIT => {
                    self.process.world.scenario.receive_limit < AMPLE_RECEIVES
                }
                reason if *reason == Reason::REJECTED => fact.nature == Nature::Poison,
                reason if *reason == Reason::RETRIES_EXHAUSTED => fact.tries >= MAX_ATTEMPTS && waited >= REPLAY_BUDGET,
                reason => {
                    *reason == Reason::BINDING_REMOVED
                        && ["optional", "latest"].map(Some).contains(&failure.binding.as_deref())
                }
            };
            fact.was_dead_lettered = true;
            let fact = *fact;
            ledger.require(justified, Promise::NoFalsePoison, || format!("{failure:?} for {fact:?}"));
        }
        Ok(())
    }

    async fn get(&self, id: &EntryId) -> Result<Option<DeadLetter>, StoreError> {
        self.store.get(id).await
    }

    async fn routes(&self) -> Result<Vec<String>, StoreError> {
        self.store.routes().await
    }

    async fn list(&self, route: &str, after: Option<&EntryId>, limit: usize) -> Result<dead_letters::Page, StoreError> {
        self.store.list(route, after, limit).await
    }

    async fn load(&self, entry: &DeadLetter) -> Result<Option<Box<Message>>, StoreError> {
        self.store.load(entry).await
    }

    async fn remove(&self, entry: &DeadLetter) -> Result<bool, StoreError> {
        self.store.remove(entry).await
    }
}
