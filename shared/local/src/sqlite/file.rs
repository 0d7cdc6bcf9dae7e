//! One open file: its format, its transactions, and what its errors mean.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::port::store::{FIRST_FORMAT, FORMAT_VERSION, StoreError};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use super::to_column;

/// "PNTN", which tells our files from other programs'.
const APPLICATION_ID: u32 = 0x504E_544E;
/// The most expired rows that one commit deletes from each table. It keeps a commit short when many have piled up.
const MAX_COMPACTED: u32 = 10_000;
const MAX_JOURNAL_SWITCHES: usize = 100;

/// Why a transaction failed.
pub(super) enum Trouble {
    Sqlite(rusqlite::Error),
    Refused(String),
}

impl From<rusqlite::Error> for Trouble {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<std::io::Error> for Trouble {
    fn from(error: std::io::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

impl Trouble {
    pub fn at(self, path: &Path) -> StoreError {
        let detail = |cause: &dyn std::fmt::Display| format!("the SQLite file {path:?} cannot be used: {cause}");
        match self {
            Self::Sqlite(error) if passes(&error) => StoreError::Unavailable(detail(&error)),
            Self::Sqlite(error) => StoreError::Broken(detail(&error)),
            Self::Refused(cause) => StoreError::Broken(detail(&cause)),
        }
    }
}

fn passes(error: &rusqlite::Error) -> bool {
    use ErrorCode::{DatabaseBusy, DatabaseLocked, FileLockingProtocolFailed, OutOfMemory};
    matches!(error.sqlite_error_code(), Some(DatabaseBusy | DatabaseLocked | FileLockingProtocolFailed | OutOfMemory))
}

pub(super) struct File {
    connection: Connection,
    path: PathBuf,
    identity: u64,
}

impl File {
    /// Opens the file, or makes it. One that is newer, or not ours, is left untouched.
    pub fn open(path: &Path, lock_timeout: Duration) -> Result<Self, Trouble> {
        // Made absolute, since SQLite does not take `:memory:` or `file:...` as the name of a file.
        let path = std::path::absolute(path)?;
        path.parent().map(std::fs::create_dir_all).transpose()?;
        let mut connection = Connection::open(&path)?;
        connection.busy_timeout(lock_timeout.min(Duration::from_millis(i32::MAX as u64)))?;
        connection.set_prepared_statement_cache_capacity(32);
        if is_blank(&*connection.transaction()?)? {
            create(&mut connection)?;
        }
        // A message is acknowledged once its write is committed, so a commit must survive a power cut.
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216")?;
        Ok(Self { connection, identity: identity(&path)?, path })
    }

    /// Whether the path still names the file that is open. SQLite would go on committing to one that was deleted or
    /// replaced.
    pub fn is_in_place(&self) -> bool {
        identity(&self.path).is_ok_and(|identity| identity == self.identity)
    }

    /// Checks the format each time, because another process may have raised it.
    pub fn begin(&mut self, behavior: TransactionBehavior) -> Result<Transaction<'_>, Trouble> {
        let transaction = self.connection.transaction_with_behavior(behavior)?;
        check_version(&transaction)?;
        Ok(transaction)
    }
}

/// Deletes rows that have expired. Later rows reuse their space. The table `markers` holds the tombstones.
pub(super) fn compact(connection: &Connection, now: Timestamp) -> rusqlite::Result<()> {
    for table in ["state", "markers", "dead_letters"] {
        let expired = format!("SELECT rowid FROM {table} WHERE expires_ms BETWEEN 0 AND ? LIMIT {MAX_COMPACTED}");
        connection
            .prepare_cached(&format!("DELETE FROM {table} WHERE rowid IN ({expired})"))?
            .execute([to_column(now)])?;
    }
    Ok(())
}

fn create(connection: &mut Connection) -> Result<(), Trouble> {
    // When processes race to switch the journal mode, SQLite fails the losers at once, whatever the busy timeout. So
    // retry.
    let switch = || connection.execute_batch("PRAGMA journal_mode = WAL");
    let settled = std::iter::repeat_with(switch).take(MAX_JOURNAL_SWITCHES).find(|it| !it.as_ref().is_err_and(passes));
    settled.unwrap_or_else(switch)?;

    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if is_blank(&transaction)? {
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FIRST_FORMAT)?;
    }
    Ok(transaction.commit()?)
}

/// Whether the file holds nothing yet. It is an error if the file is another program's, or has a newer format.
fn is_blank(connection: &Connection) -> Result<bool, Trouble> {
    let application: i64 = connection.pragma_query_value(None, "application_id", |row| row.get(0))?;
    if application == i64::from(APPLICATION_ID) {
        return check_version(connection).map(|()| false);
    }
    if application != 0 || connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])? {
        return Err(Trouble::Refused("it belongs to another program".into()));
    }
    Ok(true)
}

fn check_version(connection: &Connection) -> Result<(), Trouble> {
    let version: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version > i64::from(FORMAT_VERSION) {
        return Err(Trouble::Refused(format!(
            "it has format {version}, and this release reads up to {FORMAT_VERSION}"
        )));
    }
    Ok(())
}

#[cfg(unix)]
fn identity(path: &Path) -> std::io::Result<u64> {
    path.metadata().map(|file| std::os::unix::fs::MetadataExt::ino(&file))
}

/// On these systems an open file cannot be replaced, so it is enough that the path exists.
#[cfg(not(unix))]
fn identity(path: &Path) -> std::io::Result<u64> {
    path.metadata().map(|_| 0)
}
