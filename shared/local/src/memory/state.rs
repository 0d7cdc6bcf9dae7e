//! Shared state in memory.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::port::state::{Item, Key, StateStore, Swap};
use pontoon_core::port::store::StoreError;
use pontoon_core::{Clock, Timestamp};

use super::expiring::{Expires, Expiring};

/// A [`StateStore`] in memory. The default has no clock, and so keeps expired items.
#[derive(Default)]
pub struct MemoryState {
    items: Mutex<Expiring<Key, Item>>,
    clock: Option<Arc<dyn Clock>>,
}

impl MemoryState {
    /// A store that drops items some time after they expire.
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { items: Mutex::default(), clock: Some(clock) }
    }
}

impl Expires for Item {
    fn expires_at(&self) -> Option<Timestamp> {
        self.expires_at
    }
}

#[async_trait]
impl StateStore for MemoryState {
    async fn get(&self, key: &Key) -> Result<Option<Item>, StoreError> {
        Ok(self.items.lock().entries.get(key).cloned())
    }

    async fn swap(&self, key: &Key, expected: Option<&str>, item: Option<&Item>) -> Result<Swap, StoreError> {
        let now = self.clock.as_ref().map(|clock| clock.now()).unwrap_or_default();
        let mut items = self.items.lock();
        let held = items.entries.get(key);
        if held.map(|held| held.token.as_str()) != expected {
            return Ok(Swap::Conflict(held.cloned()));
        }
        match item {
            Some(item) => items.insert(key.clone(), item.clone(), now),
            None => drop(items.entries.remove(key)),
        }
        Ok(Swap::Done)
    }

    async fn list(&self, space: &str) -> Result<Vec<(String, Item)>, StoreError> {
        let items = self.items.lock();
        let in_space = items.entries.range(Key::new(space, "")..).take_while(|(key, _)| key.space == space);
        Ok(in_space.map(|(key, item)| (key.name.clone(), item.clone())).collect())
    }
}
