//! A rate limit across all copies: no more than `max_requests` messages start in any stretch of time of the length
//! `window`.
//!
//! # Types
//!
//! | Type | Is |
//! |---|---|
//! | `RateLimiter` | One copy's access to any number of limits |
//! | `Window` | The stored item: the admissions that still count, and the next slot to hand out |
//! | `Admit` | One message's request to a window, which the ledger writes together with others |
//! | `Admission` | Permission for one message to start between two instants |
//! | `Standing` | Whether the message is new, has waited before, can be parked, or is in the outbox or the DLQ |
//! | `Stock` | The spare admissions that one copy has taken in advance |
//!
//! # Asking for an admission
//!
//! | The window has room | The message |
//! |---|---|
//! | Now | Gets an admission, and goes at once |
//! | While the message may wait, which is 3 s at most | Books an admission for that time, and sleeps until then |
//! | Later | Is deferred to a *slot*: the time at which it should come back |
//!
//! Slots are handed out one after another at the limit's own pace, so a backlog comes back spread out, and each message
//! about once. It is told to return a second early, since SQS rounds waits up. A slot reserves nothing. The message
//! asks again when it is back, so coming late or twice cannot break the limit.
//!
//! For example, 100 messages arrive together at a limit of 10 a second. With its margins, an admission counts for about
//! 1.08 s. So ten go at once, ten sleep for 1.08 s, and ten for 2.16 s. The other 70 get slots 108 ms apart, from
//! 3.24 s on.
//!
//! An admission that is not used in time, as after a slow reply from the store, is exchanged for a new one.
//!
//! # High limits
//!
//! One stored item takes about a hundred changes a second, each of which can admit several messages. So a limit above
//! 200 a second is divided between several items, its *shards*, each of which is a window of its own. And while a
//! window is under half full, a copy takes spare admissions with its request, so that its next messages need no store
//! call.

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

/// How many admissions a message asks for, if each has run out before it can be used. Then the message is deferred.
const MAX_ASKS: usize = 4;
/// A message is told to come back this long before its slot, since SQS rounds a wait up to whole seconds.
const EARLY: Duration = Duration::from_secs(1);

/// Where a message has come from, which decides how it waits when the window is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It is on its first receive. While slots are handed out beyond its patience it may not book ahead, since it would
    /// take the room of the messages that have those slots.
    New,
    /// It has been held in its source before, perhaps until a slot, so it may book ahead of those that still wait.
    Returning,
    /// It comes from a stream or a session, so it is deferred as soon as the window is full. If it waited for room, a key
    /// that stays over its limit would slow every other key to that pace.
    Parkable,
    /// It waits in the outbox or the DLQ. The drainer or the redrive asks again by itself, so the message takes no
    /// slot, and is only told when the window next has room.
    Stored,
}

impl Standing {
    /// The standing of the message that `context` belongs to.
    pub fn of(context: Context<'_>) -> Self {
        match (context.redrives, context.was_held) {
            (1.., _) => Self::Stored,
            _ if context.may_park => Self::Parkable,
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
    /// Waits until the message may go. The caller must then send at once, since an admission soon runs out.
    ///
    /// If the wait would be too long, the fault defers the message and says when it should come back. `whose` names the
    /// limit's owner in that fault. A store that fails also defers the message.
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
            // The admission ran out before it could be used. Exchange it for a new one, with no spares.
            (unused, spare.0) = (Some(admission.bucket), 0);
        }
        Err(Fault::deferred(Reason::STORE_UNAVAILABLE, "the state store answers too slowly to keep the rate"))
    }

    fn with_stock<T>(&self, context: Context<'_>, key: &Key, act: impl FnOnce(&mut Stock) -> T) -> T {
        let create = || Stock::new((context.entropy.fraction() * MAX_SHARDS as f64) as u32);
        act(self.stocks.lock().get_or_insert_mut_ref(key, create))
    }
}
