//! Stores stay open across reloads, so that connections and what a memory store holds survive.

use std::sync::Arc;

use parking_lot::Mutex;
use pontoon_core::port::archive::ArchiveStore;
use pontoon_core::port::dead_letters::DeadLetterStore;
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::{StoreError, StoreSpec};

#[derive(Default)]
pub(super) struct StoreCache {
    pub leases: Opened<dyn StateStore>,
    pub outboxes: Opened<dyn OutboxStore>,
    pub dead_letters: Opened<dyn DeadLetterStore>,
    pub managed_subscriptions: Opened<dyn StateStore>,
    pub archives: Opened<dyn ArchiveStore>,
    pub catalogs: Opened<dyn StateStore>,
}

/// One role's stores.
pub(super) struct Opened<T: ?Sized>(Mutex<Vec<(StoreSpec, Arc<T>)>>);

impl<T: ?Sized> Default for Opened<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: ?Sized> Opened<T> {
    pub fn get_or_open(
        &self,
        spec: &StoreSpec,
        open: impl FnOnce() -> Result<Arc<T>, StoreError>,
    ) -> Result<Arc<T>, StoreError> {
        let mut opened = self.0.lock();
        if let Some((_, store)) = opened.iter().find(|(known, _)| known == spec) {
            return Ok(store.clone());
        }
        let store = open()?;
        opened.push((spec.clone(), store.clone()));
        Ok(store)
    }
}
