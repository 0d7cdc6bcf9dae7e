//! Settling a part of a dead letter that splits when it is redriven. A part that cannot go gets an entry of its own. One
//! that may go later keeps the whole entry in the DLQ, as it would keep a message in its queue.

use async_trait::async_trait;
use pontoon_core::port::dead_letters::{DeadLetterStore, EntryId};
use pontoon_core::route::{Discard, Policy, Route};
use pontoon_core::{Class, Fault, Outcome};

use crate::Bridge;
use crate::budget::out_of_time;
use crate::dead_letter::Casualty;
use crate::pipeline::{Branch, Settler};
use crate::report::Fate;
use crate::settlement::Settlement;
use crate::verdict::Failures;

pub(super) struct AtRedrive<'a> {
    pub bridge: &'a Bridge,
    pub store: &'a dyn DeadLetterStore,
    pub route: &'a Route,
    /// The entry that is being redriven.
    pub entry: &'a EntryId,
    pub redrives: u32,
}

/// What a fault means in a redrive. No policy drops or blocks what an operator has sent.
pub(super) fn fate_of(fault: &Fault, policy: &Policy) -> Fate {
    match fault.class {
        Class::Filtered if policy.on_filtered == Discard::Drop => Fate::Filtered,
        Class::Deferred => Fate::Deferred,
        Class::Retryable => Fate::Retried,
        _ => Fate::DeadLettered,
    }
}

#[async_trait]
impl Settler for AtRedrive<'_> {
    async fn settle(&self, branch: Branch<'_>, ended: Result<Outcome, Fault>) -> Settlement {
        let Self { bridge, store, route, entry, redrives } = *self;
        let (fate, fault) = match ended {
            Ok(outcome) => return Settlement::new(outcome.into(), None),
            Err(fault) => (fate_of(&fault, &route.policy), fault),
        };
        if fate == Fate::DeadLettered {
            let Branch { message, ordering_key, pinned, budget, .. } = branch;
            // A binding's dead letter can have the id of the entry itself, which the other bindings may still need. So
            // the entry stays whole, and its next redrive tries this binding again.
            if EntryId::new(&route.id, fault.binding.as_deref(), &message.envelope) == *entry {
                return Settlement::new(Fate::Retried, Some(fault));
            }
            let failures = Failures::one_more(None, bridge.clock.now());
            let casualty = Casualty { route: &route.id, message, ordering_key, redrives, pinned, failures };
            let written = bridge.clock.until(budget.record_by, bridge.dead_letter(store, casualty, &fault)).await;
            if let Err(unwritten) = written.unwrap_or_else(|| Err(out_of_time())) {
                return Settlement::new(Fate::Deferred, Some(unwritten));
            }
        }
        Settlement::new(fate, Some(fault))
    }
}
