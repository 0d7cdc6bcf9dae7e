//! The list of partitions that may hold records, so that a drainer reads those and no others.
//!
//! A writer lists a partition *before* it stores a record there. An entry is a promise to stay listed
//! until some time, so a copy that has seen the promise writes without asking again. A drainer removes
//! an entry only after that time, once it has found the partition empty, and only if nobody has renewed it.
//!
//! A config with few partitions keeps no list, since reading them all is cheaper.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::port::outbox::OutboxStore;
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
/// Covers clocks that differ, and a write that lands after its caller has given up.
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
    /// The name of the partition's lease, which also tells its outbox.
    pub name: String,
    pub has_lapsed: bool,
}

impl Listed {
    pub fn partition(&self) -> &str {
        self.name.rsplit_once('@').map_or(&self.name, |(partition, _)| partition)
    }
}

impl Bridge {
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

    /// The same, by the name of the partition's lease.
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

    /// Reads nothing if no layout keeps the list.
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
        if seen.value.is_some_and(|entry| entry.has_lapsed(self.clock.now()))
            && outbox.read(partition, None, 1).await?.records.is_empty()
        {
            self.state.try_change(&key, &mut seen, Change::Delete).await?;
        }
        Ok(seen.value.is_none())
    }
}
