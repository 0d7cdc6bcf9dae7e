//! The outbox in DynamoDB. It has four kinds of item:
//!
//! | Item | `pk` | `sk` |
//! |---|---|---|
//! | A record, called *pending* here | `outbox#PARTITION` | Its position |
//! | A record's progress, once a try has failed | `progress#PARTITION` | Its position |
//! | A partition's fence | `fence#PARTITION` | `-` |
//! | A tombstone | `done#RECORD_ID` | `-` |
//!
//! So a query of a partition reads only records. A payload that is too large for its item is an *object* in the bucket,
//! and the item holds the object's key.

mod fence;
mod finish;
mod persist;
mod progress;

use std::collections::{HashMap, HashSet};

use async_trait::async_trait;
use futures::future::try_join;
use pontoon_core::Timestamp;
use pontoon_core::digest::digest;
use pontoon_core::port::outbox::{
    Backlog, Fence, Fenced, MAX_PAGE, OutboxStore, Page, Payload, Persisted, Position, Record,
};
use pontoon_core::port::store::{StoreError, StoreSpec, Stored, decode};

use crate::bucket::Bucket;
use crate::item::{Attributes, Found, Kind};
use crate::table::Table;

pub(crate) struct DynamoOutbox {
    table: Table,
    bucket: Bucket,
    spec: StoreSpec,
}

impl DynamoOutbox {
    pub fn new(table: Table, bucket: Bucket, spec: &StoreSpec) -> Self {
        Self { table, bucket, spec: spec.clone() }
    }

    /// The key of a record's object. It is the same on every retry, so a retry overwrites the earlier upload and leaves
    /// no orphan. It includes the id, since a message that is parked twice has one position and two ids. Finishing the
    /// first record must not delete the second's object.
    fn object_key(&self, partition: &str, record: &Record) -> String {
        let parts = [partition, &record.position.0, &record.id].into_iter().chain(record.rank.as_deref());
        format!("outbox/{}/{}", self.table.name(), digest(parts))
    }

    /// Each record has the progress that it was stored with.
    async fn read_pending(&self, partition: &str, after: Option<&str>, limit: usize) -> Result<Page, StoreError> {
        let (pk, mut after) = (Kind::Pending.pk(partition), after.map(str::to_owned));
        loop {
            let page = self.table.query(&pk, after.as_deref(), limit, None).await?.unpacked()?;
            after = page.next;
            if !page.items.is_empty() || after.is_none() {
                let records = page.items.into_iter().map(read_record).collect::<Result<_, _>>()?;
                return Ok(Page { records, more: after.is_some() });
            }
        }
    }

    async fn is_finished(&self, record: &Record) -> Result<bool, StoreError> {
        Ok(self.finished(&[record]).await? == [true])
    }
}

fn pending_key(partition: &str, record: &Record) -> Attributes {
    Kind::Pending.key(partition, &record.position.0)
}

/// Leaves out records whose id has already come, since DynamoDB refuses a batch that repeats a key.
fn one_for_each_id<'a>(records: &[&'a Record]) -> impl Iterator<Item = &'a Record> {
    let mut seen = HashSet::new();
    records.iter().copied().filter(move |record| seen.insert(&record.id))
}

fn rank(found: &Found) -> Option<&str> {
    found.optional_text("rank")
}

fn read_record(found: Found) -> Result<Record, StoreError> {
    Ok(Record {
        position: Position(found.text("sk")?.to_owned()),
        id: found.text("id")?.to_owned(),
        rank: rank(&found).map(str::to_owned),
        revision: found.number("revision")?,
        created_at: Timestamp::from_millis(found.number("created_ms")?),
        progress: found.optional_text("progress").map(decode).transpose()?.unwrap_or_default(),
        payload: found.payload()?,
    })
}

#[async_trait]
impl OutboxStore for DynamoOutbox {
    async fn persist(
        &self,
        partition: &str,
        record: &Record,
        swap_over: Option<usize>,
    ) -> Result<Persisted, StoreError> {
        self.write_pending(partition, record, swap_over).await
    }

    async fn read(&self, partition: &str, after: Option<&Position>, limit: usize) -> Result<Page, StoreError> {
        let (after, limit) = (after.map(|position| position.0.as_str()), limit.min(MAX_PAGE));
        // In the midst of a backlog the two queries go at once. Any other read may well find no record, and then needs
        // no second query.
        let is_in_backlog = after.is_some() && limit == MAX_PAGE;
        let (pending, saved) =
            (self.read_pending(partition, after, limit), self.query_progress(partition, after, limit));
        let (mut page, saved) = if is_in_backlog {
            try_join(pending, saved).await?
        } else {
            match pending.await? {
                page if page.records.is_empty() => return Ok(page),
                page => (page, saved.await?),
            }
        };
        self.apply_progress(partition, &mut page.records, saved).await?;
        Ok(page)
    }

    async fn claim(&self, partition: &str, fence: &Fence, now: Timestamp) -> Result<Fenced, StoreError> {
        fence::claim(&self.table, partition, fence, now, self.spec.stale_claim_duration.0).await
    }

    async fn finished(&self, records: &[&Record]) -> Result<Vec<bool>, StoreError> {
        let keys = one_for_each_id(records).map(|record| Kind::Tombstone.sole_key(&record.id));
        let tombstones = self.table.get_all(keys.collect()).await?;
        let ranks: HashMap<_, _> =
            tombstones.iter().filter_map(|it| Some((it.optional_text("pk")?, rank(it)))).collect();
        let is_buried = |record: &&Record| {
            ranks.get(Kind::Tombstone.pk(&record.id).as_str()).is_some_and(|rank| *rank >= record.rank.as_deref())
        };
        Ok(records.iter().map(is_buried).collect())
    }

    async fn load(&self, partition: &str, record: &Record) -> Result<Option<Box<Payload>>, StoreError> {
        let location = match &record.payload {
            Stored::Inline(payload) => return Ok(Some(payload.clone())),
            Stored::Swapped { location, .. } => location,
        };
        if let Some(payload) = self.bucket.get(location).await? {
            return Ok(Some(payload));
        }
        // The object is missing. That is normal if the record is gone, was replaced, or is being finished, which
        // deletes the object before the item. Otherwise the payload has been lost.
        let held = self.table.get(pending_key(partition, record)).await?;
        if held.is_some_and(|held| rank(&held) == record.rank.as_deref()) && !self.is_finished(record).await? {
            return Err(self.bucket.lost(location));
        }
        Ok(None)
    }

    async fn reschedule(&self, partition: &str, fence: &Fence, records: &[&Record]) -> Result<Fenced, StoreError> {
        self.save_progress(partition, fence, records).await
    }

    async fn finish(&self, partition: &str, records: &[&Record], now: Timestamp) -> Result<(), StoreError> {
        self.bury(partition, records, now).await
    }

    async fn backlog(&self, partition: &str, up_to: usize) -> Result<Backlog, StoreError> {
        let items = self.table.query_all(&Kind::Pending.pk(partition), up_to, Some("#v, #created_ms")).await?;
        let created = items.iter().map(|item| item.number("created_ms")).collect::<Result<Vec<_>, _>>()?;
        Ok(Backlog { records: created.len(), oldest: created.into_iter().min().map(Timestamp::from_millis) })
    }

    async fn count(&self, partition: &str, after: Option<&Position>) -> Result<(usize, Option<Position>), StoreError> {
        let after = after.map(|position| position.0.as_str());
        let page = self.table.query(&Kind::Pending.pk(partition), after, usize::MAX, Some("#v")).await?;
        Ok((page.items.len(), page.next.map(Position)))
    }
}
