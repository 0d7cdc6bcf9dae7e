//! The catalog: the one item that says which of a route's indexes are current.
//!
//! Objects are written first and then named here, by compare-and-swap. So a reader sees all of an index or none of it,
//! and what a killed writer leaves behind is only waste, which `expiry` deletes.

use std::collections::{BTreeMap, VecDeque};

use pontoon_core::Timestamp;
use pontoon_core::port::state::{Change, Key, Seen};
use pontoon_core::port::store::StoreError;
use serde::{Deserialize, Serialize};

use super::index::Index;
use super::merge::Merge;
use super::segment::Segment;
use super::shelf::{Shelf, Stamp, archive};
use crate::Bridge;
use crate::config::Active;

const SPACE: &str = "archive/catalogs";
const RECENT_SEGMENTS: usize = 24;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Catalog {
    /// Oldest first.
    pub(super) indexes: Vec<Index>,
    /// Those that take more than one step, and are under way.
    pub(super) merges: Vec<Merge>,
    /// How many segments the route has ever had.
    pub segments: u64,
    /// The last of those, each with its size, for `tail`.
    pub(super) recent: VecDeque<(Segment, u64)>,
    /// When what had expired was last deleted.
    pub(super) cleared_at: Timestamp,
}

impl Catalog {
    /// Adds what one gathering wrote, unless an earlier try has.
    pub(super) fn add(&mut self, index: &Index, segments: &[(Segment, u64)]) {
        if !self.indexes.contains(index) {
            self.indexes.push(index.clone());
            self.segments += segments.len() as u64;
            self.recent.extend(segments);
            self.recent.drain(..self.recent.len().saturating_sub(RECENT_SEGMENTS));
        }
    }

    pub(super) fn is_merging(&self, index: Stamp) -> bool {
        self.merges.iter().any(|merge| merge.inputs.iter().any(|input| input.stamp == index))
    }

    /// Whether the index is current, or is being written by a merge.
    pub(super) fn needs(&self, index: Stamp) -> bool {
        self.indexes.iter().chain(self.merges.iter().map(|merge| &merge.output)).any(|known| known.stamp == index)
    }
}

impl Bridge {
    /// By route: the catalog of `route`, or else of every route that has one.
    pub(crate) async fn read_catalogs(
        &self,
        active: &Active,
        route: Option<&str>,
    ) -> Result<BTreeMap<String, Catalog>, StoreError> {
        match route {
            Some(route) => Ok([(route.to_owned(), self.shelf(active, route)?.catalog().await?)].into()),
            None => Ok(self.catalogs(archive(active)?).list(SPACE).await?.into_iter().collect()),
        }
    }
}

impl Shelf<'_> {
    pub(super) async fn catalog(&self) -> Result<Catalog, StoreError> {
        Ok(self.state.get(&Key::new(SPACE, &self.route)).await?.value.unwrap_or_default())
    }

    /// Applies `edit` to the stored catalog, and gives the result.
    pub(super) async fn amend(&self, edit: impl Fn(&mut Catalog)) -> Result<Catalog, StoreError> {
        self.update(|stored| {
            let mut catalog = stored.cloned().unwrap_or_default();
            edit(&mut catalog);
            (if stored == Some(&catalog) { Change::Keep } else { Change::Put(catalog.clone()) }, catalog)
        })
        .await
    }

    /// Deletes the catalog unless it has an index, and says whether it is gone.
    pub(super) async fn forget(&self) -> Result<bool, StoreError> {
        self.update(|stored| match stored {
            Some(catalog) if !catalog.indexes.is_empty() => (Change::Keep, false),
            _ => (Change::Delete, true),
        })
        .await
    }

    async fn update<R>(&self, decide: impl FnMut(Option<&Catalog>) -> (Change<Catalog>, R)) -> Result<R, StoreError> {
        let key = Key::new(SPACE, &self.route);
        let mut seen: Seen<Catalog> = self.state.get(&key).await?;
        self.state.update(&key, &mut seen, decide).await
    }
}
