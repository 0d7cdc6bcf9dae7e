//! Route files with no account, no network and nothing kept.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pontoon_aws::Aws;
use pontoon_config::{Platform, Registry, RouteCompiler};
use pontoon_core::Clock;
use pontoon_core::extension::StoreType;
use pontoon_core::port::config::{Compiled, Compiler, Document};
use pontoon_core::port::store::StoreSpec;
use pontoon_core::route::{Config, Stack};
use pontoon_core::time::SystemClock;
use pontoon_dynamodb::Tables;
use pontoon_local::{Memory, Sqlite};
use pontoon_testkit::{Builder, TestBridge};

use super::LocalResources;
use super::stores::Previewed;
use crate::cli::Extend;
use crate::cli::documents::Reading;
use crate::cli::exit::Result;

/// Every type that this build knows. `sqlite` is where a SQLite store goes if it names no path.
pub(super) fn registry(
    aws: &Aws,
    sqlite: &Path,
    bucket: Option<&str>,
    extend: impl FnOnce(Registry) -> Registry,
) -> (Registry, Arc<Sqlite>) {
    let clock: Arc<dyn Clock> = Arc::new(SystemClock);
    // There is no stack to supply a table, so each store has to name its own.
    let unnamed = || String::from("table_name-is-not-set");
    let bucket = bucket.unwrap_or("bucket-is-not-set").to_owned();
    let tables = Tables { state: unnamed(), outbox: unnamed(), dead_letters: unnamed(), bucket };
    let file = || Sqlite::new(sqlite, clock.clone());
    let registry = pontoon_lambda::built_in(aws, tables).with_store(Memory::new(clock.clone())).with_store(file());
    (extend(registry), Arc::new(file()))
}

/// Every type that this build knows, none of which can reach AWS.
pub(crate) fn offline_registry(extend: Extend) -> Registry {
    let memory: Arc<dyn StoreType> = Arc::new(Memory::new(Arc::new(SystemClock)));
    let (registry, _) = registry(&Aws::offline(), Path::new(""), None, extend);
    registry.wrap_stores(|named| Arc::new(Previewed::in_place_of(named, &memory)))
}

/// Route files, read and not yet judged.
pub(crate) struct RouteFiles {
    pub documents: Vec<Document>,
    pub platform: Platform,
}

impl RouteFiles {
    pub fn read(paths: &[PathBuf], reading: &Reading) -> Result<Self> {
        reading.documents(paths).map(Self::new)
    }

    pub fn new(documents: Vec<Document>) -> Self {
        let resources = Arc::new(LocalResources::beside(&documents, Path::new("")));
        Self { documents, platform: Platform::new(Stack::offline(), StoreSpec::new("dynamodb"), resources) }
    }

    pub async fn compile(&self, extend: Extend) -> Result<Config> {
        Ok(self.compile_with_settings(extend).await?.config)
    }

    pub async fn compile_with_settings(&self, extend: Extend) -> Result<Compiled> {
        let compiler = RouteCompiler::new(offline_registry(extend), self.platform.clone());
        Ok(compiler.compile_with_settings(&self.documents).await?)
    }

    /// The test kit's bridge on these routes, with the types of `registry`.
    pub fn test_bridge(&self, registry: Registry) -> Builder {
        let builder = TestBridge::builder().registry(|_| registry).resources(self.platform.resources.clone());
        self.documents.iter().cloned().fold(builder, Builder::document)
    }
}
