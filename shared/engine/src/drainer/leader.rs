//! One partition while it is being led: the three stages, and what they tell one another.

use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;

use futures::channel::mpsc;
use futures::future::join3;
use parking_lot::Mutex;
use pontoon_core::fencing::Epoch;
use pontoon_core::port::outbox::{Fence, Fenced, OutboxStore, Position, Record};
use pontoon_core::{Fault, Timestamp};
use tokio::sync::Notify;

use super::Run;
use super::quota::{Quota, Turn};
use super::scan::Scan;
use super::visit::Partition;
use crate::config::Active;
use crate::report::Fate;
use crate::send::{Gate, STALLED_AFTER};

pub(super) struct Leader<'a> {
    pub run: &'a Run<'a>,
    pub partition: &'a Partition,
    pub quota: &'a Quota,
    pub outbox: &'a dyn OutboxStore,
    /// Set when the lease is taken, which is not until there is something to send.
    pub fence: OnceLock<Fence>,
    board: Mutex<Board>,
    changed: Notify,
}

/// What the stages share.
#[derive(Default)]
pub(super) struct Board {
    /// The keys whose lane is running or not yet committed, with its number of records.
    pub lanes: BTreeMap<String, usize>,
    /// Keys whose lane is done, and that may have more records than its page held.
    pub keys_to_refill: VecDeque<Position>,
    /// When the first record that was left falls due.
    pub next_due: Option<Timestamp>,
    /// Whether any record has been finished or rescheduled.
    pub has_progressed: bool,
    /// Whether a due record was left because its address had too many sends in flight.
    pub is_crowded: bool,
    /// Set when nothing more can be sent for now, so that nothing more is read.
    pub is_halted: bool,
    refused_by: Option<Epoch>,
}

impl Board {
    pub fn note_due(&mut self, at: Timestamp) {
        self.next_due = Some(self.next_due.map_or(at, |earlier| earlier.min(at)));
    }
}

impl<'a> Leader<'a> {
    pub fn new(run: &'a Run<'a>, partition: &'a Partition, quota: &'a Quota, outbox: &'a dyn OutboxStore) -> Self {
        Self { run, partition, quota, outbox, fence: OnceLock::new(), board: Mutex::default(), changed: Notify::new() }
    }

    /// Each stage ends when the one before it has, so whatever was sent is committed even after an error.
    pub async fn lead(&self, scan: &mut Scan<'a, '_>, turn: Turn<'a>) -> Result<(), Fault> {
        let ((new_lanes, lanes), (new_reports, reports)) = (mpsc::unbounded(), mpsc::unbounded());
        let (scanned, (), committed) =
            join3(scan.run(new_lanes, turn), self.run_lanes(lanes, new_reports), self.commit_all(reports)).await;
        scanned.and(committed)
    }

    pub fn board<T>(&self, read: impl FnOnce(&Board) -> T) -> T {
        read(&self.board.lock())
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Board) -> T) -> T {
        let result = change(&mut self.board.lock());
        self.changed.notify_waiters();
        result
    }

    pub async fn wait_until(&self, holds: impl Fn(&Board) -> bool) {
        loop {
            let changed = self.changed.notified();
            if self.board(&holds) {
                return;
            }
            changed.await;
        }
    }

    /// The config to send under, unless no more may be sent.
    pub fn config_to_send(&self) -> Option<Active> {
        let (active, layout) = (self.run.config(), &self.partition.layout);
        let may_send = active.confirmed
            && !active.is_binding_paused(&layout.route, &layout.binding)
            && self.run.now() < self.run.budget.send_by
            && !self.board(|board| board.is_halted);
        may_send.then_some(active)
    }

    /// Notes that `gate` has stopped `record`, and returns when to try it again. That costs no write, since the
    /// gate will say the same to the next leader.
    pub fn leave(&self, record: &Record, gate: Gate, fault: Fault) -> Timestamp {
        let Self { run, partition, quota, .. } = self;
        let (layout, wait) = (&partition.layout, fault.retry_after.unwrap_or(STALLED_AFTER));
        let (fault, until) = (fault.at_binding(&layout.binding), run.now() + wait);
        // The scan goes on past an address that is down, to find the records that are owed a try or have expired.
        let stops_all = quota.has_one_address && gate != Gate::Health { backlog_waits: false };
        self.update(|board| {
            board.note_due(until);
            board.is_halted |= stops_all;
            board.is_crowded |= gate == Gate::Crowded;
        });
        if gate != Gate::Crowded {
            run.bridge.note_trouble(&layout.route, Fate::Deferred, &fault, record.created_at, wait);
            run.drained.lock().report.route(&layout.route).note(&fault);
        }
        until
    }

    /// Takes in the fence's answer, and says whether this is still the leader.
    pub fn heed(&self, answer: Fenced) -> bool {
        let Some(epoch) = Epoch::that_refused(answer) else { return true };
        self.update(|board| (board.is_halted, board.refused_by) = (true, Some(epoch)));
        false
    }

    pub fn refused_by(&self) -> Option<Epoch> {
        self.board(|board| board.refused_by)
    }
}
