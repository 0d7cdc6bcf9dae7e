//! A leader's second stage: sending one key's records in order, until one of them cannot be finished.

use std::sync::OnceLock;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use pontoon_core::Outcome;
use pontoon_core::pool::Share;
use pontoon_core::port::outbox::{MAX_PAGE, Position, Record};

use super::attempt::{RecordTry, Step};
use super::commit::LaneEvent;
use super::leader::Leader;
use super::record::due_at;
use crate::config::Active;
use crate::convoy::Convoy;
use crate::report::Fate;

pub(super) struct Lane {
    /// The position of its first record.
    pub first: Position,
    /// Each with whether it has a tombstone.
    pub records: Vec<(Record, bool)>,
    /// Whether the page ended within this key, so that the key may have more records than the lane does.
    pub is_cut: bool,
    /// The size of its records, and the share of the page's memory that covers them.
    pub bytes: usize,
    pub memory: Share,
    /// When the lane's first send begins, this tells the scan how many records the lane has. If the lane ends with no
    /// send, this is dropped. The scan waits for one or the other before it reads on.
    pub began: UnboundedSender<usize>,
}

impl Leader<'_> {
    /// Whether a lane can start with `head`, the first record of its key. If not, notes on the board when to look
    /// again.
    pub async fn may_go(&self, active: &Active, head: &Record) -> bool {
        if due_at(head) > self.run.now() {
            self.update(|board| board.note_due(due_at(head)));
            return false;
        }
        !self.is_barred(active, head).await
    }

    pub fn run_lanes(&self, lanes: UnboundedReceiver<Lane>, reports: UnboundedSender<LaneEvent>) -> BoxFuture<'_, ()> {
        // A page's lanes start together, so that their sends can share requests.
        let start = move |lanes: Vec<Lane>| {
            FuturesUnordered::from_iter(lanes.into_iter().map(|lane| self.run_lane(lane, reports.clone()))).collect()
        };
        lanes.ready_chunks(MAX_PAGE).for_each_concurrent(None, start).boxed()
    }

    async fn run_lane(&self, lane: Lane, reports: UnboundedSender<LaneEvent>) {
        let Lane { first, records, is_cut, bytes, memory, began } = lane;
        let report = |report| reports.unbounded_send(report).expect("commits go on for as long as lanes do");
        let (began, length) = (Mutex::new(Some(began)), records.len());
        let on_send = || {
            if let Some(began) = began.lock().take() {
                // The scan may have stopped listening.
                began.unbounded_send(length).ok();
            }
        };
        let (convoy, convoy_room, on_send) = (Convoy::default(), &OnceLock::new(), &on_send);
        let tries = convoy.run(records, |(record, has_tombstone), seat| async move {
            let step = if seat.is_blocked() {
                return false;
            } else if has_tombstone {
                seat.give_way(&Ok(Outcome::Duplicate));
                Step::Finished(Fate::Duplicate)
            } else if due_at(&record) > self.run.now() {
                Step::Untouched { until: due_at(&record) }
            } else {
                RecordTry { leader: self, record: &record, pinned_bytes: bytes, on_send, seat, convoy_room }
                    .make()
                    .await
            };
            if seat.turn().await.is_err() {
                return false;
            }
            let is_finished = matches!(step, Step::Finished(_));
            report(LaneEvent::Step(Box::new(record), step));
            if !is_finished {
                seat.hold();
            }
            is_finished
        });
        let is_emptied = tries.await.into_iter().all(|is_finished| is_finished);
        report(LaneEvent::LaneEnded { first, has_more: is_cut && is_emptied, _memory: memory });
    }
}
