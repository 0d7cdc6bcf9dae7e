//! A stream's record that holds more messages than one invocation can settle.
//!
//! A checkpoint cannot point inside a record, so such a record comes again whole. Each try would then spend its time on
//! the same first messages, and the shard would never move. So ingress notes how many have settled, and skips those.

use std::time::Duration;

use pontoon_core::digest::digest;
use pontoon_core::port::source::Arrival;
use pontoon_core::port::state::{Change, Key, Seen};

use crate::Bridge;
use crate::budget::TimeBudget;
use crate::endings::NOTE_PATIENCE;

/// A record with fewer messages is simply repeated, which saves a read for each batch.
const MANY: usize = 100;
const KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);

/// The messages of each record, in order. Only a stream's share a receipt.
fn records(arrivals: &[Arrival]) -> impl Iterator<Item = &[Arrival]> {
    arrivals.chunk_by(|one, next| one.message.envelope.offset.is_some() && one.receipt == next.receipt)
}

fn key_of(record: &[Arrival]) -> Option<Key> {
    let first = &record.first().filter(|_| record.len() > MANY)?.message;
    Some(Key::alone(format!("aggregates/{}", digest([&first.source, &first.envelope.id]))))
}

impl Bridge {
    /// How many of the first record's messages have settled in earlier tries. If that cannot be read, they are repeated.
    pub(super) async fn settled_earlier(&self, arrivals: &[Arrival]) -> usize {
        let Some((record, key)) = records(arrivals).next().and_then(|it| Some((it, key_of(it)?))) else { return 0 };
        let seen = self.clock.until(self.clock.now() + NOTE_PATIENCE, self.state.get::<usize>(&key)).await;
        seen.and_then(|seen| seen.ok()?.value).unwrap_or(0).min(record.len())
    }

    /// Notes how far the record of `arrivals[first_held]` has come.
    pub(super) async fn note_settled(&self, arrivals: &[Arrival], first_held: usize, budget: &TimeBudget) {
        let record = records(&arrivals[..=first_held]).last().unwrap_or_default();
        let (settled, start) = (record.len() - 1, first_held + 1 - record.len());
        let Some(key) = records(&arrivals[start..]).next().and_then(key_of).filter(|_| settled > 0) else { return };
        let note = |_: Option<&usize>| (Change::PutUntil(settled, self.clock.now() + KEPT_FOR), ());
        self.clock.until(budget.answer_by, self.state.update(&key, &mut Seen::default(), note)).await;
    }
}
