//! Shared state in DynamoDB: one item for each value, and one partition key for each space.

use async_trait::async_trait;
use pontoon_core::port::state::{Item, Key, StateStore, Swap};
use pontoon_core::port::store::StoreError;

use crate::expression::Expression;
use crate::item::{Found, Kind, NewItem};
use crate::table::{Conditional, Table};

pub(crate) struct DynamoState(pub Table);

fn read(found: &Found) -> Result<Item, StoreError> {
    Ok(Item { value: found.text("value")?.into(), token: found.text("token")?.into(), expires_at: found.expires_at() })
}

#[async_trait]
impl StateStore for DynamoState {
    async fn get(&self, key: &Key) -> Result<Option<Item>, StoreError> {
        self.0.get(Kind::State.key(&key.space, &key.name)).await?.as_ref().map(read).transpose()
    }

    async fn swap(&self, key: &Key, expected: Option<&str>, item: Option<&Item>) -> Result<Swap, StoreError> {
        let key = Kind::State.key(&key.space, &key.name);
        let condition = expected.map_or_else(Expression::absent, Expression::unchanged);
        let outcome = match item {
            Some(Item { value, token, expires_at }) => {
                let new = NewItem::at(key).with("value", value.as_str()).with("token", token.as_str());
                self.0.put(new.expiring(*expires_at), &condition).await?
            }
            None => self.0.delete(key, &condition).await?,
        };
        let Conditional::Refused(held) = outcome else { return Ok(Swap::Done) };
        let held = held.as_ref().map(read).transpose()?;
        // If the SDK retried a put that had landed, the retry is refused by this very item.
        let is_own_write = item.is_some() && held.as_ref() == item;
        Ok(if is_own_write { Swap::Done } else { Swap::Conflict(held) })
    }

    async fn list(&self, space: &str) -> Result<Vec<(String, Item)>, StoreError> {
        let items = self.0.query_all(&Kind::State.pk(space), usize::MAX, None).await?;
        items.iter().map(|found| Ok((found.text("sk")?.to_owned(), read(found)?))).collect()
    }
}
