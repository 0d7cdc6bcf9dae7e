//! What a route keeps of its messages' history, and where.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::expr::Field;
use crate::port::archive::ArchiveStore;
use crate::port::state::StateStore;

/// A route's `archive`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Archiving {
    pub retention: Duration,
    /// What a message can be found by, beside its id.
    pub keys: BTreeMap<String, Field>,
}

impl Archiving {
    pub fn new(retention: Duration, keys: BTreeMap<String, Field>) -> Self {
        Self { retention, keys }
    }
}

/// The store of the `archive` role, opened.
#[derive(Clone)]
#[non_exhaustive]
pub struct Archive {
    pub objects: Arc<dyn ArchiveStore>,
    /// Says which of the objects are current. It is from the same store, so that the two move together.
    pub catalog: Arc<dyn StateStore>,
}

impl Archive {
    pub fn new(objects: Arc<dyn ArchiveStore>, catalog: Arc<dyn StateStore>) -> Self {
        Self { objects, catalog }
    }
}
