//! One stored sliding window: the admissions that still count, and the next slot to hand out.
//!
//! An admission is permission to start one send between two instants, `from` and `until`. The window never learns when
//! the send really started, so it assumes the latest. The admission counts until a whole window after `until`, plus an
//! allowance for clocks that differ, rounded up to the end of a bucket.
//!
//! ```text
//! from       until                                       stops counting
//!   │─ grace ─│────────────── window ──────────────│─ skew ─│
//!   0       60 ms                               1060 ms   1080 ms        with a window of 1 s
//! ```
//!
//! Every doubt is settled by counting too much. A lost reply can count an admission twice, and nothing counts one too
//! briefly. So the limit may be underused, but is never exceeded while clocks agree within the margin.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::route::{Backoff, Rate};
use serde::{Deserialize, Serialize};

use super::Standing;
use crate::ledger::{Entry, Request};

/// The time for which an admission counts is divided into this many buckets, and only a count is stored for each. That
/// keeps the item near 1 KB, which is one DynamoDB write unit.
const BUCKETS: u32 = 54;
/// Rounding up to a bucket delays room by up to one bucket's width. A message can wait out this much of that delay
/// inside its invocation. Only the rest has to slow the pace of the slots.
const ROUNDING_ABSORBED: Duration = Duration::from_secs(1);
/// If no admission has counted for this long, the messages that were given slots are not coming back, so their slots
/// are forgotten.
const QUEUE_ABANDONED_AFTER: Duration = Duration::from_secs(60);
/// An admission is used within this time of being asked for, even after a wait and a slow reply.
const LATEST_USE: Duration = Duration::from_secs(30);

/// A rate, with the margins that make it safe. Together they cost 8% of a window of 1 s, and 3% of a minute.
#[derive(Clone, Copy)]
pub(super) struct Limit(pub Rate);

impl Limit {
    /// How long after its `from` an admission may still be used: 6% of the window, from 50 ms to 1 s.
    pub fn grace(self) -> Duration {
        (self.0.window / 50 * 3).clamp(Duration::from_millis(50), Duration::from_secs(1))
    }

    /// How far two copies' clocks may differ: 2% of the window, from 10 ms to 1 s.
    fn clock_skew(self) -> Duration {
        (self.0.window / 50).clamp(Duration::from_millis(10), Duration::from_secs(1))
    }

    fn bucket_millis(self) -> u64 {
        let period = Timestamp::default() + self.0.window + self.grace() + self.clock_skew();
        period.as_millis().div_ceil(BUCKETS.into())
    }

    /// When an admission stops counting, if its send starts no later than `used_by`. That time also names its bucket.
    fn bucket(self, used_by: Timestamp) -> Timestamp {
        let (end, width) = ((used_by + self.0.window + self.clock_skew()).as_millis(), self.bucket_millis());
        Timestamp::from_millis(end.div_ceil(width).saturating_mul(width))
    }

    /// The time between two slots, which is the pace at which a full window makes room: 108 ms at 10 requests a second.
    fn slot_micros(self) -> u64 {
        let bucket = Duration::from_millis(self.bucket_millis());
        let period = bucket.saturating_mul(BUCKETS).saturating_add(bucket.saturating_sub(ROUNDING_ABSORBED));
        u64::try_from(period.as_micros() / self.0.max_requests.max(1) as u128).unwrap_or(u64::MAX)
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Window {
    /// How many admissions stop counting at each time.
    admitted: BTreeMap<Timestamp, usize>,
    /// The next slot to hand out, in microseconds since the Unix epoch.
    #[serde(default)]
    queue_end_us: u64,
}

impl Window {
    /// The first time at which fewer than `max_requests` admissions count.
    fn room_at(&self, max_requests: usize, now: Timestamp) -> Timestamp {
        let mut counted = 0_usize;
        let mut newest_first = self.admitted.iter().rev().take_while(|(end, _)| now < **end);
        let full_until = newest_first.find_map(|(end, admissions)| {
            counted = counted.saturating_add(*admissions);
            (counted >= max_requests).then_some(*end)
        });
        full_until.unwrap_or(now)
    }

    /// Takes one admission out of `bucket`, and says whether it did. It cannot once the bucket is empty or has ended.
    fn withdraw(&mut self, bucket: Timestamp, now: Timestamp) -> bool {
        let admissions = self.admitted.get_mut(&bucket).filter(|admissions| now < bucket && **admissions > 0);
        admissions.map(|admissions| *admissions -= 1).is_some()
    }

    fn forget_the_past(&mut self, now: Timestamp) {
        if self.needed_until(now) <= Some(now) {
            self.queue_end_us = 0;
        }
        self.admitted.retain(|end, admissions| now < *end && *admissions > 0);
    }

    /// Cuts short the admissions that count for longer than any made under `limit` could. Otherwise, after `window` is
    /// edited from a day to a second, the earlier admissions would count for the rest of that day. The slots that were
    /// handed out at the old pace are forgotten too.
    fn fit_to(&mut self, limit: Limit, now: Timestamp) {
        let latest = limit.bucket(now + LATEST_USE);
        let beyond = self.admitted.split_off(&(latest + Duration::from_millis(1)));
        if !beyond.is_empty() {
            *self.admitted.entry(latest).or_default() += beyond.into_values().sum::<usize>();
            self.queue_end_us = 0;
        }
    }

    /// Hands out the next slot, which is no earlier than `room_at`. A message cannot be deferred for over 30 minutes,
    /// so it would be back too early for a slot beyond that. Such a slot is returned but not used up.
    fn take_slot(&mut self, limit: Limit, room_at: Timestamp, now: Timestamp) -> Timestamp {
        let slot_us = self.queue_end_us.max(room_at.as_millis().saturating_mul(1000));
        let slot = Timestamp::from_millis(slot_us / 1000);
        if slot.since(now) <= Backoff::DEFERRAL.max_interval {
            self.queue_end_us = slot_us.saturating_add(limit.slot_micros());
        }
        slot
    }
}

impl Entry for Window {
    fn needed_until(&self, _now: Timestamp) -> Option<Timestamp> {
        self.admitted.keys().next_back().map(|last| *last + QUEUE_ABANDONED_AFTER)
    }
}

/// One message's request for an admission.
#[derive(Clone, Copy)]
pub(super) struct Admit {
    pub limit: Limit,
    pub standing: Standing,
    /// The message can sleep inside its invocation until this time, and no longer.
    pub patient_until: Timestamp,
    /// How long the store's reply may take. The admission lasts at least this long, or it would run out on its way
    /// back.
    pub reply_time: Duration,
    /// How many spare admissions the copy wants for its next messages, and how long they should last.
    pub spare: (usize, Duration),
    /// The bucket of an earlier admission that ran out unused, and is given back in exchange for this one.
    ///
    /// If a lost reply makes this request apply twice, the second time may withdraw another message's admission. The
    /// limit still holds: the admission that was granted the first time is never used, and counts in its place.
    pub unused: Option<Timestamp>,
}

pub(super) enum Answer {
    Admitted(Admission),
    /// The window is full. The message should ask again at this time.
    Later(Timestamp),
}

pub(super) struct Admission {
    pub decided_at: Timestamp,
    /// The send may start from this time, and no later than `until`.
    pub from: Timestamp,
    pub until: Timestamp,
    /// When it stops counting against the limit.
    pub bucket: Timestamp,
    /// How many spare admissions came with it. They too last until `until`.
    pub spare: usize,
}

impl Admit {
    fn admit(&self, window: &mut Window, from: Timestamp, now: Timestamp) -> Admission {
        window.forget_the_past(now);
        // Spares may go unused and still count, so they are given only if the window stays under half full with them.
        let (wanted, lasting) = self.spare;
        let half = (self.limit.0.max_requests / 2).saturating_sub(wanted);
        let spare = if half > 0 && window.room_at(half, now) == now { wanted } else { 0 };
        let lasting = if spare > 0 { lasting.max(self.reply_time) } else { self.reply_time };
        let until = (from + self.limit.grace()).max(now + lasting);
        let bucket = self.limit.bucket(until);
        *window.admitted.entry(bucket).or_default() += 1 + spare;
        Admission { decided_at: now, from, until, bucket, spare }
    }
}

impl Request for Admit {
    type Entry = Window;
    type Reply = Answer;

    fn apply(&self, window: &mut Window, now: Timestamp) -> Answer {
        window.fit_to(self.limit, now);
        let withdrawn = self.unused.filter(|bucket| window.withdraw(*bucket, now));
        let room_at = window.room_at(self.limit.0.max_requests, now);
        let others_wait = Timestamp::from_millis(window.queue_end_us / 1000) > self.patient_until;
        let may_book = self.standing != Standing::Parkable && !(self.standing == Standing::New && others_wait);
        if room_at == now || (may_book && room_at <= self.patient_until) {
            return Answer::Admitted(self.admit(window, room_at, now));
        }
        // No new admission is given, so there is no exchange, and the old one goes on counting.
        if let Some(bucket) = withdrawn {
            *window.admitted.entry(bucket).or_default() += 1;
        }
        Answer::Later(match self.standing {
            Standing::New | Standing::Returning | Standing::Parkable => window.take_slot(self.limit, room_at, now),
            Standing::Stored => room_at,
        })
    }

    /// The only reply that changes nothing is that the window is full. Other copies cannot have made room since this
    /// copy saw it, because admissions do not stop counting early.
    fn tolerates_stale(&self) -> bool {
        true
    }
}
