//! Shared state in SQLite.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::port::state::{Item, Key, StateStore, Swap};
use pontoon_core::port::store::StoreError;
use rusqlite::{Connection, OptionalExtension, Row};

use super::database::Database;
use super::{from_column, to_column};

pub(super) struct SqliteState(pub Arc<Database>);

fn read_item(row: &Row) -> rusqlite::Result<Item> {
    let expires_at = row.get::<_, Option<i64>>("expires_ms")?.map(from_column);
    Ok(Item { value: row.get("value")?, token: row.get("token")?, expires_at })
}

fn find(connection: &Connection, key: &Key) -> rusqlite::Result<Option<Item>> {
    let mut select = connection.prepare_cached("SELECT * FROM state WHERE space = ? AND name = ?")?;
    select.query_row([&key.space, &key.name], read_item).optional()
}

#[async_trait]
impl StateStore for SqliteState {
    async fn get(&self, key: &Key) -> Result<Option<Item>, StoreError> {
        let key = key.clone();
        self.0.read(move |connection: &Connection| find(connection, &key)).await
    }

    async fn swap(&self, key: &Key, expected: Option<&str>, item: Option<&Item>) -> Result<Swap, StoreError> {
        let (key, expected, item) = (key.clone(), expected.map(str::to_owned), item.cloned());
        let swap = move |connection: &Connection| {
            let held = find(connection, &key)?;
            if held.as_ref().map(|held| &held.token) != expected.as_ref() {
                return Ok(Swap::Conflict(held));
            }
            let Key { space, name } = key;
            match item {
                Some(item) => connection
                    .prepare_cached(
                        "REPLACE INTO state (space, name, token, expires_ms, value) VALUES (?, ?, ?, ?, ?)",
                    )?
                    .execute((space, name, item.token, item.expires_at.map(to_column), item.value))?,
                None => connection
                    .prepare_cached("DELETE FROM state WHERE space = ? AND name = ?")?
                    .execute([space, name])?,
            };
            Ok(Swap::Done)
        };
        self.0.write(swap).await
    }

    async fn list(&self, space: &str) -> Result<Vec<(String, Item)>, StoreError> {
        let space = space.to_owned();
        let list = move |connection: &Connection| {
            let mut select = connection.prepare_cached("SELECT * FROM state WHERE space = ? ORDER BY name")?;
            select.query_map([space], |row| Ok((row.get("name")?, read_item(row)?)))?.collect()
        };
        self.0.read(list).await
    }
}
