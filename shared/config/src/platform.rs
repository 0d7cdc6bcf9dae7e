//! Where a config will run.

use std::sync::Arc;

use pontoon_core::port::config::Resources;
use pontoon_core::port::store::StoreSpec;
use pontoon_core::route::Stack;

/// What route documents leave to their surroundings.
#[derive(Clone)]
#[non_exhaustive]
pub struct Platform {
    pub stack: Stack,
    /// The store of each role that `stores` leaves out, and the default tuning of the others.
    pub default_store: StoreSpec,
    /// Whether many copies run at once, as on Lambda, so that every store must reach them all.
    pub clustered: bool,
    pub resources: Arc<dyn Resources>,
}

impl Platform {
    /// A platform that is not clustered.
    pub fn new(stack: Stack, default_store: StoreSpec, resources: Arc<dyn Resources>) -> Self {
        Self { stack, default_store, clustered: false, resources }
    }

    /// The same platform, running as many copies at once.
    #[must_use]
    pub fn clustered(self) -> Self {
        Self { clustered: true, ..self }
    }
}
