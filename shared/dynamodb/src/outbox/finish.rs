//! Finishing records: write the tombstone, delete the object, and then delete the item.
//!
//! The item goes last. So a crash midway leaves a record that has a tombstone, which the next drainer finishes again
//! without a send, and no object is left with nothing pointing to it.
//!
//! Only last values have a rank and can be replaced, so only they need conditional writes. The rest go in batches.

use futures::future::{try_join, try_join_all};
use pontoon_core::Timestamp;
use pontoon_core::port::outbox::Record;
use pontoon_core::port::store::{StoreError, Stored};

use super::{DynamoOutbox, one_for_each_id, pending_key};
use crate::expression::Expression;
use crate::item::{Kind, NewItem};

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
        try_join_all(objects.iter().map(|object| self.bucket.delete(object))).await?;
        self.delete_pending(partition, records).await?;
        if expires_at.is_some() {
            self.write_tombstones(&swapped, expires_at).await?;
        }
        Ok(())
    }

    async fn write_tombstones(&self, records: &[&Record], expires_at: Option<Timestamp>) -> Result<(), StoreError> {
        let tombstone = |record: &Record| NewItem::at(Kind::Tombstone.sole_key(&record.id)).expiring(expires_at);
        let conditional = ranked(records).into_iter().map(|(record, rank)| async move {
            let not_higher = Expression::present_and("attribute_not_exists(#rank) OR #rank <= :rank");
            self.table.put(tombstone(record).with("rank", rank), &not_higher.with(":rank", rank).or_absent()).await
        });
        let batched = self.table.put_all(one_for_each_id(&unranked(records)).map(tombstone).collect());
        try_join(batched, try_join_all(conditional)).await.map(drop)
    }

    async fn delete_pending(&self, partition: &str, records: &[&Record]) -> Result<(), StoreError> {
        let key = |record: &Record| pending_key(partition, record);
        let conditional = ranked(records).into_iter().map(|(record, rank)| async move {
            self.table.delete(key(record), &Expression::present_and("#rank = :rank").with(":rank", rank)).await
        });
        let batched = self.table.delete_all(unranked(records).into_iter().map(key).collect());
        try_join(batched, try_join_all(conditional)).await.map(drop)
    }
}
