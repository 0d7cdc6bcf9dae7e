//! What one copy keeps for one key, so that a generous limit costs a write now and then and not one a batch.

use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::route::Rate;

use super::window::{Admission, Limit};

/// Spare admissions last at least this long, and as long as the limit's grace if that is longer.
const MIN_SHELF_LIFE: Duration = Duration::from_millis(250);
/// An order is at most this many times what was used since the last.
const MAX_GROWTH: f64 = 8.0;
/// Of the messages that ask together, this many share a shard, and so a write.
const MESSAGES_PER_TURN: usize = 10;

#[derive(Default)]
pub(super) struct Stock {
    /// Spare admissions, and when they lapse.
    left: usize,
    until: Timestamp,
    /// How many messages have asked since the last order, and when that was.
    asked: usize,
    ordered_at: Option<Timestamp>,
    is_order_open: bool,
    /// Picks the shard. It rises with each order and every few messages, so that a copy uses all shards evenly.
    pub turn: u32,
    /// About the longest that the store has lately taken to reply.
    pub reply_time: Duration,
}

impl Stock {
    /// `turn` should be random, so that copies that start together do not meet at one shard.
    pub fn new(turn: u32) -> Self {
        Self { turn, ..Self::default() }
    }

    /// Takes a spare admission, if there is one.
    pub fn take(&mut self, now: Timestamp) -> bool {
        self.asked += 1;
        let has_one = self.left > 0 && now <= self.until;
        self.left -= usize::from(has_one);
        has_one
    }

    /// How many spare admissions to ask for, and for how long. Of messages that ask together, only the first orders.
    pub fn order(&mut self, rate: Rate, shard: Limit, now: Timestamp) -> (usize, Duration) {
        let shelf_life = shard.grace().max(MIN_SHELF_LIFE);
        let elapsed = self.ordered_at.map(|at| now.since(at));
        if self.is_order_open && elapsed < Some(shelf_life) {
            self.turn = self.turn.wrapping_add(self.asked.is_multiple_of(MESSAGES_PER_TURN).into());
            return (0, shelf_life);
        }
        let allowed = rate.per_second() * shelf_life.as_secs_f64();
        let expected = match elapsed {
            Some(elapsed) => self.asked as f64 * shelf_life.div_duration_f64(elapsed).min(MAX_GROWTH),
            None => allowed / 100.0,
        };
        (self.asked, self.ordered_at, self.is_order_open) = (0, Some(now), true);
        self.turn = self.turn.wrapping_add(1);
        ((expected.min(allowed / 10.0) as usize).min(shard.0.max_requests / 10), shelf_life)
    }

    /// Takes in the store's reply, which held `admission` unless the window was full.
    pub fn receive(&mut self, admission: Option<&Admission>, now: Timestamp) {
        self.is_order_open = false;
        let Some(admission) = admission else { return };
        self.reply_time = now.since(admission.decided_at).max(self.reply_time.mul_f64(0.98));
        if admission.spare > 0 {
            (self.left, self.until) = (admission.spare, admission.until);
        }
    }
}
