//! The three steps of finishing records. Only ranked records, which another can replace, need
//! conditions; the rest go in batches.

use futures::future::{try_join, try_join_all};
use pontoon_core::Timestamp;
use pontoon_core::port::outbox::Record;
use pontoon_core::port::store::{StoreError, Stored};

use super::{DynamoOutbox, pending_key};
use crate::expression::Expression;
use crate::item::{Kind, NewItem};

fn unranked<'a>(records: &'a [&Record]) -> Vec<&'a Record> {
    records.iter().copied().filter(|record| record.rank.is_none()).collect()
}

fn ranked<'a>(records: &'a [&Record]) -> Vec<(&'a Record, &'a str)> {
    records.iter().filter_map(|record| Some((*record, record.rank.as_deref()?))).collect()
}

impl DynamoOutbox {
    pub(super) async fn write_markers(&self, records: &[&Record], now: Timestamp) -> Result<(), StoreError> {
        let expires_at = self.spec.retention.end(now);
        let marker = |record: &Record| NewItem::at(Kind::Marker.sole_key(&record.id)).expiring(expires_at);
        let conditional = ranked(records).into_iter().map(|(record, rank)| async move {
            let not_higher = Expression::present_and("attribute_not_exists(#rank) OR #rank <= :rank");
            self.table.put(marker(record).with("rank", rank), &not_higher.with(":rank", rank).or_absent()).await
        });
        let batched = self.table.put_all(unranked(records).into_iter().map(marker).collect());
        try_join(batched, try_join_all(conditional)).await.map(drop)
    }

    pub(super) async fn delete_objects(&self, partition: &str, records: &[&Record]) -> Result<(), StoreError> {
        let objects: Vec<_> = records.iter().filter_map(|record| self.object_of(partition, record)).collect();
        try_join_all(objects.iter().map(|object| self.bucket.delete(object))).await.map(drop)
    }

    pub(super) async fn delete_pending(&self, partition: &str, records: &[&Record]) -> Result<(), StoreError> {
        let key = |record: &Record| pending_key(partition, record);
        let conditional = ranked(records).into_iter().map(|(record, rank)| async move {
            self.table.delete(key(record), &Expression::present_and("#rank = :rank").with(":rank", rank)).await
        });
        let batched = self.table.delete_all(unranked(records).into_iter().map(key).collect());
        try_join(batched, try_join_all(conditional)).await.map(drop)
    }

    fn object_of(&self, partition: &str, record: &Record) -> Option<String> {
        match &record.payload {
            Stored::Swapped { location, .. } => Some(location.clone()),
            Stored::Inline(_) => {
                self.uploads.lock().pop_entry(&self.object_key(partition, record)).map(|(key, ())| key)
            }
        }
    }
}
