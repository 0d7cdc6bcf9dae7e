//! Stores in a SQLite file. All roles may share one file, and so may the processes of one
//! machine.

mod archive;
mod database;
mod dead_letters;
mod file;
mod outbox;
mod state;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pontoon_core::extension::{Reach, StoreType};
use pontoon_core::port::archive::ArchiveStore;
use pontoon_core::port::dead_letters::DeadLetterStore;
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::{Clock, Timestamp};

use self::archive::SqliteArchive;
use self::database::Database;
use self::dead_letters::SqliteDeadLetters;
use self::outbox::SqliteOutbox;
use self::state::SqliteState;

/// The store type `sqlite`. Its stores must be called inside a Tokio runtime.
pub struct Sqlite {
    default_path: PathBuf,
    clock: Arc<dyn Clock>,
    /// Stores that name the same file and timeout share a connection, so that their writes can share a commit.
    databases: Mutex<BTreeMap<(PathBuf, Duration), Arc<Database>>>,
}

impl Sqlite {
    /// `default_path` serves a store that names no `path`. No file is made until a store is used.
    pub fn new(default_path: impl Into<PathBuf>, clock: Arc<dyn Clock>) -> Self {
        Self { default_path: default_path.into(), clock, databases: Mutex::default() }
    }

    fn database(&self, spec: &StoreSpec) -> Arc<Database> {
        let path = spec.location.as_ref().map_or_else(|| self.default_path.clone(), PathBuf::from);
        let create =
            |(path, timeout): &(PathBuf, Duration)| Arc::new(Database::new(path, *timeout, self.clock.clone()));
        self.databases.lock().entry((path, spec.operation_timeout.0)).or_insert_with_key(create).clone()
    }
}

impl StoreType for Sqlite {
    fn name(&self) -> &'static str {
        "sqlite"
    }

    fn reach(&self) -> Reach {
        Reach::Machine
    }

    fn open_state(&self, spec: &StoreSpec) -> Result<Arc<dyn StateStore>, StoreError> {
        Ok(Arc::new(SqliteState(self.database(spec))))
    }

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        Ok(Arc::new(SqliteOutbox { database: self.database(spec), spec: spec.clone() }))
    }

    fn open_dead_letters(&self, spec: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>, StoreError> {
        Ok(Arc::new(SqliteDeadLetters { database: self.database(spec), retention: spec.retention }))
    }

    fn open_archive(&self, spec: &StoreSpec) -> Result<Arc<dyn ArchiveStore>, StoreError> {
        Ok(Arc::new(SqliteArchive(self.database(spec))))
    }
}

/// SQLite's integers are signed, so a time in the top half of the range is stored as negative.
fn to_column(time: Timestamp) -> i64 {
    time.as_millis().cast_signed()
}

fn from_column(millis: i64) -> Timestamp {
    Timestamp::from_millis(millis.cast_unsigned())
}
