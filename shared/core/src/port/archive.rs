//! The archive: where the history of messages is kept.
//!
//! A backend only stores named bytes. The engine decides what they hold and when they go, so every backend has the same
//! format and the same rules for retention.

use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use super::store::StoreError;

/// The most names that one call lists.
pub const MAX_LISTED: usize = 1000;
/// The largest pack that every [`PackQueue`] must take. In base64 it is under 256 KiB.
pub const MAX_PACK_BYTES: usize = 190_000;

/// One object of a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listed {
    pub name: String,
    pub bytes: u64,
}

impl Listed {
    pub fn new(name: impl Into<String>, bytes: u64) -> Self {
        Self { name: name.into(), bytes }
    }
}

/// Objects by name. A name is at most 300 of `A-Z a-z 0-9 _ . - /`, and an object is never empty.
///
/// A write is durable when it returns `Ok`, and every later read or listing sees it. No call reaches anything that was
/// not written through this port, whatever else shares its bucket or file.
#[async_trait]
pub trait ArchiveStore: Send + Sync {
    /// Replaces any object of that name.
    async fn put(&self, name: &str, content: Bytes) -> Result<(), StoreError>;

    /// The whole object, or the bytes in `range`, which is not empty and lies inside it.
    async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>, StoreError>;

    /// The first [`MAX_LISTED`] objects whose names begin with `prefix` and sort after `after`, in bytewise order. Fewer
    /// than that means that there are no more.
    async fn list(&self, prefix: &str, after: &str) -> Result<Vec<Listed>, StoreError>;

    /// Deleting an object that does not exist succeeds.
    async fn delete(&self, name: &str) -> Result<(), StoreError>;

    /// A cheaper way in for small packs. Without one, each pack is an object until it is gathered.
    fn queue(&self) -> Option<&dyn PackQueue> {
        None
    }
}

/// One receipt of a pack.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Received {
    pub pack: Bytes,
    pub receipt: String,
}

impl Received {
    pub fn new(pack: Bytes, receipt: impl Into<String>) -> Self {
        Self { pack, receipt: receipt.into() }
    }
}

/// Keeps each pack until it is acknowledged. It may hand packs out in any order, and more than once.
#[async_trait]
pub trait PackQueue: Send + Sync {
    /// The pack is durable when this returns `Ok`.
    async fn send(&self, pack: Bytes) -> Result<(), StoreError>;

    /// Up to ten packs, which then stay hidden for `hide_for`. It gives none only if all are hidden or gone.
    async fn receive(&self, hide_for: Duration) -> Result<Vec<Received>, StoreError>;

    /// Removes the packs of up to ten receipts.
    async fn acknowledge(&self, receipts: &[String]) -> Result<(), StoreError>;
}
