//! The objects of large dead letters.
//!
//! TTL deletes an item and tells nobody. So an object that expires has the time in its key, where
//! it sorts oldest first and a sweep finds it without the item.

use futures::future::join_all;
use pontoon_core::Timestamp;
use pontoon_core::digest::digest;
use pontoon_core::port::dead_letters::Failure;

use super::DynamoDeadLetters;

const MAX_SWEPT: u16 = 100;
/// Covers a copy whose clock is behind, and which still shows the entry.
const GRACE: std::time::Duration = std::time::Duration::from_secs(15 * 60);

impl DynamoDeadLetters {
    /// No two writes share a key, so deleting one write's object can never take another's.
    pub(super) fn object_key(&self, failure: &Failure, round: u32) -> String {
        let folder = match self.retention.end(failure.failed_at) {
            Some(end) => self.expiring_at(end),
            None => format!("dead-letters/{}/kept", self.table.name()),
        };
        format!("{folder}/{}-{round}", digest([&failure.id.0, &failure.token]))
    }

    /// Deletes the oldest objects whose entries have expired. If that fails, the next sweep will.
    pub(super) async fn sweep(&self) {
        let due = self.expiring_at(self.now() - GRACE);
        match self.bucket.first_keys(&self.expiring(), MAX_SWEPT).await {
            Ok(keys) => drop(join_all(keys.iter().filter(|key| **key < due).map(|key| self.bucket.discard(key))).await),
            Err(error) => tracing::warn!(%error, "the objects of expired dead letters could not be listed"),
        }
    }

    fn expiring(&self) -> String {
        format!("dead-letters/{}/expiring/", self.table.name())
    }

    fn expiring_at(&self, end: Timestamp) -> String {
        format!("{}{:020}", self.expiring(), end.as_millis())
    }
}
