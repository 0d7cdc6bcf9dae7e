//! Ingress's part in the archive: each message goes in as it arrived, before it is acknowledged.

use std::sync::OnceLock;

use pontoon_core::Reason;

use super::{Batch, Inbound, Prepared};
use crate::archive::{Actor, Keys, Scribe};
use crate::report::Fate;
use crate::settlement::Settlement;

/// What the archive needs of a message, beside the message itself.
pub(super) struct Keeping {
    keys: Keys,
    /// The outcome with which it was kept before the end of its batch.
    early: OnceLock<Fate>,
}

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
    pub(super) async fn prepare_history(&self, batch: &mut [Prepared<'_>]) {
        let (Ok(active), bridge, mut checked) = (&self.active, self.bridge, None) else { return };
        for (Inbound { arrival, route, keeping, .. }, opened) in batch {
            let Some(route) = route.filter(|route| active.archiving(&route.id).is_some()) else { continue };
            if checked.is_none() {
                checked = Some(bridge.check_history(active, &route.id, self.budget.prepare_by()).await);
            }
            if let Some(Err(fault)) = &checked {
                *opened = Err(fault.clone());
            }
            let keys = bridge.archive_keys(active, route, &arrival.message);
            *keeping = Some(Box::new(Keeping { keys, early: OnceLock::new() }));
        }
    }

    /// Keeps the message now, because after a kill its next try would settle as a duplicate.
    pub(super) fn keep_early(&self, inbound: &Inbound<'_>, fate: Fate) {
        if inbound.keeping.as_ref().is_some_and(|keeping| keeping.early.set(fate).is_ok()) {
            self.keep(inbound, fate);
        }
    }

    fn keep(&self, inbound: &Inbound<'_>, fate: Fate) {
        let (Some(scribe), Some(keeping)) = (self.scribe(inbound), &inbound.keeping) else { return };
        // What a malformed record leaves is the record's own JSON, which is nothing to replay.
        let is_sound = inbound.arrival.fault.as_ref().is_none_or(|fault| fault.reason != Reason::UNREADABLE);
        let settled = Some(fate).filter(|fate| is_sound && !fate.is_held());
        scribe.message(&inbound.arrival.message, keeping.keys.clone(), settled);
    }

    /// Keeps the messages that have an archive. If that cannot be written, it holds those that would be acknowledged.
    pub(super) async fn write_history(&self, settled: &mut [(Inbound<'_>, Settlement)]) {
        let mut archived = Vec::from_iter(settled.iter_mut().filter(|(inbound, _)| inbound.keeping.is_some()));
        let (Ok(active), Some((first, _))) = (&self.active, archived.first()) else { return };
        let route = first.route_id().to_owned();
        for (inbound, Settlement { fate, .. }) in &archived {
            let is_kept = inbound.keeping.as_ref().is_some_and(|keeping| keeping.early.get() == Some(fate));
            if !is_kept && (!fate.is_held() || self.is_worth_keeping_while_held(inbound)) {
                self.keep(inbound, *fate);
            }
        }
        archived.retain(|(_, settlement)| !settlement.fate.is_held());
        // If this fails, there must still be time to tell the source when the messages should come back.
        let limit = self.budget.record_by + self.budget.answer_by.since(self.budget.record_by) / 2;
        let Err(fault) = self.bridge.write_history(active, &route, limit).await else { return };
        for (inbound, settlement) in archived {
            *settlement = self.deferral(inbound, fault.clone(), None);
            inbound.due_at = self.bridge.clock.now() + settlement.wait;
        }
    }
}
