//! How a high limit is divided between stored items.
//!
//! Shards are filled in order, so raising a limit makes no shard smaller. That is why copies that are
//! on either side of an edit together keep the higher of the two limits.

use pontoon_core::port::state::Key;
use pontoon_core::route::Rate;

use super::window::Limit;

const REQUESTS_A_SECOND_PER_SHARD: f64 = 200.0;
pub(super) const MAX_SHARDS: usize = 64;
/// Steps of the golden ratio round a circle cover it evenly, however few of them there are.
const STEP: f64 = 0.618_033_988_749_895;

/// The key of a shard, and its part of `rate`. As `turn` rises, each shard comes up in proportion to its part.
pub(super) fn shard(key: &Key, rate: Rate, turn: u32) -> (Key, Limit) {
    let (total, point) = (rate.max_requests, (f64::from(turn) * STEP).fract());
    let full = ((REQUESTS_A_SECOND_PER_SHARD * rate.window.as_secs_f64()) as usize).max(1);
    let (index, part) = if total / MAX_SHARDS >= full {
        let index = (point * MAX_SHARDS as f64) as usize;
        (index, total / MAX_SHARDS + usize::from(index < total % MAX_SHARDS))
    } else {
        let index = (point * total as f64) as usize / full;
        (index, full.min(total - index * full))
    };
    let key = if index == 0 { key.clone() } else { Key::alone(format!("{}/{index}", key.space)) };
    (key, Limit(Rate::new(part, rate.window)))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::time::Duration;

    use super::*;

    fn parts(max_requests: usize) -> BTreeMap<String, usize> {
        let (key, rate) = (Key::alone("limit"), Rate::new(max_requests, Duration::from_secs(1)));
        (0..40_000).map(|turn| shard(&key, rate, turn)).map(|(key, part)| (key.space, part.0.max_requests)).collect()
    }

    #[test]
    fn the_parts_add_up_to_the_limit_and_none_shrinks_as_it_rises() {
        let mut lower = BTreeMap::new();
        for limit in [1, 200, 201, 399, 400, 1000, 12_799, 12_800, 12_801, 12_864, 1_000_000_007] {
            let parts = parts(limit);
            assert_eq!(parts.values().sum::<usize>(), limit);
            assert!(lower.iter().all(|(name, part)| parts[name] >= *part), "at {limit}");
            lower = parts;
        }
    }
}
