//! Retention: how long each route's history is kept, and the deleting of what is older.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_core::port::archive::{Listed, MAX_LISTED};
use pontoon_core::port::config::Compiled;
use pontoon_core::port::store::StoreError;
use pontoon_core::{Period, Timestamp};
use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::segment::slot_of;
use super::shelf::{Shelf, Stamp};

const INTERVAL: Duration = Duration::from_hours(1);
/// No invocation lasts this long, so an index of this age that the catalog does not name will never be named.
const ABANDONED_AFTER: Duration = Duration::from_hours(1);
/// Copies go on writing history for a while after a route has lost its archive, and that has to expire too.
const STRAGGLERS: Duration = Duration::from_hours(24);

/// By route, each that has an archive or may still have history. It is kept in the config's head, so a stack that has
/// none learns that with no call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Retentions(BTreeMap<String, Kept>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Kept {
    retention: Period,
    /// When the route lost its archive, or left the config. Its history then expires by its last retention.
    ended_at: Option<Timestamp>,
}

impl Retentions {
    /// Follows a config that comes into force.
    pub fn advance(&mut self, compiled: &Compiled, now: Timestamp) {
        self.0.values_mut().for_each(|kept| kept.ended_at = kept.ended_at.or(Some(now)));
        for (route, settings) in &compiled.settings {
            let kept = settings.archive.as_ref().map(|it| Kept { retention: Period(it.retention), ended_at: None });
            self.0.extend(kept.map(|kept| (route.clone(), kept)));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, route: &str) -> bool {
        self.0.contains_key(route)
    }

    pub fn routes(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Nothing expires while a route's retention is not known.
    pub(super) fn of(&self, route: &str) -> Duration {
        self.0.get(route).map_or(Duration::MAX, |kept| kept.retention.0)
    }

    /// Whether all that the route wrote before it lost its archive has expired.
    pub(super) fn has_run_out(&self, route: &str, now: Timestamp) -> bool {
        let end = |kept: &Kept| Some(kept.ended_at? + kept.retention.0 + STRAGGLERS);
        self.0.get(route).and_then(end).is_some_and(|end| now > end)
    }

    pub(super) fn forget(&mut self, route: &str, now: Timestamp) {
        if self.has_run_out(route, now) {
            self.0.remove(route);
        }
    }
}

impl Shelf<'_> {
    /// Once an hour, deletes the segments that have expired and the indexes that are not needed. It touches only what
    /// is named like those. Gives the catalog as it is then.
    pub(super) async fn clear(&self, catalog: Catalog) -> Result<Catalog, StoreError> {
        let now = self.bridge.clock.now();
        if now < catalog.cleared_at + INTERVAL {
            return Ok(catalog);
        }
        // A message is gathered after it was sent, so the later slots have nothing that has expired.
        let has_expired = |listed: &Listed| self.segment_of(listed).is_some_and(|it| it.stamp.time() < self.cutoff);
        self.delete_where(&self.segments_folder(), &self.slot_folder(slot_of(self.cutoff) + 1), has_expired).await?;

        let drop_expired = |catalog: &mut Catalog| {
            let indexes = std::mem::take(&mut catalog.indexes).into_iter();
            catalog.indexes = indexes.filter(|it| it.newest >= self.cutoff || catalog.is_merging(it.stamp)).collect();
        };
        let (catalog, folder) = (self.amend(drop_expired).await?, self.indexes_folder());
        let is_waste = |listed: &Listed| {
            let stamp = listed.name.strip_prefix(&folder).and_then(|name| Stamp::parse(name.split_once('/')?.0));
            stamp.is_some_and(|stamp| stamp.time() + ABANDONED_AFTER < now && !catalog.needs(stamp))
        };
        self.delete_where(&folder, &format!("{folder}~"), is_waste).await?;
        self.amend(|catalog| catalog.cleared_at = now).await
    }

    /// Looks through `folder` at least as far as the name `until`.
    async fn delete_where(
        &self,
        folder: &str,
        until: &str,
        is_due: impl Fn(&Listed) -> bool,
    ) -> Result<(), StoreError> {
        let mut after = String::new();
        while after.as_str() < until {
            let page = self.objects.list(folder, &after).await?;
            self.delete_all(page.iter().filter(|it| is_due(it)).map(|it| it.name.clone()).collect()).await?;
            let Some(last) = page.get(MAX_LISTED - 1) else { break };
            after.clone_from(&last.name);
        }
        Ok(())
    }
}
