//! Requests to one table. They do what the SDK leaves to its caller: retrying after a conflict with a transaction,
//! sending a batch's unprocessed items again, and paging.

use aws_sdk_dynamodb::error::{BuildError, ProvideErrorMetadata, SdkError};
use aws_sdk_dynamodb::operation::delete_item::DeleteItemError;
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::types::ReturnValuesOnConditionCheckFailure::AllOld;
use aws_sdk_dynamodb::types::{DeleteRequest, KeysAndAttributes, PutRequest, WriteRequest};
use futures::future::try_join_all;
use pontoon_core::port::store::{MAX_PAGE_BYTES, StoreError};

use crate::expression::Expression;
use crate::item::{Attributes, Found, NewItem};
use crate::resource::{MAX_ROUNDS, Resource};

const MAX_BATCH_WRITES: usize = 25;

pub(crate) struct Table(pub Resource);

/// How a conditional write ended.
pub(crate) enum Conditional {
    Applied,
    /// The condition failed, and this is the item that the table holds. After an SDK retry, that can be this very
    /// write.
    Refused(Option<Found>),
}

/// One reply to a query. It can be empty with more to come.
pub(crate) struct Items {
    pub items: Vec<Found>,
    /// The sort key to go on after, unless this is the end.
    pub next: Option<String>,
}

impl Items {
    /// Unpacks the items. They may then be many times larger than the reply was, so the page may have to end early.
    pub fn unpacked(self) -> Result<Self, StoreError> {
        let (mut items, mut bytes) = (Vec::<Found>::new(), 0);
        for item in self.items {
            let item = item.unpacked()?;
            bytes += item.optional_text("payload").map_or(0, str::len);
            if let Some(last) = items.last().filter(|_| bytes > MAX_PAGE_BYTES) {
                return Ok(Self { next: Some(last.text("sk")?.to_owned()), items });
            }
            items.push(item);
        }
        Ok(Self { items, next: self.next })
    }
}

pub(crate) fn built<T>(result: Result<T, BuildError>) -> T {
    result.expect("every required field of a request is set")
}

impl Table {
    pub fn client(&self) -> &aws_sdk_dynamodb::Client {
        self.0.clients.dynamodb()
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub async fn get(&self, key: Attributes) -> Result<Option<Found>, StoreError> {
        let request = self.client().get_item().table_name(self.name()).set_key(Some(key)).consistent_read(true);
        self.0.call(request.send()).await?.item.map(Found::new).transpose()
    }

    /// Those of up to 100 `keys` that exist, in any order.
    pub async fn get_all(&self, mut keys: Vec<Attributes>) -> Result<Vec<Found>, StoreError> {
        let mut found = Vec::new();
        for round in 0..MAX_ROUNDS {
            if keys.is_empty() {
                break;
            }
            self.0.pause(round).await;
            let wanted = built(KeysAndAttributes::builder().set_keys(Some(keys)).consistent_read(true).build());
            let reply = self.0.call(self.client().batch_get_item().request_items(self.name(), wanted).send()).await?;
            found.extend(reply.responses.unwrap_or_default().into_values().flatten());
            keys = reply.unprocessed_keys.unwrap_or_default().into_values().flat_map(|left| left.keys).collect();
        }
        if keys.is_empty() { found.into_iter().map(Found::new).collect() } else { Err(self.0.busy()) }
    }

    /// Up to `limit` items of one partition key, and 1 MB at most. `only` names the attributes to return, if not all.
    pub async fn query(
        &self,
        pk: &str,
        after: Option<&str>,
        limit: usize,
        only: Option<&str>,
    ) -> Result<Items, StoreError> {
        // Everything sorts after an empty key, which DynamoDB would refuse.
        let range = match after.filter(|after| !after.is_empty()) {
            Some(after) => Expression::new("#pk = :pk AND #sk > :after").with(":after", after),
            None => Expression::new("#pk = :pk"),
        };
        let range = range.with(":pk", pk);
        let request = (self.client().query().table_name(self.name()).consistent_read(true))
            .key_condition_expression(&range.text)
            .set_projection_expression(only.map(str::to_owned))
            .set_expression_attribute_names(range.names_beside(only.unwrap_or_default()))
            .set_expression_attribute_values(range.values())
            .limit(i32::try_from(limit.max(1)).unwrap_or(i32::MAX));
        let reply = self.0.call(request.send()).await?;
        let next = reply.last_evaluated_key.and_then(|key| key.get("sk")?.as_s().ok().cloned());
        Ok(Items { items: reply.items.into_iter().flatten().map(Found::new).collect::<Result<_, _>>()?, next })
    }

    /// The first `up_to` items of one partition key, however many pages that takes.
    pub async fn query_all(&self, pk: &str, up_to: usize, only: Option<&str>) -> Result<Vec<Found>, StoreError> {
        let mut all = Vec::new();
        let mut after = None;
        while all.len() < up_to {
            let page = self.query(pk, after.as_deref(), up_to - all.len(), only).await?;
            all.extend(page.items);
            after = page.next;
            if after.is_none() {
                break;
            }
        }
        Ok(all)
    }

    pub async fn put(&self, item: NewItem, condition: &Expression) -> Result<Conditional, StoreError> {
        let request = (self.client().put_item().table_name(self.name()).set_item(Some(item.0)))
            .condition_expression(&condition.text)
            .set_expression_attribute_names(condition.names())
            .set_expression_attribute_values(condition.values())
            .return_values_on_condition_check_failure(AllOld);
        match self.past_transactions(|| request.clone().send()).await? {
            Ok(_) => Ok(Conditional::Applied),
            Err(error) => match error.as_service_error() {
                Some(PutItemError::ConditionalCheckFailedException(refusal)) => refused(refusal.item()),
                _ => Err(self.0.failed(&error)),
            },
        }
    }

    pub async fn delete(&self, key: Attributes, condition: &Expression) -> Result<Conditional, StoreError> {
        let request = (self.client().delete_item().table_name(self.name()).set_key(Some(key)))
            .condition_expression(&condition.text)
            .set_expression_attribute_names(condition.names())
            .set_expression_attribute_values(condition.values())
            .return_values_on_condition_check_failure(AllOld);
        match self.past_transactions(|| request.clone().send()).await? {
            Ok(_) => Ok(Conditional::Applied),
            Err(error) => match error.as_service_error() {
                Some(DeleteItemError::ConditionalCheckFailedException(refusal)) => refused(refusal.item()),
                _ => Err(self.0.failed(&error)),
            },
        }
    }

    pub async fn put_all(&self, items: Vec<NewItem>) -> Result<(), StoreError> {
        let put = |item: NewItem| built(PutRequest::builder().set_item(Some(item.0)).build());
        self.write_all(items.into_iter().map(|item| WriteRequest::builder().put_request(put(item)).build()).collect())
            .await
    }

    pub async fn delete_all(&self, keys: Vec<Attributes>) -> Result<(), StoreError> {
        let delete = |key| built(DeleteRequest::builder().set_key(Some(key)).build());
        self.write_all(
            keys.into_iter().map(|key| WriteRequest::builder().delete_request(delete(key)).build()).collect(),
        )
        .await
    }

    async fn write_all(&self, mut writes: Vec<WriteRequest>) -> Result<(), StoreError> {
        let mut batches = Vec::new();
        while !writes.is_empty() {
            batches.push(self.write_batch(writes.drain(..writes.len().min(MAX_BATCH_WRITES)).collect()));
        }
        try_join_all(batches).await.map(drop)
    }

    async fn write_batch(&self, mut writes: Vec<WriteRequest>) -> Result<(), StoreError> {
        for round in 0..MAX_ROUNDS {
            self.0.pause(round).await;
            let request = self.client().batch_write_item().request_items(self.name(), writes);
            let reply = self.past_transactions(|| request.clone().send()).await?;
            let left = reply.map_err(|error| self.0.failed(&error))?.unprocessed_items;
            writes = left.unwrap_or_default().into_values().flatten().collect();
            if writes.is_empty() {
                return Ok(());
            }
        }
        Err(self.0.busy())
    }

    /// Sends a write again if it met a running transaction on its item. The SDK does not retry that error.
    async fn past_transactions<T, E, F>(&self, send: impl Fn() -> F) -> Result<Result<T, SdkError<E>>, StoreError>
    where
        E: ProvideErrorMetadata,
        F: Future<Output = Result<T, SdkError<E>>>,
    {
        for round in 0..MAX_ROUNDS {
            self.0.pause(round).await;
            match self.0.in_time(send()).await? {
                Err(error) if error.code() == Some("TransactionConflictException") => {}
                reply => return Ok(reply),
            }
        }
        Err(self.0.busy())
    }
}

fn refused(held: Option<&Attributes>) -> Result<Conditional, StoreError> {
    held.cloned().map(Found::new).transpose().map(Conditional::Refused)
}
