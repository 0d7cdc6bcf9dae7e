//! A sorted map that drops what has expired.

use std::collections::BTreeMap;

use pontoon_core::Timestamp;

const MIN_WRITES_BETWEEN_SWEEPS: usize = 64;

pub(super) trait Expires {
    fn expires_at(&self) -> Option<Timestamp>;

    fn is_live(&self, now: Timestamp) -> bool {
        self.expires_at().is_none_or(|end| now < end)
    }
}

/// Drops its expired entries once it has had as many writes as it has entries, so a write takes constant time on
/// average. As with DynamoDB's TTL, an expired entry can still be read for a while.
pub(super) struct Expiring<K, V> {
    pub entries: BTreeMap<K, V>,
    writes_until_sweep: usize,
}

impl<K, V> Default for Expiring<K, V> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), writes_until_sweep: MIN_WRITES_BETWEEN_SWEEPS }
    }
}

impl<K: Ord, V: Expires> Expiring<K, V> {
    pub fn insert(&mut self, key: K, value: V, now: Timestamp) {
        self.writes_until_sweep -= 1;
        if self.writes_until_sweep == 0 {
            self.entries.retain(|_, value| value.is_live(now));
            self.writes_until_sweep = self.entries.len().max(MIN_WRITES_BETWEEN_SWEEPS);
        }
        self.entries.insert(key, value);
    }
}
