//! One claimed page: deliver its keys concurrently, each in order, then write down what happened.

use std::time::Duration;

use futures::future::join3;
use parking_lot::Mutex;
use pontoon_core::port::outbox::{Fence, Fenced, MAX_PAGE, OutboxStore, Record};
use pontoon_core::port::store::{StoreError, Stored};
use pontoon_core::route::Policy;
use pontoon_core::{Envelope, Timestamp};
use tokio::sync::Semaphore;

use super::flight::{Flight, Lane, Step, Tried};
use super::rest::Rest;
use super::turn::{Note, Turn, due_at, keys};
use crate::lanes;
use crate::report::{Fate, Tally};

/// When this many keys of a page fail and none gets through, the destination is taken to be down.
/// Fewer may be those messages' own trouble, which must not hold back any other key.
const FAILED_KEYS_FOR_OUTAGE: usize = 10;
/// A page waits this long for its last few keys, and then leaves them running behind it.
pub(super) const SLOW_AFTER: Duration = Duration::from_secs(1);
/// Keys that are left running keep their records in memory.
const MAX_SLOW_BYTES: usize = 2 << 20;

/// A partition that is being led.
pub(super) struct Work<'a> {
    pub turn: &'a Turn<'a>,
    pub outbox: &'a dyn OutboxStore,
    pub fence: &'a Fence,
    pub note: &'a Mutex<Note>,
    pub policy: Policy,
    /// Limits how many of its keys wait for the binding's quota, so that partitions get it in turn.
    pub queueing: Semaphore,
}

pub(super) struct Worked {
    pub fenced: Fenced,
    /// Whether any record was finished.
    pub progressed: bool,
}

fn inline_bytes(record: &Record) -> usize {
    match &record.payload {
        Stored::Inline(payload) => {
            payload.message.envelope.size() + payload.processed.as_ref().map_or(0, Envelope::size)
        }
        Stored::Swapped { .. } => 0,
    }
}

/// The records of the keys whose head is due, and that are not being delivered already.
fn due_records(records: Vec<Record>, flight: &Flight<'_>, now: Timestamp) -> Vec<Record> {
    let is_due = |key: &[Record]| due_at(&key[0]) <= now && !flight.has(key[0].position.key());
    let wanted: Vec<bool> = keys(&records).flat_map(|key| std::iter::repeat_n(is_due(key), key.len())).collect();

    records.into_iter().zip(wanted).filter_map(|(it, wanted)| wanted.then_some(it)).collect()
}

fn may_leave_running(flight: &Flight<'_>) -> bool {
    flight.running().len() < FAILED_KEYS_FOR_OUTAGE
        && flight.running().map(|lane| lane.inline_bytes).sum::<usize>() <= MAX_SLOW_BYTES
}

impl Work<'_> {
    /// No key goes on to its next record after `ends_at`.
    pub async fn page<'w>(
        &'w self,
        records: Vec<Record>,
        ends_at: Timestamp,
        flight: &mut Flight<'w>,
    ) -> Result<Worked, StoreError> {
        let began_at = self.turn.now();
        let due = due_records(records, flight, began_at);
        if !due.is_empty() {
            // A redelivery may have put back a record that has already gone out.
            let already_finished = flight.beside(self.outbox.finished(&Vec::from_iter(&due))).await?;
            let key_of = |(record, _): &(Record, bool)| record.position.key().to_owned();
            for records in lanes::split(due.into_iter().zip(already_finished), |it| Some(key_of(it))) {
                let lane = Lane { began_at, inline_bytes: records.iter().map(|(it, _)| inline_bytes(it)).sum() };
                flight.start(key_of(&records[0]), lane, self.key(records, ends_at));
            }
        }
        while flight.running().any(|lane| lane.began_at >= began_at) {
            if !may_leave_running(flight) {
                flight.land_one().await;
            } else if self.turn.run.bridge.clock.until(began_at + SLOW_AFTER, flight.land_one()).await.is_none() {
                break;
            }
        }
        self.write_down(flight).await
    }

    /// Finishes or reschedules the records of the keys that have ended.
    pub async fn write_down(&self, flight: &mut Flight<'_>) -> Result<Worked, StoreError> {
        let Turn { run, layout, partition, .. } = self.turn;
        let tried = flight.take_ended();
        if tried.is_empty() {
            return Ok(Worked { fenced: Fenced::Accepted, progressed: false });
        }
        let (mut tally, mut finished, mut waiting) = (Tally::default(), Vec::new(), Vec::new());
        for (record, step) in tried {
            match step {
                Step::Finished(fate) => {
                    tally.add(fate);
                    finished.push(record);
                }
                Step::Waits(fate, progress) => {
                    tally.add(fate);
                    waiting.push(Record { progress, ..record });
                }
                Step::Untouched => {}
            }
        }
        run.drained.lock().report.route(&layout.route).merge(&tally);
        self.judge_destination(&tally);

        let finish = async {
            for records in finished.chunks(MAX_PAGE) {
                self.outbox.finish(partition, &Vec::from_iter(records), self.turn.now()).await?;
            }
            Ok::<_, StoreError>(())
        };
        let reschedule = async {
            let mut fenced = Fenced::Accepted;
            for records in waiting.chunks(MAX_PAGE) {
                fenced = self.outbox.reschedule(partition, self.fence, &Vec::from_iter(records)).await?;
            }
            Ok::<_, StoreError>(fenced)
        };
        let (done, fenced, ()) = flight.beside(join3(finish, reschedule, run.bridge.write_troubles())).await;
        done?;
        Ok(Worked { fenced: fenced?, progressed: !finished.is_empty() })
    }

    async fn key(&self, records: Vec<(Record, bool)>, ends_at: Timestamp) -> Tried {
        let mut tried = Vec::new();
        for (record, already_finished) in records {
            let now = self.turn.now();
            // Every key's head is tried however slow the others are, so that none starves.
            let step = match already_finished {
                true => Step::Finished(Fate::Duplicate),
                false if due_at(&record) > now || (now >= ends_at && !tried.is_empty()) => break,
                false => self.deliver(&record).await,
            };
            let goes_on = matches!(step, Step::Finished(_));
            tried.push((record, step));
            if !goes_on {
                break;
            }
        }
        tried
    }

    fn judge_destination(&self, tally: &Tally) {
        let destination = &mut self.note.lock().destination;
        if tally.count(Fate::Delivered) > 0 {
            *destination = Rest::default();
        } else if tally.count(Fate::Retried) >= FAILED_KEYS_FOR_OUTAGE as u64 {
            destination.fail(&self.policy.backoff, self.turn.now(), self.turn.run.bridge.entropy.fraction());
        }
    }
}
