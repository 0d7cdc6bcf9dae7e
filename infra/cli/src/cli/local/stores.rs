//! What a route file's `stores` mean on one machine.

use std::sync::Arc;
use std::time::Duration;

use pontoon_core::Period;
use pontoon_core::extension::{Reach, StoreType};
use pontoon_core::port::archive::ArchiveStore;
use pontoon_core::port::dead_letters::DeadLetterStore;
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::{Retention, StoreError, StoreSpec};

/// A store type as a preview uses it.
pub(super) struct Previewed {
    named: Arc<dyn StoreType>,
    stand_in: Option<Arc<dyn StoreType>>,
}

impl Previewed {
    /// `local` stands in for a type that other machines share. A preview that drained a real outbox
    /// would print its messages and mark them delivered.
    pub fn unless_shared(named: Arc<dyn StoreType>, local: &Arc<dyn StoreType>) -> Self {
        Self { stand_in: (named.reach() == Reach::Cluster).then(|| local.clone()), named }
    }

    pub fn in_place_of(named: Arc<dyn StoreType>, stand_in: &Arc<dyn StoreType>) -> Self {
        Self { named, stand_in: Some(stand_in.clone()) }
    }

    fn place(&self, spec: &StoreSpec) -> (&dyn StoreType, StoreSpec) {
        let mut spec = spec.clone();
        spec.location.take_if(|_| self.stand_in.is_some());
        (&**self.stand_in.as_ref().unwrap_or(&self.named), spec)
    }
}

impl StoreType for Previewed {
    fn name(&self) -> &'static str {
        self.named.name()
    }

    fn reach(&self) -> Reach {
        self.named.reach()
    }

    fn open_state(&self, spec: &StoreSpec) -> Result<Arc<dyn StateStore>, StoreError> {
        let (kind, spec) = self.place(spec);
        kind.open_state(&spec)
    }

    /// Finished records are not remembered. No source redelivers here, so all that a tombstone could
    /// stop is an event that the user has chosen to run again.
    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        let (kind, mut spec) = self.place(spec);
        spec.retention = Retention::For(Period(Duration::ZERO));
        kind.open_outbox(&spec)
    }

    fn open_dead_letters(&self, spec: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>, StoreError> {
        let (kind, spec) = self.place(spec);
        kind.open_dead_letters(&spec)
    }

    fn open_archive(&self, spec: &StoreSpec) -> Result<Arc<dyn ArchiveStore>, StoreError> {
        let (kind, spec) = self.place(spec);
        kind.open_archive(&spec)
    }
}
