//! Route documents, schemas and secrets that a test sets by hand.

use std::collections::BTreeMap;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use pontoon_core::extension::SetupError;
use pontoon_core::port::config::{ConfigSource, Document, Resources, Secret};

/// A [`ConfigSource`] in memory.
#[derive(Default)]
pub struct MemoryDocuments(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    documents: BTreeMap<String, Document>,
    writes: u64,
    outage: Option<String>,
    reads: usize,
}

impl MemoryDocuments {
    /// Adds `document`, or replaces the one of that name.
    pub fn put(&self, document: Document) {
        let mut shelf = self.0.lock();
        shelf.writes += 1;
        let version = shelf.writes.to_string();
        shelf.documents.insert(document.name.clone(), Document { version, ..document });
    }

    /// Shows `document` again under the version that it had, as a read that lags would.
    pub fn lag_to(&self, document: Document) {
        self.0.lock().documents.insert(document.name.clone(), document);
    }

    pub fn remove(&self, name: &str) {
        self.0.lock().documents.remove(name);
    }

    /// Makes every read fail with `error`, or for `None` work again.
    pub fn set_outage(&self, error: Option<&str>) {
        self.0.lock().outage = error.map(String::from);
    }

    /// How many reads there have been.
    pub fn reads(&self) -> usize {
        self.0.lock().reads
    }
}

#[async_trait]
impl ConfigSource for MemoryDocuments {
    async fn read(&self) -> Result<Vec<Document>, String> {
        let mut shelf = self.0.lock();
        shelf.reads += 1;
        shelf.outage.clone().map_or_else(|| Ok(shelf.documents.values().cloned().collect()), Err)
    }

    fn is_older(&self, listed: &[Document], known: &[Document]) -> bool {
        let write = |document: &Document| document.version.parse::<u64>().ok();
        listed.iter().any(|one| known.iter().any(|other| one.name == other.name && write(one) < write(other)))
    }
}

/// [`Resources`] in memory.
#[derive(Clone, Default)]
pub struct MemoryResources {
    schemas: BTreeMap<String, Bytes>,
    secrets: BTreeMap<String, Secret>,
}

impl MemoryResources {
    #[must_use]
    pub fn with_schema(mut self, reference: &str, content: impl Into<Bytes>) -> Self {
        self.schemas.insert(reference.into(), content.into());
        self
    }

    #[must_use]
    pub fn with_secret(mut self, name: &str, value: &str) -> Self {
        self.secrets.insert(name.into(), Secret::new(value));
        self
    }
}

#[async_trait]
impl Resources for MemoryResources {
    async fn schema(&self, reference: &str) -> Result<Bytes, SetupError> {
        let missing = || SetupError::invalid("schema_ref", format!("the test has no schema {reference:?}"));
        self.schemas.get(reference).cloned().ok_or_else(missing)
    }

    async fn secret(&self, name: &str) -> Result<Secret, String> {
        self.secrets.get(name).cloned().ok_or_else(|| format!("the test has no secret {name:?}"))
    }
}
