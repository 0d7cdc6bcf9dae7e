//! Stores that last as long as the process. They are deterministic, so a simulation replays exactly.

mod archive;
mod dead_letters;
mod expiring;
mod outbox;
mod state;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pontoon_core::Clock;
use pontoon_core::extension::{Reach, StoreType};
use pontoon_core::port::archive::ArchiveStore;
use pontoon_core::port::dead_letters::DeadLetterStore;
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::{StoreError, StoreSpec};

use self::archive::MemoryArchive;
pub use self::dead_letters::MemoryDeadLetters;
pub use self::outbox::MemoryOutbox;
pub use self::state::MemoryState;

type ByLocation<T> = Mutex<BTreeMap<Option<String>, T>>;

/// The store type `memory`. Opening the same kind of store at the same location again gives the same data, so a reload
/// of the config loses nothing.
pub struct Memory {
    clock: Arc<dyn Clock>,
    states: ByLocation<Arc<MemoryState>>,
    outboxes: ByLocation<MemoryOutbox>,
    dead_letters: ByLocation<MemoryDeadLetters>,
    archives: ByLocation<Arc<MemoryArchive>>,
}

impl Memory {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        let (states, outboxes, dead_letters, archives) = Default::default();
        Self { clock, states, outboxes, dead_letters, archives }
    }
}

impl StoreType for Memory {
    fn name(&self) -> &'static str {
        "memory"
    }

    fn reach(&self) -> Reach {
        Reach::Process
    }

    fn open_state(&self, spec: &StoreSpec) -> Result<Arc<dyn StateStore>, StoreError> {
        let create = || Arc::new(MemoryState::new(self.clock.clone()));
        Ok(self.states.lock().entry(spec.location.clone()).or_insert_with(create).clone())
    }

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        let create = || MemoryOutbox::new(spec);
        Ok(Arc::new(self.outboxes.lock().entry(spec.location.clone()).or_insert_with(create).retuned(spec)))
    }

    fn open_dead_letters(&self, spec: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>, StoreError> {
        let create = || MemoryDeadLetters::new(spec, self.clock.clone());
        Ok(Arc::new(self.dead_letters.lock().entry(spec.location.clone()).or_insert_with(create).retuned(spec)))
    }

    fn open_archive(&self, spec: &StoreSpec) -> Result<Arc<dyn ArchiveStore>, StoreError> {
        let create = || Arc::new(MemoryArchive::new(self.clock.clone()));
        Ok(self.archives.lock().entry(spec.location.clone()).or_insert_with(create).clone())
    }
}
