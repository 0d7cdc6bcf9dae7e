//! The spare admissions that one copy keeps for one limit.
//!
//! A message that has to ask the store also *orders* spares: about as many as the copy is likely to use before they run
//! out, going by its recent traffic. Later messages take those and make no store call. So a limit that is far from full
//! costs a write now and then, and not one for each batch.
//!
//! A spare counts against the limit whether it is used or not. So an order is at most a tenth of what the limit allows
//! in the spares' lifetime, and a tenth of the shard.

use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::route::Rate;

use super::window::{Admission, Limit};

/// Spare admissions last at least this long, and as long as the limit's grace if that is longer.
const MIN_SHELF_LIFE: Duration = Duration::from_millis(250);
/// An order is at most this many times the number of messages that have asked since the last order.
const MAX_GROWTH: f64 = 8.0;
/// Messages that ask while an order is open move on to another shard in groups of this size. Each group shares a write.
const MESSAGES_PER_TURN: usize = 10;

#[derive(Default)]
pub(super) struct Stock {
    /// How many spares are left, and until when they may be used.
    left: usize,
    until: Timestamp,
    /// How many messages have asked since the last order, and when that was.
    asked: usize,
    ordered_at: Option<Timestamp>,
    /// Whether an order has been made and the store has not yet answered.
    is_order_open: bool,
    /// Picks the shard. It rises with each order and every few messages, so that a copy uses all shards evenly.
    pub turn: u32,
    /// The store's slowest recent reply. It shrinks by 2% with each admission, so that one slow reply is forgotten.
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

    /// How many spares to ask for, and how long they should last. Of messages that ask together, only the first orders
    /// any.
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

    /// Notes the store's reply. `admission` is `None` if the window was full.
    pub fn receive(&mut self, admission: Option<&Admission>, now: Timestamp) {
        self.is_order_open = false;
        let Some(admission) = admission else { return };
        self.reply_time = now.since(admission.decided_at).max(self.reply_time.mul_f64(0.98));
        if admission.spare > 0 {
            (self.left, self.until) = (admission.spare, admission.until);
        }
    }
}
