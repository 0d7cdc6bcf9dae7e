//! The worklist: the partitions that may hold records, so that a sweep need not read the empty ones.
//!
//! An `Entry` is a *promise* that its partition stays listed until some time. The rules make sure that a partition is
//! never off the list while it has a record:
//!
//! 1. A writer lists the partition *before* it stores a record there, with a promise that lasts until its invocation's
//!    deadline at least. A new promise runs for five minutes more.
//! 2. Each copy remembers the promises that it has seen (`Promises`), and makes no store call while one covers its
//!    deadline.
//! 3. A drainer removes an entry only if the promise has lapsed and it then finds the partition empty. Every writer
//!    that relied on the promise has ended by then.
//! 4. The removal is conditional on the entry as it was read before that check. A writer that comes in between renews
//!    the promise first, and so makes the removal fail.
//!
//! A config with up to 16 partitions keeps no list, since reading them all is cheaper. `Listing` says whether a layout
//! keeps it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::port::outbox::{OutboxStore, Persisted, Record};
use pontoon_core::port::state::{Change, Key};
use pontoon_core::port::store::StoreError;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::Bridge;
use crate::config::Active;
use crate::layout::{Layout, Listing};

const SPACE: &str = "worklist";
/// A promise outlasts its writer's invocation by this, so that a busy partition costs one write in that time.
const PROMISED_FOR: Duration = Duration::from_secs(5 * 60);
/// An entry lapses this long after its promise ends. That covers clocks that differ, and a record whose write lands
/// after its writer has stopped waiting.
const GRACE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Entry {
    until: Timestamp,
}

impl Entry {
    fn has_lapsed(self, now: Timestamp) -> bool {
        now > self.until + GRACE
    }
}

/// The promises that this copy has seen, by the name of the partition's lease.
#[derive(Default)]
pub(crate) struct Promises(parking_lot::Mutex<HashMap<String, Arc<Mutex<Timestamp>>>>);

/// One entry of the list.
pub(crate) struct Listed {
    /// The name of the partition's lease, which is the partition's name, `@` and a digest of its outbox.
    pub name: String,
    pub has_lapsed: bool,
}

impl Listed {
    pub fn partition(&self) -> &str {
        self.name.rsplit_once('@').map_or(&self.name, |(partition, _)| partition)
    }
}

impl Bridge {
    /// Puts the record's partition on the worklist, and then stores the record there.
    pub(crate) async fn store_record(
        &self,
        active: &Active,
        layout: &Layout,
        record: &Record,
        swap_over: Option<usize>,
        deadline: Timestamp,
    ) -> Result<Persisted, StoreError> {
        let partition = layout.partition_of(&record.position);
        self.list_partition(active, layout, &partition, deadline).await?;
        active.outbox(layout)?.persist(&partition, record, swap_over).await
    }

    /// Makes sure that `partition` stays listed until `deadline`.
    pub(crate) async fn list_partition(
        &self,
        active: &Active,
        layout: &Layout,
        partition: &str,
        deadline: Timestamp,
    ) -> Result<(), StoreError> {
        if layout.listing == Listing::Off {
            return Ok(());
        }
        self.keep_listed(&active.lease_name(layout, partition), deadline).await
    }

    /// Like `list_partition`, for the partition whose lease is called `name`.
    pub(crate) async fn keep_listed(&self, name: &str, deadline: Timestamp) -> Result<(), StoreError> {
        let promise = self.promises.0.lock().entry(name.to_owned()).or_default().clone();
        let mut until = promise.lock().await;
        if *until < deadline {
            let renew = |entry: Option<&Entry>| match entry.filter(|entry| entry.until >= deadline) {
                Some(entry) => (Change::Keep, entry.until),
                None => (Change::Put(Entry { until: deadline + PROMISED_FOR }), deadline + PROMISED_FOR),
            };
            let key = Key::new(SPACE, name);
            *until = self.state.update(&key, &mut self.state.get(&key).await?, renew).await?;
        }
        Ok(())
    }

    /// The whole worklist, sorted by name. It makes no store call if no layout keeps the list.
    pub(crate) async fn listed_partitions(&self, active: &Active) -> Result<Vec<Listed>, StoreError> {
        if active.head.history.layouts().all(|layout| layout.listing == Listing::Off) {
            return Ok(Vec::new());
        }
        let (entries, now) = (self.state.list::<Entry>(SPACE).await?, self.clock.now());
        Ok(entries.into_iter().map(|(name, entry)| Listed { name, has_lapsed: entry.has_lapsed(now) }).collect())
    }

    /// Takes `partition` off the list, if its promise has lapsed and it is empty. Says whether it is off.
    pub(crate) async fn unlist_partition(
        &self,
        outbox: &dyn OutboxStore,
        partition: &str,
        name: &str,
    ) -> Result<bool, StoreError> {
        let key = Key::new(SPACE, name);
        let mut seen = self.state.get::<Entry>(&key).await?;
        if seen.value.is_some_and(|entry| entry.has_lapsed(self.clock.now())) && !has_records(outbox, partition).await?
        {
            self.state.try_change(&key, &mut seen, Change::Delete).await?;
        }
        Ok(seen.value.is_none())
    }
}

/// It counts a record and does not read one, which would also fetch the record's progress.
pub(crate) async fn has_records(outbox: &dyn OutboxStore, partition: &str) -> Result<bool, StoreError> {
    Ok(outbox.backlog(partition, 1).await?.records > 0)
}
