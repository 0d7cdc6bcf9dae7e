//! A leader's third stage: writing to the outbox how each try ended, for many records in one request.
//!
//! A key is freed only after its lane's steps have been written. Otherwise the scan could read a record that has just
//! been sent, find no tombstone, and send it again.

use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc::UnboundedReceiver;
use futures::future::join3;
use pontoon_core::Fault;
use pontoon_core::pool::Share;
use pontoon_core::port::outbox::{MAX_PAGE, Position, Record};

use super::attempt::Step;
use super::leader::Leader;
use super::record::due_at;
use crate::report::Tally;

/// How long a step waits for others to share its request. It does not wait once every lane has ended.
const LINGER: Duration = Duration::from_millis(250);

/// What a lane tells this stage.
pub(super) enum LaneEvent {
    Step(Box<Record>, Step),
    /// A lane's last event. It comes after the lane's steps, so the key is freed only once those are written.
    /// `has_more` says that the key may have further records, which the scan should read next.
    LaneEnded {
        first: Position,
        has_more: bool,
        _memory: Share,
    },
}

/// The events that are written together.
#[derive(Default)]
struct Batch {
    tally: Tally,
    finished: Vec<Record>,
    rescheduled: Vec<Record>,
    ended: Vec<LaneEvent>,
}

impl Leader<'_> {
    /// Writes events until every lane has ended. An error halts the leader, but later events are still written, since
    /// each record that gets its tombstone is one that will not be sent twice.
    pub async fn commit_all(&self, mut reports: UnboundedReceiver<LaneEvent>) -> Result<(), Fault> {
        let mut result = Ok(());
        while let Some(first) = reports.next().await {
            let mut batch = Batch::default();
            self.add(&mut batch, first);
            let gather = async {
                while batch.finished.len().max(batch.rescheduled.len()) < MAX_PAGE
                    && batch.ended.len() < self.board(|board| board.lanes.len())
                    && let Some(report) = reports.next().await
                {
                    self.add(&mut batch, report);
                }
            };
            self.run.bridge.clock.until(self.run.now() + LINGER, gather).await;
            if let Err(error) = self.write(&batch).await {
                self.update(|board| board.is_halted = true);
                result = Err(error);
            }
            self.free_keys(batch.ended);
        }
        result
    }

    fn add(&self, batch: &mut Batch, report: LaneEvent) {
        match report {
            LaneEvent::Step(record, Step::Finished(fate)) => {
                batch.tally.add(fate);
                batch.finished.push(*record);
            }
            LaneEvent::Step(record, Step::Rescheduled(fate, progress)) => {
                let record = Record { progress, ..*record };
                self.update(|board| board.note_due(due_at(&record)));
                batch.tally.add(fate);
                batch.rescheduled.push(record);
            }
            LaneEvent::Step(_, Step::Untouched { until }) => self.update(|board| board.note_due(until)),
            ended @ LaneEvent::LaneEnded { .. } => batch.ended.push(ended),
        }
    }

    async fn write(&self, Batch { tally, finished, rescheduled, .. }: &Batch) -> Result<(), Fault> {
        let Self { run, partition, outbox, .. } = self;
        if tally.received() > 0 {
            self.update(|board| board.has_progressed = true);
            run.drained.lock().report.route(&partition.layout.route).merge(tally);
        }
        let finish = async {
            run.bridge.write_history(&run.config(), &partition.layout.route, run.budget.record_by).await?;
            match &finished[..] {
                [] => Ok(()),
                records => Ok(outbox.finish(&partition.name, &Vec::from_iter(records), run.now()).await?),
            }
        };
        let reschedule = async {
            if let Some(fence) = self.fence.get().filter(|_| !rescheduled.is_empty()) {
                self.heed(outbox.reschedule(&partition.name, fence, &Vec::from_iter(rescheduled)).await?);
            }
            Ok(())
        };
        let (finished, rescheduled, ()) = join3(finish, reschedule, run.bridge.write_troubles()).await;
        finished.and(rescheduled)
    }

    fn free_keys(&self, ended: Vec<LaneEvent>) {
        self.update(|board| {
            for report in ended {
                if let LaneEvent::LaneEnded { first, has_more, .. } = report {
                    board.lanes.remove(first.key());
                    board.keys_to_refill.extend(has_more.then_some(first));
                }
            }
        });
    }
}
