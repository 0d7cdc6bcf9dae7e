//! Keeping a key's dead letters in order during a redrive. If an entry is deferred, or fails in a way that may pass,
//! its key is *held*, and the key's later entries are deferred too.

use std::collections::BTreeSet;

use pontoon_core::port::dead_letters::Failure;
use serde::{Deserialize, Serialize};

/// The held keys travel in the cursor, so their number is bounded. Once there are this many, every entry that has a key
/// is deferred.
const MAX_HELD_KEYS: usize = 1000;

/// Each is `KEY/BINDING`, which holds the key at one binding, or `KEY`, if the entry that was held could go to any.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct HeldKeys(BTreeSet<String>);

impl HeldKeys {
    /// Holds the entry's key. `binding` is the one that the entry is sure to go to, or `None` if the route is to
    /// choose.
    pub fn hold(&mut self, failure: &Failure, binding: Option<&str>) {
        if let Some(key) = failure.key.as_ref().filter(|_| self.0.len() < MAX_HELD_KEYS) {
            self.0.insert(binding.map_or_else(|| key.clone(), |binding| format!("{key}/{binding}")));
        }
    }

    pub fn holds_back(&self, failure: &Failure, binding: Option<&str>) -> bool {
        let Some(key) = &failure.key else { return false };
        let mut of_key = self.0.range(key.clone()..).map_while(|held| held.strip_prefix(key));
        let may_meet = |rest: &str| rest.strip_prefix('/').zip(binding).is_none_or(|(held, ours)| held == ours);
        self.0.len() >= MAX_HELD_KEYS || of_key.any(may_meet)
    }
}
