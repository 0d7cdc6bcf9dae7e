//! Ingress's part in the archive: each message goes in as it arrived, before it is acknowledged.

use pontoon_core::Reason;

use super::{Batch, Inbound, Prepared};
use crate::archive::{Actor, Keys, Scribe};
use crate::report::Fate;
use crate::settlement::Settlement;

/// The place in the batch of each message whose route has an archive, with its keys.
pub(super) type Archived = Vec<(usize, Keys)>;

impl Batch<'_> {
    pub(super) fn scribe<'s>(&'s self, inbound: &'s Inbound<'_>) -> Option<Scribe<'s>> {
        let (active, route) = (self.active.as_ref().ok()?, inbound.route?);
        self.bridge.scribe(active, &route.id, &inbound.arrival.message.envelope, Actor::Ingress, 0)
    }

    /// A deferral can come a thousand times, so only that of a first receive is history.
    pub(super) fn note(&self, inbound: &Inbound<'_>, settlement: &Settlement) {
        if settlement.fate != Fate::Deferred || self.is_worth_keeping_while_held(inbound) {
            self.scribe(inbound).inspect(|scribe| scribe.settled(settlement));
        }
    }

    fn is_worth_keeping_while_held(&self, inbound: &Inbound<'_>) -> bool {
        inbound.arrival.receipt.receive_count <= 1 && !self.bridge.journal.is_behind()
    }

    /// Reads the keys now, since that can take time which is not left at the end. If this copy owes history that it
    /// still cannot write, the messages that would add to it are deferred untried.
    pub(super) async fn prepare_history(&self, batch: &mut [Prepared<'_>]) -> Archived {
        let (bridge, mut archived, mut checked) = (self.bridge, Archived::new(), None);
        let Ok(active) = &self.active else { return archived };
        for (Inbound { index, arrival, route, .. }, opened) in batch {
            let Some(route) = route.filter(|route| active.archiving(&route.id).is_some()) else { continue };
            if checked.is_none() {
                checked = Some(bridge.check_history(active, &route.id, self.budget.prepare_by()).await);
            }
            match &checked {
                Some(Err(fault)) => *opened = Err(fault.clone()),
                _ => archived.push((*index, bridge.archive_keys(active, route, &arrival.message))),
            }
        }
        archived
    }

    /// `settled` is in the order of the batch.
    pub(super) async fn write_history(&self, archived: Archived, settled: &mut [(Inbound<'_>, Settlement)]) {
        let places = Vec::from_iter(archived.iter().map(|(place, _)| *place));
        let (Ok(active), Some(first)) = (&self.active, places.first()) else { return };
        for (place, keys) in archived {
            let (inbound, Settlement { fate, .. }) = &settled[place];
            // What a malformed record leaves is the record's own JSON, which is nothing to replay.
            let is_sound = inbound.arrival.fault.as_ref().is_none_or(|fault| fault.reason != Reason::UNREADABLE);
            if let Some(scribe) = self.scribe(inbound)
                && (!fate.is_held() || self.is_worth_keeping_while_held(inbound))
            {
                scribe.message(&inbound.arrival.message, keys, Some(*fate).filter(|fate| is_sound && !fate.is_held()));
            }
        }
        // If this fails, there must still be time to tell the source when the messages should come back.
        let limit = self.budget.record_by + self.budget.answer_by.since(self.budget.record_by) / 2;
        let Err(fault) = self.bridge.write_history(active, settled[*first].0.route_id(), limit).await else { return };
        for place in places {
            let (inbound, settlement) = &mut settled[place];
            if !settlement.fate.is_held() {
                *settlement = self.deferral(inbound, fault.clone(), None);
                inbound.due_at = self.bridge.clock.now() + settlement.wait;
            }
        }
    }
}
