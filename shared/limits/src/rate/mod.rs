//! A rate limit: no sliding window ever holds more than `max_requests` admissions.
//!
//! A message that finds room goes at once. One that finds room a few seconds ahead books it, and
//! sleeps until then. Any other is deferred to a *slot*: a later time, handed out at the limit's own
//! pace, so that a backlog comes back spread out and each message about once. A slot is only advice.
//! The message asks again when it is back, so coming late or twice breaks nothing.
//!
//! One stored item takes about a hundred changes a second. So a high limit is divided between
//! several items, its *shards*, and while it is far from full a copy takes admissions in advance.

mod shards;
mod stock;
mod window;

use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use pontoon_core::port::state::Key;
use pontoon_core::route::Rate;
use pontoon_core::{Context, Fault, Period, Reason};

use self::shards::{MAX_SHARDS, shard};
use self::stock::Stock;
use self::window::{Admit, Answer};
use crate::ledger::{Ledger, MAX_CACHED_KEYS};
use crate::patient_until;

/// How often a message asks, if each admission comes too late to be used.
const MAX_ASKS: usize = 4;
/// A message is asked back this long before its slot, since a queue rounds a wait up to whole seconds.
const EARLY: Duration = Duration::from_secs(1);

/// How a message stands in the queue for a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is on its first receive, so it waits behind those that have slots.
    New,
    /// It has waited in its source before.
    Returning,
    /// It is in the outbox or the dead letters. Their reader asks again by itself, so it needs no slot.
    Stored,
}

impl Standing {
    /// That of the message which a processor is given with `context`.
    pub fn of(context: Context<'_>) -> Self {
        match (context.redrives, context.was_held) {
            (1.., _) => Self::Stored,
            (0, true) => Self::Returning,
            (0, false) => Self::New,
        }
    }
}

/// Rate limits for any number of keys.
pub struct RateLimiter {
    windows: Ledger<Admit>,
    stocks: Mutex<LruCache<Key, Stock>>,
}

impl Default for RateLimiter {
    fn default() -> Self {
        Self { windows: Ledger::default(), stocks: Mutex::new(LruCache::new(MAX_CACHED_KEYS)) }
    }
}

impl RateLimiter {
    /// Returns when the message may go, which it must then do at once. Otherwise the fault says when it should
    /// come back, and that `whose` limit is full.
    pub async fn admit(
        &self,
        context: Context<'_>,
        key: &Key,
        rate: Rate,
        standing: Standing,
        whose: &str,
    ) -> Result<(), Fault> {
        let clock = context.clock;
        let order = self.with_stock(context, key, |stock| {
            let now = clock.now();
            if stock.take(now) {
                return None;
            }
            let spare = stock.order(rate, shard(key, rate, 0).1, now);
            Some((spare, shard(key, rate, stock.turn)))
        });
        let Some((mut spare, (shard, limit))) = order else { return Ok(()) };

        let (patient_until, mut unused) = (patient_until(context), None);
        for _ in 0..MAX_ASKS {
            let reply_time = self.with_stock(context, key, |stock| stock.reply_time * 2);
            let request = Admit { limit, standing, patient_until, reply_time, spare, unused };
            let admission = match self.windows.submit(context, &shard, request).await? {
                Answer::Admitted(admission) => admission,
                Answer::Later(at) => {
                    self.with_stock(context, key, |stock| stock.receive(None, clock.now()));
                    let detail = format!("{whose} has used its {} in {}", rate.max_requests, Period(rate.window));
                    return Err(
                        Fault::deferred(Reason::RATE_LIMITED, detail).retry_after(at.since(clock.now() + EARLY))
                    );
                }
            };
            self.with_stock(context, key, |stock| stock.receive(Some(&admission), clock.now()));
            while clock.now() < admission.from {
                clock.sleep(admission.from.since(clock.now())).await;
            }
            if clock.now() <= admission.until {
                return Ok(());
            }
            (unused, spare.0) = (Some(admission.bucket), 0);
        }
        Err(Fault::deferred(Reason::STORE_UNAVAILABLE, "the state store answers too slowly to keep the rate"))
    }

    fn with_stock<T>(&self, context: Context<'_>, key: &Key, act: impl FnOnce(&mut Stock) -> T) -> T {
        let create = || Stock::new((context.entropy.fraction() * MAX_SHARDS as f64) as u32);
        act(self.stocks.lock().get_or_insert_mut_ref(key, create))
    }
}
