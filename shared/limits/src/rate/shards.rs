//! How a high limit is divided between stored items, its shards.
//!
//! Shards are filled in order, each up to 200 a second: a limit of 500 a second has shards of 200, 200 and 100. Once
//! all 64 are full, the limit is divided evenly between them.
//!
//! So raising a limit makes no shard smaller. That matters during an edit, when some copies have the old limit and some
//! the new: together they still keep to the higher of the two.

use pontoon_core::port::state::Key;
use pontoon_core::route::Rate;

use super::window::Limit;

const REQUESTS_A_SECOND_PER_SHARD: f64 = 200.0;
pub(super) const MAX_SHARDS: usize = 64;
/// The golden ratio's fraction. Its multiples, modulo 1, spread evenly over the range from 0 to 1 even when they are
/// few.
const STEP: f64 = 0.618_033_988_749_895;

/// Picks a shard by the counter `turn`, and gives its key and its part of `rate`. As `turn` rises, each shard is picked
/// in proportion to its part.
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
