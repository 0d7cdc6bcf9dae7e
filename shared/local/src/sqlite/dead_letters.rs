//! Dead letters in SQLite.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::Message;
use pontoon_core::port::dead_letters::{DeadLetter, DeadLetterStore, EntryId, Failure, Page};
use pontoon_core::port::store::{Retention, StoreError, Stored, decode, encode};
use rusqlite::{Connection, OptionalExtension, Row};

use super::database::Database;
use super::to_column;
use crate::rules::{PageRoom, inline};

/// The entries of the route `?1` that have not expired at `?2`.
const LIVE: &str = "FROM dead_letters WHERE route = ?1 AND coalesce(expires_ms, -1) NOT BETWEEN 0 AND ?2";

pub(super) struct SqliteDeadLetters {
    pub database: Arc<Database>,
    pub retention: Retention,
}

/// The parameters of [`LIVE`], and an id as `?3`.
type Place = (String, i64, String);

impl SqliteDeadLetters {
    fn place(&self, route: &str, id: &str) -> Place {
        (route.to_owned(), to_column(self.database.clock.now()), id.to_owned())
    }
}

fn find<T>(connection: &Connection, at: &Place, read: fn(&Row) -> rusqlite::Result<T>) -> rusqlite::Result<Option<T>> {
    connection.prepare_cached(&format!("SELECT * {LIVE} AND id = ?3"))?.query_row(at.clone(), read).optional()
}

fn read_json(row: &Row) -> rusqlite::Result<(String, String)> {
    Ok((row.get("failure")?, row.get("payload")?))
}

fn parse((failure, message): (String, String)) -> Result<DeadLetter, StoreError> {
    Ok(DeadLetter { failure: decode(&failure)?, message: Stored::Inline(decode(&message)?) })
}

#[async_trait]
impl DeadLetterStore for SqliteDeadLetters {
    async fn put(&self, failure: &Failure, message: &Message) -> Result<(), StoreError> {
        let place = self.place(failure.id.route(), &failure.id.0);
        let (token, redrives) = (failure.token.clone(), failure.redrives);
        let expires_ms = self.retention.end(failure.failed_at).map(to_column);
        let (failure, message) = (encode(failure), encode(message));
        let put = move |connection: &Connection| {
            if find(connection, &place, |row| row.get("redrives"))?.is_none_or(|held: u32| held <= redrives) {
                let mut write = connection.prepare_cached("REPLACE INTO dead_letters VALUES (?, ?, ?, ?, ?, ?, ?)")?;
                write.execute((place.0, place.2, token, redrives, expires_ms, failure, message))?;
            }
            Ok(())
        };
        self.database.write(put).await
    }

    async fn get(&self, id: &EntryId) -> Result<Option<DeadLetter>, StoreError> {
        let place = self.place(id.route(), &id.0);
        self.database
            .read(move |connection: &Connection| find(connection, &place, read_json))
            .await?
            .map(parse)
            .transpose()
    }

    async fn routes(&self) -> Result<Vec<String>, StoreError> {
        let routes = |connection: &Connection| {
            let mut select = connection.prepare_cached("SELECT DISTINCT route FROM dead_letters ORDER BY route")?;
            select.query_map([], |row| row.get(0))?.collect()
        };
        self.database.read(routes).await
    }

    async fn list(&self, route: &str, after: Option<&EntryId>, limit: usize) -> Result<Page, StoreError> {
        let place = self.place(route, after.map_or("", |after| &after.0));
        let list = move |connection: &Connection| {
            let mut select = connection.prepare_cached(&format!("SELECT * {LIVE} AND id > ?3 ORDER BY id"))?;
            PageRoom::new(limit).fill(select.query_map(place, read_json)?, |(_, message)| message.len())
        };
        let (rows, more) = self.database.read(list).await?;
        let entries: Vec<_> = rows.into_iter().map(parse).collect::<Result<_, _>>()?;
        Ok(Page { next: entries.last().filter(|_| more).map(|last| last.failure.id.clone()), entries })
    }

    async fn load(&self, entry: &DeadLetter) -> Result<Option<Box<Message>>, StoreError> {
        Ok(inline(&entry.message))
    }

    async fn remove(&self, entry: &DeadLetter) -> Result<bool, StoreError> {
        let (place, token) = (self.place(entry.failure.id.route(), &entry.failure.id.0), entry.failure.token.clone());
        let remove = move |connection: &Connection| {
            let is_unchanged =
                find(connection, &place, |row| row.get("token"))?.is_none_or(|held: String| held == token);
            if is_unchanged {
                let mut delete = connection.prepare_cached("DELETE FROM dead_letters WHERE route = ? AND id = ?")?;
                delete.execute([place.0, place.2])?;
            }
            Ok(is_unchanged)
        };
        self.database.write(remove).await
    }
}
