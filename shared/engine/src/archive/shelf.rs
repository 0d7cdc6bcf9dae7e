//! One route's part of the archive, and the names of the archive's objects. Every name is part of the stored format.
//!
//! | Name | Holds |
//! |---|---|
//! | `ROUTE/segments/SLOT/STAMP` | A segment |
//! | `ROUTE/indexes/STAMP/SHARD` | One shard of an index |
//! | `_packs/…` | A pack that is too large for the queue, or whose store has no queue |
//! | `_unreadable/…` | What was found among the packs and could not be read |
//!
//! No route's id begins with `_`.

use std::fmt;
use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::port::archive::ArchiveStore;
use pontoon_core::port::state::State;
use pontoon_core::port::store::StoreError;
use pontoon_core::route::Archive;
use serde::{Deserialize, Serialize};

use crate::Bridge;
use crate::config::Active;

pub(super) const PACKS: &str = "_packs/";
pub(super) const UNREADABLE: &str = "_unreadable/";
/// For the small reads and deletes of one task.
pub(super) const CALLS_AT_ONCE: usize = 16;

/// Names a segment or an index: the time when it was made, and then random bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Stamp(pub u64);

impl Stamp {
    const RANDOM_BITS: u32 = 20;

    pub fn new(bridge: &Bridge) -> Self {
        let random = bridge.entropy.fraction() * f64::from(1 << Self::RANDOM_BITS);
        Self(bridge.clock.now().as_millis() << Self::RANDOM_BITS | random as u64)
    }

    pub fn parse(text: &str) -> Option<Self> {
        u64::from_str_radix(text, 16).ok().map(Self)
    }

    pub fn time(self) -> Timestamp {
        Timestamp::from_millis(self.0 >> Self::RANDOM_BITS)
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// One route's segments, indexes and catalog.
pub(crate) struct Shelf<'a> {
    pub(super) bridge: &'a Bridge,
    pub(super) objects: &'a dyn ArchiveStore,
    pub(super) state: State,
    pub route: String,
    pub(super) retention: Duration,
    /// What was gathered before this has expired. Readers pass it over, even if it has yet to be deleted.
    pub(super) cutoff: Timestamp,
}

impl Bridge {
    pub(crate) fn shelf<'a>(&'a self, active: &'a Active, route: &str) -> Result<Shelf<'a>, StoreError> {
        let (archive, retention) = (archive(active)?, active.head.retentions.of(route));
        let (objects, state, cutoff) = (&*archive.objects, self.catalogs(archive), self.clock.now() - retention);
        Ok(Shelf { bridge: self, objects, state, route: route.into(), retention, cutoff })
    }

    pub(super) fn catalogs(&self, archive: &Archive) -> State {
        State::new(archive.catalog.clone(), self.entropy.clone())
    }
}

pub(super) fn archive(active: &Active) -> Result<&Archive, StoreError> {
    active.compiled.archive.as_ref().ok_or_else(|| StoreError::Broken("the `archive` store keeps no archive".into()))
}

impl Shelf<'_> {
    pub(super) fn segments_folder(&self) -> String {
        format!("{}/segments/", self.route)
    }

    pub(super) fn indexes_folder(&self) -> String {
        format!("{}/indexes/", self.route)
    }
}
