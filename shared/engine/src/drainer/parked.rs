//! One try of a parked message. It has yet to pass its route, so ingress runs and settles it, and the outbox only does
//! what a queue would: keep it until its wait is over. `ingress/parking.rs` has the whole protocol.

use std::time::Duration;

use pontoon_core::Reason;
use pontoon_core::port::outbox::Payload;

use super::attempt::{RecordTry, Step};
use super::leader::Leader;
use crate::ingress::Parked;

const MIN_WAIT: Duration = Duration::from_millis(100);

impl RecordTry<'_> {
    pub(super) async fn retry_parked(&self, payload: Payload) -> Step {
        let Leader { run, partition, quota, .. } = self.leader;
        if self.convoy_room.get().is_none() {
            let _ = self.convoy_room.set(vec![quota.take_journey().await]);
        }
        let Some(active) = self.leader.config_to_send() else { return Step::Untouched { until: run.budget.send_by } };
        (self.on_send)();
        // It must end in time for the commit stage to write how it ended.
        let budget = run.budget.until(run.now(), run.budget.record_by);
        let parked = Parked { layout: &partition.layout, record: self.record, seat: self.seat };
        let settlement = run.bridge.unpark(&active, budget, payload.message, parked).await;
        settlement.fault.iter().for_each(|it| run.drained.lock().report.route(&partition.layout.route).note(it));
        match &settlement.fault {
            _ if !settlement.fate.is_held() => Step::Finished(settlement.fate),
            Some(fault) if fault.reason == Reason::DEADLINE => Step::Untouched { until: run.now() + MIN_WAIT },
            _ => {
                let due_at = run.now() + settlement.wait.max(MIN_WAIT);
                Step::Rescheduled(settlement.fate, settlement.progress(&self.record.progress, due_at))
            }
        }
    }
}
