//! A parked message's next try, which the drainer asks for. It runs as one that its queue has handed over again.

use std::sync::OnceLock;

use pontoon_core::port::outbox::Record;
use pontoon_core::port::source::{Arrival, Checkpointed, Receipt};
use pontoon_core::{Fault, Message, Reason};

use super::{Batch, Inbound};
use crate::Bridge;
use crate::budget::TimeBudget;
use crate::config::Active;
use crate::convoy::Seat;
use crate::layout::{Layout, queue_position};
use crate::pipeline::route_removed;
use crate::settlement::Settlement;

/// Where a message is parked.
#[derive(Clone, Copy)]
pub(crate) struct Parked<'a> {
    pub layout: &'a Layout,
    pub record: &'a Record,
    /// Its place among the drainer's tries of its key.
    pub seat: Seat<'a>,
}

impl Bridge {
    pub(crate) async fn unpark(
        &self,
        active: &Active,
        budget: TimeBudget,
        message: Message,
        parked: Parked<'_>,
    ) -> Settlement {
        let route = active.route(&parked.layout.route).or_else(|| active.route_for(&message));
        // A second receive makes ingress read the notes of earlier tries. A message that was parked untried has none.
        let receive_count = 1 + u32::from(parked.record.progress.last_error.is_some());
        let receipt = Receipt { queue: message.source.clone(), handle: String::new(), receive_count };
        let arrival = Arrival { message, receipt, fault: route.is_none().then(route_removed) };
        let batch = Batch { bridge: self, source: &Checkpointed, active: Ok(active.clone()), budget };

        let (inbound, opened) = batch.open(0, &arrival, route);
        let is_first = self.check_first(active, &inbound, parked).await;
        let mut prepared = [(inbound, is_first.and(opened))];
        batch.prepare_history(&mut prepared).await;
        let [prepared] = prepared;
        let mut settled = [batch.handle(prepared, parked.seat, &OnceLock::new()).await];
        batch.conclude(&mut settled).await;
        let [(_, settlement)] = settled;
        settlement
    }

    /// After an edit, a key's earlier messages may be parked in a former layout or under a former `ordering_key`, where
    /// the drainer does not keep them ahead. A message waits only for one that came before it, so no two wait for each
    /// other.
    async fn check_first(&self, active: &Active, inbound: &Inbound<'_>, parked: Parked<'_>) -> Result<(), Fault> {
        let (Some(route), message) = (inbound.route, &inbound.arrival.message) else { return Ok(()) };
        let keys = self.parking_keys(active, route, inbound);
        for layout in Vec::from_iter(active.head.history.parking_of(route)) {
            for (key, replaced_in) in &keys {
                let position = queue_position(&message.envelope, Some(key), 0);
                if layout == parked.layout && position.key() == parked.record.position.key() {
                    continue;
                }
                let head = layout.first_record(&*active.outbox(layout)?, &position).await?;
                if head.is_some_and(|head| head.position < position && head.revision < *replaced_in) {
                    let detail = "messages that an earlier config parked must go before it";
                    return Err(Fault::deferred(Reason::CONFIG_CHANGING, detail));
                }
            }
        }
        Ok(())
    }
}
