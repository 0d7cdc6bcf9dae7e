//! Finding the partitions that may have work. The stream names some, and with up to 16 partitions a sweep reads them
//! all. With more, a sweep reads those on the worklist, and an *audit* reads eight a minute in rotation.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pontoon_core::Timestamp;

use super::Run;
use super::visit::Partition;
use crate::config::Active;
use crate::layout::{Layout, Listing};

/// The audit: once a minute, a sweep also visits this many partitions in rotation, whether they are listed or not. That
/// finds a record whose writer kept no worklist, such as a copy of an earlier release during a deploy.
const AUDITED_AT_ONCE: u64 = 8;
const AUDIT_INTERVAL: Duration = Duration::from_secs(60);

/// The number of the last interval in which this copy audited.
#[derive(Default)]
pub(crate) struct LastAudit(Mutex<Option<u128>>);

impl Run<'_> {
    /// The partitions that are on the worklist, and every partition of each layout whose listing is not complete.
    pub(super) async fn partitions_with_work(&self) -> Vec<Partition> {
        let listed = self.bridge.listed_partitions(&self.config()).await.unwrap_or_else(|error| {
            self.note_fault(None, error.into());
            Vec::new()
        });
        // An unknown name makes `partitions_named` reload the config. A lapsed entry that no layout has is a leftover,
        // and no sign of a newer config, so it is left out.
        let is_known = |name| self.config().head.history.layouts_with(name).next().is_some();
        let current = listed.iter().filter(|entry| !entry.has_lapsed || is_known(entry.partition()));
        let names = Vec::from_iter(current.map(|entry| entry.partition().to_owned()));
        let mut found = self.partitions_named(&names).await;
        // The list is sorted by name.
        found.retain_mut(|partition| {
            let entry = listed.binary_search_by(|entry| entry.name.cmp(&partition.lease));
            partition.may_unlist = entry.is_ok_and(|index| listed[index].has_lapsed);
            entry.is_ok()
        });

        let active = self.config();
        let unlisted = active.head.history.layouts().filter(|it| it.is_drained() && it.listing != Listing::Complete);
        found.extend(unlisted.flat_map(|layout| all_of(&active, layout)));
        found
    }

    pub(super) async fn partitions_named(&self, names: &[String]) -> Vec<Partition> {
        let mut active = self.config();
        // A partition that this copy has never heard of is evidence of a newer config.
        if names.iter().any(|name| active.head.history.layouts_with(name).next().is_none()) {
            self.bridge.config.expire().await;
            self.refresh_config().await;
            active = self.config();
        }
        let mut found = Vec::new();
        for name in names {
            let layouts = active.head.history.layouts_with(name).filter(|layout| layout.is_drained());
            found.extend(layouts.map(|layout| Partition::new(&active, Arc::new(layout.clone()), name.clone())));
        }
        found
    }

    pub(super) fn partitions_to_audit(&self) -> Vec<Partition> {
        let interval = self.now().since(Timestamp::default()).as_millis() / AUDIT_INTERVAL.as_millis();
        let active = self.config();
        let layouts = || active.head.history.layouts().filter(|layout| layout.listing == Listing::Complete);
        let total: u64 = layouts().map(|layout| u64::from(layout.partitions)).sum();
        if total == 0 || self.bridge.last_audit.0.lock().replace(interval) == Some(interval) {
            return Vec::new();
        }
        let first = (interval * u128::from(AUDITED_AT_ONCE) % u128::from(total)) as usize;
        let all = || layouts().flat_map(|layout| (0..layout.partitions).map(move |index| (layout, index)));
        let audited = all().chain(all()).skip(first).take(AUDITED_AT_ONCE as usize);
        audited
            .map(|(layout, index)| Partition::new(&active, Arc::new(layout.clone()), layout.partition(index)))
            .collect()
    }
}

pub(super) fn all_of(active: &Active, layout: &Layout) -> Vec<Partition> {
    let shared = Arc::new(layout.clone());
    layout.all_partitions().map(|name| Partition::new(active, shared.clone(), name)).collect()
}
