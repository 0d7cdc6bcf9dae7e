//! The outbox in memory.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::fencing::{Claim, holds, may_claim};
use pontoon_core::port::outbox::{
    Backlog, Fence, Fenced, MAX_PAGE, OutboxStore, Page, Payload, Persisted, Position, Record,
};
use pontoon_core::port::store::{StoreError, StoreSpec, Stored, encode};
use pontoon_core::{Envelope, Timestamp};

use super::expiring::{Expires, Expiring};
use crate::rules::{PageRoom, contest, inline};

/// An [`OutboxStore`] in memory. It honours `swap_over` as DynamoDB does, though that saves
/// nothing here, so that tests take the same path as production.
pub struct MemoryOutbox {
    data: Arc<Mutex<Data>>,
    spec: StoreSpec,
}

#[derive(Default)]
struct Data {
    partitions: BTreeMap<String, BTreeMap<Position, Pending>>,
    claims: BTreeMap<String, Claim>,
    tombstones: Expiring<String, Tombstone>,
}

struct Pending {
    record: Record,
    swapped: Option<Box<Payload>>,
}

struct Tombstone {
    rank: Option<String>,
    expires_at: Option<Timestamp>,
}

impl Expires for Tombstone {
    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

impl MemoryOutbox {
    pub fn new(spec: &StoreSpec) -> Self {
        Self { data: Arc::default(), spec: spec.clone() }
    }

    pub(super) fn retuned(&self, spec: &StoreSpec) -> Self {
        Self { data: self.data.clone(), spec: spec.clone() }
    }
}

impl Data {
    /// `record` as it is stored, unless it is gone or was replaced.
    fn find(&mut self, partition: &str, record: &Record) -> Option<&mut Pending> {
        self.partitions.get_mut(partition)?.get_mut(&record.position).filter(|held| held.record.rank == record.rank)
    }
}

impl Pending {
    fn new(record: &Record, swap_over: Option<usize>) -> Result<Self, StoreError> {
        let payload = record.payload_to_persist()?;
        let mut pending = Self { record: record.clone(), swapped: None };
        if let Some(limit) = swap_over
            && let bytes = encode(payload).len()
            && bytes > limit
        {
            pending.record.payload = Stored::Swapped { bytes, location: record.position.0.clone() };
            pending.swapped = Some(Box::new(payload.clone()));
        }
        Ok(pending)
    }

    fn inline_bytes(&self) -> usize {
        let Stored::Inline(payload) = &self.record.payload else { return 0 };
        payload.message.envelope.size() + payload.processed.as_ref().map_or(0, Envelope::size)
    }
}

#[async_trait]
impl OutboxStore for MemoryOutbox {
    async fn persist(
        &self,
        partition: &str,
        record: &Record,
        swap_over: Option<usize>,
    ) -> Result<Persisted, StoreError> {
        let pending = Pending::new(record, swap_over)?;
        let mut data = self.data.lock();
        let records = data.partitions.entry(partition.to_owned()).or_default();
        let held = records.get(&record.position);
        let outcome = held.map_or(Persisted::Written, |held| contest(&held.record.rank, &record.rank));
        if outcome == Persisted::Written {
            records.insert(record.position.clone(), pending);
        }
        Ok(outcome)
    }

    async fn read(&self, partition: &str, after: Option<&Position>, limit: usize) -> Result<Page, StoreError> {
        let data = self.data.lock();
        let range = (after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let mut room = PageRoom::new(limit.min(MAX_PAGE));
        let mut page = Page::default();
        for (_, pending) in data.partitions.get(partition).into_iter().flat_map(|records| records.range(range)) {
            if !room.take(pending.inline_bytes()) {
                page.more = true;
                break;
            }
            page.records.push(pending.record.clone());
        }
        Ok(page)
    }

    async fn claim(&self, partition: &str, fence: &Fence, now: Timestamp) -> Result<Fenced, StoreError> {
        let mut data = self.data.lock();
        let answer = may_claim(data.claims.get(partition), fence, now, self.spec.stale_claim_duration.0);
        if answer == Fenced::Accepted {
            data.claims.insert(partition.to_owned(), Claim::new(fence.clone(), now));
        }
        Ok(answer)
    }

    async fn finished(&self, records: &[&Record]) -> Result<Vec<bool>, StoreError> {
        let tombstones = &self.data.lock().tombstones.entries;
        Ok(records.iter().map(|record| tombstones.get(&record.id).is_some_and(|it| it.rank >= record.rank)).collect())
    }

    async fn load(&self, partition: &str, record: &Record) -> Result<Option<Box<Payload>>, StoreError> {
        let held = |held: &mut Pending| held.swapped.clone().or_else(|| inline(&held.record.payload));
        Ok(inline(&record.payload).or_else(|| self.data.lock().find(partition, record).and_then(held)))
    }

    async fn reschedule(&self, partition: &str, fence: &Fence, records: &[&Record]) -> Result<Fenced, StoreError> {
        let mut data = self.data.lock();
        let answer = holds(data.claims.get(partition), fence);
        if answer == Fenced::Accepted {
            for record in records {
                if let Some(held) = data.find(partition, record) {
                    held.record.progress = record.progress.clone();
                }
            }
        }
        Ok(answer)
    }

    async fn finish(&self, partition: &str, records: &[&Record], now: Timestamp) -> Result<(), StoreError> {
        let mut data = self.data.lock();
        let expires_at = self.spec.retention.end(now);
        for record in records {
            if data.tombstones.entries.get(&record.id).is_none_or(|tombstone| tombstone.rank <= record.rank) {
                data.tombstones.insert(record.id.clone(), Tombstone { rank: record.rank.clone(), expires_at }, now);
            }
            if data.find(partition, record).is_some()
                && let Some(pending) = data.partitions.get_mut(partition)
            {
                pending.remove(&record.position);
            }
        }
        Ok(())
    }

    async fn backlog(&self, partition: &str, up_to: usize) -> Result<Backlog, StoreError> {
        let data = self.data.lock();
        let Some(pending) = data.partitions.get(partition) else { return Ok(Backlog::default()) };
        let oldest = pending.values().take(up_to).map(|held| held.record.created_at).min();
        Ok(Backlog { records: pending.len().min(up_to), oldest })
    }
}
