//! A record's progress, in an item of its own. DynamoDB bills an update for the whole of its item, so updating the
//! record would pay for its payload again on each failed try.
//!
//! Progress items sort as their records do, so one more query finds those of a page. Each names the record that it is
//! for, and is ignored if another has taken that position. To check that the record is still there would cost as much
//! as to update it.

use std::time::Duration;

use aws_sdk_dynamodb::types::{Put, TransactWriteItem};
use pontoon_core::digest::digest;
use pontoon_core::port::outbox::{Fence, Fenced, Record};
use pontoon_core::port::store::{StoreError, decode, encode};

use super::{DynamoOutbox, fence};
use crate::expression::Expression;
use crate::item::{Attributes, Kind, NewItem};
use crate::table::{Items, built};

/// An item expires this long after its record was last due, since nothing else deletes that of a replaced last value. A
/// record that is left untried for so long loses its count of attempts.
const LIFETIME: Duration = Duration::from_hours(90 * 24);

pub(super) fn progress_key(partition: &str, record: &Record) -> Attributes {
    Kind::Progress.key(partition, &record.position.0)
}

/// Says which record an item is for. It differs for a last value of higher rank, and for a record that a redelivery has stored again.
fn identity(record: &Record) -> String {
    digest([&record.id, record.rank.as_deref().unwrap_or_default(), &record.created_at.as_millis().to_string()])
}

impl DynamoOutbox {
    pub(super) async fn query_progress(
        &self,
        partition: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Items, StoreError> {
        self.table.query(&Kind::Progress.pk(partition), after, limit, None).await
    }

    /// Gives `records` what was saved for them. `saved` begins where they do. If it ends before them, the rest are
    /// asked for by key, since any number of replaced records' items may lie between.
    pub(super) async fn apply_progress(
        &self,
        partition: &str,
        records: &mut [Record],
        saved: Items,
    ) -> Result<(), StoreError> {
        let beyond = records.iter().filter(|record| saved.next.as_ref().is_some_and(|end| record.position.0 > *end));
        let rest = self.table.get_all(beyond.map(|record| progress_key(partition, record)).collect()).await?;
        for item in saved.items.iter().chain(&rest) {
            let position = item.text("sk")?;
            if let Ok(place) = records.binary_search_by(|record| record.position.0.as_str().cmp(position))
                && identity(&records[place]) == item.text("record")?
            {
                records[place].progress = decode(item.text("progress")?)?;
            }
        }
        Ok(())
    }

    pub(super) async fn save_progress(
        &self,
        partition: &str,
        fence: &Fence,
        records: &[&Record],
    ) -> Result<Fenced, StoreError> {
        let writes = records.iter().map(|record| self.put_progress(partition, record)).collect();
        fence::write_under(&self.table, partition, fence, writes).await
    }

    fn put_progress(&self, partition: &str, record: &Record) -> TransactWriteItem {
        let due = record.progress.not_before.unwrap_or_default().max(self.table.0.clients.clock.now());
        let item = NewItem::at(progress_key(partition, record))
            .with("record", identity(record))
            .with_some("rank", record.rank.as_deref())
            .with("progress", encode(&record.progress))
            .expiring(Some(due + LIFETIME));
        let condition = Expression::not_outranked(record.rank.as_deref().unwrap_or_default());
        let put = (Put::builder().table_name(self.table.name()).set_item(Some(item.0)))
            .set_expression_attribute_names(condition.names())
            .set_expression_attribute_values(condition.values())
            .condition_expression(condition.text);
        TransactWriteItem::builder().put(built(put.build())).build()
    }
}
