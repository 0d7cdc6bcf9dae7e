//! The archive in SQLite. Its table is made by the first write, so a file that has no archive stays as it was.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::Bytes;
use pontoon_core::port::archive::{ArchiveStore, Listed, MAX_LISTED};
use pontoon_core::port::store::StoreError;
use rusqlite::{Connection, OptionalExtension, Row};

use super::database::{Database, Work};

const CREATE: &str = "CREATE TABLE IF NOT EXISTS archive (name TEXT PRIMARY KEY, content BLOB NOT NULL) STRICT";

pub(super) struct SqliteArchive(pub Arc<Database>);

/// Does `work` unless there is no table yet.
fn if_made<T: Default>(work: impl Work<T>) -> impl Work<T> {
    |connection: &Connection| match connection.table_exists(None, "archive")? {
        true => work(connection),
        false => Ok(T::default()),
    }
}

#[async_trait]
impl ArchiveStore for SqliteArchive {
    async fn put(&self, name: &str, content: Bytes) -> Result<(), StoreError> {
        let name = name.to_owned();
        let put = move |connection: &Connection| {
            connection.execute_batch(CREATE)?;
            connection
                .prepare_cached("REPLACE INTO archive (name, content) VALUES (?, ?)")?
                .execute((name, &content[..]))
        };
        self.0.write(put).await.map(drop)
    }

    async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>, StoreError> {
        let (name, Range { start, end }) = (name.to_owned(), range.unwrap_or(0..i32::MAX as u64));
        let get = move |connection: &Connection| {
            let mut select = connection.prepare_cached("SELECT substr(content, ?, ?) FROM archive WHERE name = ?")?;
            let place = (start.cast_signed() + 1, (end - start).cast_signed(), name);
            select.query_row(place, |row| row.get::<_, Vec<u8>>(0)).optional()
        };
        Ok(self.0.read(if_made(get)).await?.map(Bytes::from))
    }

    async fn list(&self, prefix: &str, after: &str) -> Result<Vec<Listed>, StoreError> {
        // No name has a `~`, which sorts after every character that one can have.
        let bounds = (after.to_owned(), prefix.to_owned(), format!("{prefix}~"), MAX_LISTED as i64);
        let list = move |connection: &Connection| {
            let mut select = connection.prepare_cached(
                "SELECT name, length(content) FROM archive WHERE name > ? AND name BETWEEN ? AND ? ORDER BY name LIMIT ?",
            )?;
            let listed = |row: &Row| Ok(Listed::new(row.get::<_, String>(0)?, row.get::<_, i64>(1)?.cast_unsigned()));
            select.query_map(bounds, listed)?.collect()
        };
        self.0.read(if_made(list)).await
    }

    async fn delete(&self, name: &str) -> Result<(), StoreError> {
        let name = name.to_owned();
        let delete = move |connection: &Connection| {
            connection.prepare_cached("DELETE FROM archive WHERE name = ?")?.execute([name])
        };
        self.0.write(if_made(delete)).await.map(drop)
    }
}
