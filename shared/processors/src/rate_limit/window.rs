//! One key's sliding window, as buckets of admissions.
//!
//! An admission is counted until the last moment at which any copy could see it inside a window.
//! Every doubt (a slow write, a lost reply, a clock that differs) counts it longer or twice, so the
//! limit can be undershot and never exceeded.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_core::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ledger::{Entry, Request};

/// A tenth of the window, within these bounds, is allowed for the store's reply, and as much again
/// for clocks that differ.
const MIN_MARGIN: Duration = Duration::from_millis(250);
const MAX_MARGIN: Duration = Duration::from_secs(1);
/// Admissions are counted in about this many buckets, which keeps an entry near one write unit.
const BUCKETS: u64 = 40;

#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub(super) max_requests: usize,
    pub(super) window: Duration,
}

impl Limit {
    pub(super) fn margin(self) -> Duration {
        (self.window / 10).clamp(MIN_MARGIN, MAX_MARGIN)
    }

    /// The bucket for an admission that is used by `used_by`.
    fn bucket(self, used_by: Timestamp) -> Timestamp {
        let span = Timestamp::default() + self.window + self.margin();
        let width = span.as_millis() / BUCKETS;
        let end = (used_by + self.window + self.margin()).as_millis();
        Timestamp::from_millis((end / width + 1).saturating_mul(width))
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Window {
    /// How many admissions stop counting at each time.
    admitted: BTreeMap<Timestamp, usize>,
}

impl Window {
    /// When there will be room, if there is none now.
    fn full_until(&self, max_requests: usize, now: Timestamp) -> Option<Timestamp> {
        let mut counted = 0_usize;
        let mut newest_first = self.admitted.iter().rev().take_while(|(end, _)| now < **end);
        newest_first.find_map(|(end, admissions)| {
            counted = counted.saturating_add(*admissions);
            (counted >= max_requests).then_some(*end)
        })
    }

    /// Takes one admission out of `bucket`, if that still counts any.
    fn withdraw(&mut self, bucket: Timestamp, now: Timestamp) -> bool {
        let admissions = self.admitted.get_mut(&bucket).filter(|admissions| now < bucket && **admissions > 0);
        admissions.map(|admissions| *admissions -= 1).is_some()
    }
}

impl Entry for Window {
    fn needed_until(&self, _now: Timestamp) -> Option<Timestamp> {
        self.admitted.keys().next_back().copied()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Admit {
    pub(super) limit: Limit,
    /// Used any later than this, the admission would fall in a window that no longer counts it.
    pub(super) use_within: Duration,
    /// The bucket of an admission that came too late. It moves to a later one, and so is not spent
    /// twice. Should that be applied again, it only counts another's admission for longer.
    pub(super) unused: Option<Timestamp>,
}

pub(super) enum Admission {
    Granted { at: Timestamp, bucket: Timestamp },
    FullUntil(Timestamp),
}

impl Request for Admit {
    type Entry = Window;
    type Reply = Admission;

    fn apply(&self, window: &mut Window, now: Timestamp) -> Admission {
        let moved = self.unused.is_some_and(|bucket| window.withdraw(bucket, now));
        if !moved && let Some(room_at) = window.full_until(self.limit.max_requests, now) {
            return Admission::FullUntil(room_at);
        }
        window.admitted.retain(|end, admissions| now < *end && *admissions > 0);
        let bucket = self.limit.bucket(now + self.use_within);
        *window.admitted.entry(bucket).or_default() += 1;
        Admission::Granted { at: now, bucket }
    }

    /// Admissions are never handed back, so a window that was full is full until its buckets end.
    fn tolerates_stale(&self) -> bool {
        true
    }
}
