//! The outbox in SQLite. A row has room for any payload, so none is swapped out.
//!
//! Tombstones are in the table `markers`, and the column `mark` of `fences` is the epoch.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::Timestamp;
use pontoon_core::fencing::{Claim, holds, may_claim};
use pontoon_core::port::outbox::{
    Backlog, Fence, Fenced, MAX_PAGE, OutboxStore, Page, Payload, Persisted, Position, Record,
};
use pontoon_core::port::store::{StoreError, StoreSpec, Stored, decode, encode};
use rusqlite::{Connection, OptionalExtension, Row};

use super::database::Database;
use super::{from_column, to_column};
use crate::rules::{PageRoom, contest, inline};

pub(super) struct SqliteOutbox {
    pub database: Arc<Database>,
    pub spec: StoreSpec,
}

/// What tells a record from every other.
struct Identity {
    position: String,
    id: String,
    rank: Option<String>,
}

impl Identity {
    fn of(record: &&Record) -> Self {
        Self { position: record.position.0.clone(), id: record.id.clone(), rank: record.rank.clone() }
    }

    /// `None` if the record has no tombstone, and otherwise the tombstone's rank, which only a last value has.
    fn tombstone_rank(&self, connection: &Connection) -> rusqlite::Result<Option<Option<String>>> {
        let mut select = connection.prepare_cached("SELECT rank FROM markers WHERE id = ?")?;
        select.query_row([&self.id], |row| row.get(0)).optional()
    }
}

/// A record whose JSON is not yet parsed. That is done after the transaction, so that a bad row fails only its own
/// call, and not all that share the transaction.
struct RawRecord {
    identity: Identity,
    revision: i64,
    created_ms: i64,
    progress: String,
    payload: String,
}

impl RawRecord {
    fn read(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            identity: Identity { position: row.get("position")?, id: row.get("id")?, rank: row.get("rank")? },
            revision: row.get("revision")?,
            created_ms: row.get("created_ms")?,
            progress: row.get("progress")?,
            payload: row.get("payload")?,
        })
    }

    fn parse(self) -> Result<Record, StoreError> {
        Ok(Record {
            position: Position(self.identity.position),
            id: self.identity.id,
            rank: self.identity.rank,
            revision: self.revision.cast_unsigned(),
            created_at: from_column(self.created_ms),
            progress: decode(&self.progress)?,
            payload: Stored::Inline(decode(&self.payload)?),
        })
    }
}

fn last_claim(connection: &Connection, partition: &str) -> rusqlite::Result<Option<Claim>> {
    let read = |row: &Row| {
        let fence = Fence { version: row.get::<_, i64>("mark")?.cast_unsigned(), owner: row.get("owner")? };
        Ok(Claim::new(fence, from_column(row.get("claimed_ms")?)))
    };
    connection.prepare_cached("SELECT * FROM fences WHERE partition = ?")?.query_row([partition], read).optional()
}

#[async_trait]
impl OutboxStore for SqliteOutbox {
    async fn persist(&self, partition: &str, record: &Record, _: Option<usize>) -> Result<Persisted, StoreError> {
        let (partition, Identity { position, id, rank }) = (partition.to_owned(), Identity::of(&record));
        let (revision, created_ms) = (record.revision.cast_signed(), to_column(record.created_at));
        let (progress, payload) = (encode(&record.progress), encode(record.payload_to_persist()?));
        let persist = move |connection: &Connection| {
            let mut select =
                connection.prepare_cached("SELECT rank FROM outbox WHERE partition = ? AND position = ?")?;
            let held = select.query_row([&partition, &position], |row| row.get(0)).optional()?;
            let outcome = held.map_or(Persisted::Written, |held| contest(&held, &rank));
            if outcome == Persisted::Written {
                let mut write = connection.prepare_cached("REPLACE INTO outbox VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
                write.execute((partition, position, id, rank, revision, created_ms, progress, payload))?;
            }
            Ok(outcome)
        };
        self.database.write(persist).await
    }

    async fn read(&self, partition: &str, after: Option<&Position>, limit: usize) -> Result<Page, StoreError> {
        let range = [partition, after.map_or("", |after| &after.0)].map(str::to_owned);
        let read = move |connection: &Connection| {
            let sql = "SELECT * FROM outbox WHERE partition = ? AND position > ? ORDER BY position";
            let mut select = connection.prepare_cached(sql)?;
            PageRoom::new(limit.min(MAX_PAGE)).fill(select.query_map(range, RawRecord::read)?, |raw| raw.payload.len())
        };
        let (rows, more) = self.database.read(read).await?;
        Ok(Page { records: rows.into_iter().map(RawRecord::parse).collect::<Result<_, _>>()?, more })
    }

    async fn claim(&self, partition: &str, fence: &Fence, now: Timestamp) -> Result<Fenced, StoreError> {
        let (partition, fence, stale_after) = (partition.to_owned(), fence.clone(), self.spec.stale_claim_duration.0);
        let claim = move |connection: &Connection| {
            let answer = may_claim(last_claim(connection, &partition)?.as_ref(), &fence, now, stale_after);
            if answer == Fenced::Accepted {
                let mut write = connection.prepare_cached("REPLACE INTO fences VALUES (?, ?, ?, ?)")?;
                write.execute((partition, fence.version.cast_signed(), fence.owner, to_column(now)))?;
            }
            Ok(answer)
        };
        self.database.write(claim).await
    }

    async fn finished(&self, records: &[&Record]) -> Result<Vec<bool>, StoreError> {
        let records: Vec<_> = records.iter().map(Identity::of).collect();
        let look = move |connection: &Connection| {
            records.iter().map(|it| Ok(it.tombstone_rank(connection)?.is_some_and(|rank| rank >= it.rank))).collect()
        };
        self.database.read(look).await
    }

    async fn load(&self, _: &str, record: &Record) -> Result<Option<Box<Payload>>, StoreError> {
        Ok(inline(&record.payload))
    }

    async fn reschedule(&self, partition: &str, fence: &Fence, records: &[&Record]) -> Result<Fenced, StoreError> {
        let (partition, fence) = (partition.to_owned(), fence.clone());
        let updates: Vec<_> = records.iter().map(|record| (Identity::of(record), encode(&record.progress))).collect();
        let reschedule = move |connection: &Connection| {
            let answer = holds(last_claim(connection, &partition)?.as_ref(), &fence);
            if answer == Fenced::Accepted {
                let sql = "UPDATE outbox SET progress = ? WHERE partition = ? AND position = ? AND rank IS ?";
                for (record, progress) in updates {
                    connection.prepare_cached(sql)?.execute((progress, &partition, record.position, record.rank))?;
                }
            }
            Ok(answer)
        };
        self.database.write(reschedule).await
    }

    async fn finish(&self, partition: &str, records: &[&Record], now: Timestamp) -> Result<(), StoreError> {
        let (partition, expires_ms) = (partition.to_owned(), self.spec.retention.end(now).map(to_column));
        let records: Vec<_> = records.iter().map(Identity::of).collect();
        let finish = move |connection: &Connection| {
            let mut mark = connection.prepare_cached("REPLACE INTO markers VALUES (?, ?, ?)")?;
            let sql = "DELETE FROM outbox WHERE partition = ? AND position = ? AND rank IS ?";
            for record in records {
                if record.tombstone_rank(connection)?.is_none_or(|rank| rank <= record.rank) {
                    mark.execute((&record.id, &record.rank, expires_ms))?;
                }
                connection.prepare_cached(sql)?.execute((&partition, record.position, record.rank))?;
            }
            Ok(())
        };
        self.database.write(finish).await
    }

    async fn backlog(&self, partition: &str, up_to: usize) -> Result<Backlog, StoreError> {
        let partition = partition.to_owned();
        let count = move |connection: &Connection| {
            let mut select =
                connection.prepare_cached("SELECT created_ms FROM outbox WHERE partition = ? ORDER BY position")?;
            let created = select.query_map([partition], |row| row.get(0).map(from_column))?.take(up_to);
            let created: Vec<_> = created.collect::<Result<_, _>>()?;
            Ok(Backlog { records: created.len(), oldest: created.into_iter().min() })
        };
        self.database.read(count).await
    }
}
