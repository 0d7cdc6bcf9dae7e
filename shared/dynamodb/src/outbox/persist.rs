//! Storing a record: upload its object if it needs one, and then make a conditional put.

use pontoon_core::port::outbox::{Persisted, Progress, Record};
use pontoon_core::port::store::{StoreError, Stored, encode};

use super::{DynamoOutbox, pending_key, rank};
use crate::expression::Expression;
use crate::item::{Found, MAX_INLINE_BYTES, NewItem, Placed};
use crate::resource::MAX_ROUNDS;
use crate::table::Conditional;

impl DynamoOutbox {
    pub(super) async fn write_pending(
        &self,
        partition: &str,
        record: &Record,
        swap_over: Option<usize>,
    ) -> Result<Persisted, StoreError> {
        let json = encode(record.payload_to_persist()?);
        let bytes = json.len();
        let payload = if bytes > swap_over.unwrap_or(usize::MAX).min(MAX_INLINE_BYTES) {
            self.bucket.put(self.object_key(partition, record), json).await?
        } else {
            Placed::Inline(json)
        };
        let object = payload.object().map(str::to_owned);
        let item = NewItem::at(pending_key(partition, record))
            .with("id", record.id.as_str())
            .with_some("rank", record.rank.as_deref())
            .with("revision", record.revision)
            .with("created_ms", record.created_at)
            .with_some("progress", (record.progress != Progress::default()).then(|| encode(&record.progress)))
            .with_payload(payload);

        let held = self.put_unless_outranked(item, record).await?;
        match object {
            Some(object) if held.as_ref().is_some_and(|held| held.object() != Some(&object)) => {
                self.bucket.discard(&object).await;
            }
            // This is a redelivery of a record that has been finished, and whoever finished it may have deleted the
            // object since our upload. Finish the record now. Left in the table with no object, it could outlive its
            // tombstone, and would then block its key for good.
            Some(location) if self.is_finished(record).await? => {
                let put_back = Record { payload: Stored::Swapped { bytes, location }, ..record.clone() };
                self.bury(partition, &[&put_back], self.table.0.clients.clock.now()).await?;
            }
            _ => {}
        }
        Ok(match held {
            None => Persisted::Written,
            Some(held) if rank(&held) > record.rank.as_deref() => Persisted::Superseded,
            Some(_) => Persisted::AlreadyThere,
        })
    }

    /// Returns the record of the same or a higher rank that is in the way, if there is one.
    async fn put_unless_outranked(&self, item: NewItem, record: &Record) -> Result<Option<Found>, StoreError> {
        let token = self.table.0.clients.entropy.token();
        let item = item.with("token", token.as_str()).packed();
        let mut replaced: Option<Found> = None;
        for _ in 0..MAX_ROUNDS {
            let outcome = self.table.put(item.clone(), &may_write(record, replaced.as_ref())?).await?;
            // The record that was in the way is gone now, whether this write replaced it or another did. So its object
            // can go too.
            if let Some(object) = replaced.as_ref().and_then(Found::object) {
                self.bucket.discard(object).await;
            }
            match outcome {
                Conditional::Applied => return Ok(None),
                Conditional::Refused(Some(held)) if held.text("token")? == token => return Ok(None),
                Conditional::Refused(Some(held)) if rank(&held) >= record.rank.as_deref() => return Ok(Some(held)),
                Conditional::Refused(held) => replaced = held,
            }
        }
        Err(self.table.0.busy())
    }
}

/// The condition for writing `record`. A stored record that has an object is replaced only after it has been `seen`, in
/// a refusal. If it were replaced unseen and the reply were lost, nothing would say which object to delete.
fn may_write(record: &Record, seen: Option<&Found>) -> Result<Expression, StoreError> {
    let condition = match (seen, &record.rank) {
        (Some(seen), _) => Expression::unchanged(seen.text("token")?),
        (None, Some(rank)) => {
            Expression::present_and("#rank < :rank AND attribute_not_exists(#object)").with(":rank", rank.as_str())
        }
        (None, None) => return Ok(Expression::absent()),
    };
    Ok(condition.or_absent())
}
