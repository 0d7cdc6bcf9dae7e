//! Finishing records: write the tombstone, delete the object and the progress, and then delete the item.
//!
//! The item goes last. So a crash midway leaves a record that has a tombstone, which the next drainer finishes again
//! without a send, and that also deletes its object and its progress.
//!
//! Only last values have a rank and can be replaced, so only they need conditional writes. The rest go in batches.

use futures::future::{try_join, try_join_all};
use pontoon_core::Timestamp;
use pontoon_core::port::outbox::{Progress, Record};
use pontoon_core::port::store::{StoreError, Stored};

use super::progress::progress_key;
use super::{DynamoOutbox, one_for_each_id, pending_key};
use crate::expression::Expression;
use crate::item::{Attributes, Kind, NewItem};

fn unranked<'a>(records: &'a [&Record]) -> Vec<&'a Record> {
    records.iter().copied().filter(|record| record.rank.is_none()).collect()
}

fn ranked<'a>(records: &'a [&Record]) -> Vec<(&'a Record, &'a str)> {
    records.iter().filter_map(|record| Some((*record, record.rank.as_deref()?))).collect()
}

fn object(record: &Record) -> Option<&str> {
    match &record.payload {
        Stored::Swapped { location, .. } => Some(location),
        Stored::Inline(_) => None,
    }
}

impl DynamoOutbox {
    pub(super) async fn bury(&self, partition: &str, records: &[&Record], now: Timestamp) -> Result<(), StoreError> {
        let expires_at = self.spec.retention.end(now);
        let (swapped, inline): (Vec<&Record>, Vec<&Record>) = records.iter().partition(|it| object(it).is_some());
        // A record that has lost its object cannot be sent, and only its tombstone lets a drainer finish it. So that
        // tombstone gets its expiry only after the item is gone.
        try_join(self.write_tombstones(&inline, expires_at), self.write_tombstones(&swapped, None)).await?;
        let objects: Vec<_> = swapped.iter().copied().filter_map(object).collect();
        let objects_gone = try_join_all(objects.iter().map(|object| self.bucket.delete(object)));
        let tried: Vec<_> = records.iter().copied().filter(|record| record.progress != Progress::default()).collect();
        try_join(objects_gone, self.delete_items(&tried, |record| progress_key(partition, record))).await?;
        self.delete_items(records, |record| pending_key(partition, record)).await?;
        if expires_at.is_some() {
            self.write_tombstones(&swapped, expires_at).await?;
        }
        Ok(())
    }

    async fn write_tombstones(&self, records: &[&Record], expires_at: Option<Timestamp>) -> Result<(), StoreError> {
        let tombstone = |record: &Record| NewItem::at(Kind::Tombstone.sole_key(&record.id)).expiring(expires_at);
        let conditional = ranked(records).into_iter().map(|(record, rank)| async move {
            self.table.put(tombstone(record).with("rank", rank), &Expression::not_outranked(rank)).await
        });
        let batched = self.table.put_all(one_for_each_id(&unranked(records)).map(tombstone).collect());
        try_join(batched, try_join_all(conditional)).await.map(drop)
    }

    /// Deletes each record's item at `key`, unless that is of another rank.
    async fn delete_items(
        &self,
        records: &[&Record],
        key: impl Fn(&Record) -> Attributes + Copy,
    ) -> Result<(), StoreError> {
        let conditional = ranked(records).into_iter().map(|(record, rank)| async move {
            self.table.delete(key(record), &Expression::present_and("#rank = :rank").with(":rank", rank)).await
        });
        let batched = self.table.delete_all(unranked(records).into_iter().map(key).collect());
        try_join(batched, try_join_all(conditional)).await.map(drop)
    }
}
