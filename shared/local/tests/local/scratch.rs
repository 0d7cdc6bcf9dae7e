//! A SQLite file that lasts for one test.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pontoon_core::port::store::StoreSpec;
use pontoon_core::time::SystemClock;
use pontoon_local::Sqlite;
use rusqlite::Connection;
use tempfile::TempDir;

pub struct Scratch {
    /// In a folder that does not exist yet.
    pub path: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        Self { path: folder.path().join("state/stores.sqlite"), _folder: folder }
    }

    /// Each has a connection of its own, as another process would.
    pub fn backend(&self) -> Sqlite {
        backend(&self.path)
    }

    /// The file as another program sees it.
    pub fn outsider(&self) -> Connection {
        std::fs::create_dir_all(self.path.parent().unwrap()).unwrap();
        Connection::open(&self.path).unwrap()
    }

    pub fn bytes(&self) -> Vec<u8> {
        std::fs::read(&self.path).unwrap()
    }
}

pub fn backend(path: &Path) -> Sqlite {
    Sqlite::new(path, Arc::new(SystemClock))
}

/// Patient enough for a loaded machine.
pub fn spec() -> StoreSpec {
    let mut spec = StoreSpec::new("sqlite");
    spec.operation_timeout = "2m".parse().unwrap();
    spec
}
