//! One partition during a visit that has found records: the three stages, and what they tell one another.
//!
//! Work moves forward over two channels: lanes from the scan, and `LaneEvent`s to the commit stage. All that has to go
//! back, such as that a key is free again or that sending must stop, goes on the `Board`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::OnceLock;

use futures::channel::mpsc;
use futures::future::join3;
use pontoon_core::fencing::Epoch;
use pontoon_core::port::outbox::{Fence, Fenced, OutboxStore, Position, Record};
use pontoon_core::{Fault, Timestamp};

use super::Run;
use super::quota::{Quota, Turn};
use super::scan::Scan;
use super::visit::Partition;
use crate::config::Active;
use crate::report::Fate;
use crate::send::{Gate, STALLED_AFTER};
use crate::watched::Watched;

pub(super) struct Leader<'a> {
    pub run: &'a Run<'a>,
    pub partition: &'a Partition,
    pub quota: &'a Quota,
    pub outbox: &'a dyn OutboxStore,
    /// Set when the lease is taken, which is not until there is something to send.
    pub fence: OnceLock<Fence>,
    board: Watched<Board>,
}

/// What the stages share.
#[derive(Default)]
pub(super) struct Board {
    /// The keys whose lane is running or not yet committed, each with the lane's number of records. The scan skips
    /// these.
    pub lanes: BTreeMap<String, usize>,
    /// Keys whose lane finished all of its records, and that may have more beyond the end of that lane's page.
    pub keys_to_refill: VecDeque<Position>,
    /// The earliest time at which a record that is still in the partition should be tried.
    pub next_due: Option<Timestamp>,
    /// Whether any record has been finished or rescheduled.
    pub has_progressed: bool,
    /// Whether a due record was left because its address had too many sends in flight.
    pub is_crowded: bool,
    /// Set when nothing more may be sent in this visit: the lease went to another drainer, the fence refused, a commit
    /// failed, or a gate has closed on the binding's only address. The scan and the lanes then stop.
    pub is_halted: bool,
    /// The epoch that the fence holds, if the fence has refused this leader.
    refused_by: Option<Epoch>,
}

impl Board {
    pub fn note_due(&mut self, at: Timestamp) {
        self.next_due = Some(self.next_due.map_or(at, |earlier| earlier.min(at)));
    }
}

impl<'a> Leader<'a> {
    pub fn new(run: &'a Run<'a>, partition: &'a Partition, quota: &'a Quota, outbox: &'a dyn OutboxStore) -> Self {
        Self { run, partition, quota, outbox, fence: OnceLock::new(), board: Watched::default() }
    }

    /// Runs the three stages. Each ends only after the one before it has, so what was sent is committed even if the
    /// scan fails.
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
        self.board.update(change)
    }

    pub async fn wait_until(&self, holds: impl Fn(&Board) -> bool) {
        self.board.wait_for(|board| holds(board).then_some(())).await;
    }

    /// The config to send under. `None` if sending must stop: the config is unconfirmed, the binding is paused, the
    /// time for sending is over, or the leader has halted.
    pub fn config_to_send(&self) -> Option<Active> {
        let (active, layout) = (self.run.config(), &self.partition.layout);
        let may_send = active.confirmed
            && !active.is_binding_paused(&layout.route, &layout.binding)
            && self.run.now() < self.run.budget.send_by
            && !self.board(|board| board.is_halted);
        may_send.then_some(active)
    }

    /// Notes that `gate` has stopped `record`, and returns when to try it again. Nothing is written to the record,
    /// since the next leader can ask the gate for itself.
    pub fn note_stopped(&self, record: &Record, gate: Gate, fault: Fault) -> Timestamp {
        let Self { run, partition, quota, .. } = self;
        let (layout, wait) = (&partition.layout, fault.retry_after.unwrap_or(STALLED_AFTER));
        let (fault, until) = (fault.at_binding(&layout.binding), run.now() + wait);
        // With one address, what stops this record stops them all, so the leader halts. The exception is an address
        // that has been down for a while: the scan goes on, to find the records that are owed a try or have expired.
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

    /// Says whether the fence accepted this leader. If it did not, the leader halts.
    pub fn heed(&self, answer: Fenced) -> bool {
        let Some(epoch) = Epoch::that_refused(answer) else { return true };
        self.update(|board| (board.is_halted, board.refused_by) = (true, Some(epoch)));
        false
    }

    pub fn refused_by(&self) -> Option<Epoch> {
        self.board(|board| board.refused_by)
    }
}
