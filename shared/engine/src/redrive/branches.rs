//! Settling a branch of a message that an operator has sent. A branch that cannot go gets a dead letter of its own. One
//! that may go later keeps the whole message where it is, as it would keep a message in its queue.

use async_trait::async_trait;
use pontoon_core::port::dead_letters::EntryId;
use pontoon_core::route::{Discard, Policy, Route};
use pontoon_core::{Class, Fault, Message, Outcome};

use crate::Bridge;
use crate::archive::Actor;
use crate::budget::{TimeBudget, out_of_time};
use crate::config::Active;
use crate::convoy::Seat;
use crate::dead_letter::Casualty;
use crate::pipeline::{Branch, Journey, Settler};
use crate::report::Fate;
use crate::settlement::Settlement;
use crate::verdict::Failures;

#[derive(Clone, Copy)]
pub(super) struct AtRedrive<'a> {
    pub bridge: &'a Bridge,
    pub active: &'a Active,
    pub route: &'a Route,
    /// The dead letter that is being redriven. A replay has none.
    pub entry: Option<&'a EntryId>,
    pub redrives: u32,
}

/// What a fault means in a redrive or a replay. No policy drops or blocks what an operator has sent.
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
        let settlement = match ended {
            Ok(outcome) => Settlement::new(outcome.into(), None),
            Err(fault) => match fate_of(&fault, &self.route.policy) {
                Fate::DeadLettered => self.give_up(branch, fault, Failures::first(self.bridge.clock.now())).await,
                fate => Settlement::new(fate, Some(fault)),
            },
        };
        self.note(branch, &settlement);
        settlement
    }
}

impl<'a> AtRedrive<'a> {
    pub fn journey(
        &self,
        message: &'a Message,
        only_binding: Option<&'a str>,
        settler: &'a dyn Settler,
        budget: &'a TimeBudget,
    ) -> Journey<'a> {
        let Self { bridge, active, route, redrives, .. } = *self;
        Journey {
            bridge,
            active,
            budget,
            route,
            message,
            by: self.actor(),
            redrives,
            was_held: false,
            may_park: false,
            only_binding,
            settler,
            seat: Seat::default(),
        }
    }

    fn actor(&self) -> Actor {
        if self.entry.is_some() { Actor::Redrive } else { Actor::Replay }
    }

    pub async fn give_up(&self, branch: Branch<'_>, fault: Fault, failures: Failures) -> Settlement {
        let Self { bridge, active, route, entry, redrives } = *self;
        let Branch { message, ordering_key, pinned, budget, .. } = branch;
        // A binding's dead letter can have the id of the entry itself, which the other bindings may still need. So
        // the entry stays whole, and its next redrive tries this binding again.
        if Some(&EntryId::new(&route.id, fault.binding.as_deref(), &message.envelope)) == entry {
            return Settlement::new(Fate::Retried, Some(fault));
        }
        let casualty = Casualty { route: &route.id, message, ordering_key, redrives, pinned, failures };
        let write = bridge.dead_letter(&*active.config.stores.dead_letters, casualty, &fault);
        match bridge.clock.until(budget.record_by, write).await.unwrap_or_else(|| Err(out_of_time())) {
            Ok(()) => {
                Settlement { attempts: Some(failures.attempts), ..Settlement::new(Fate::DeadLettered, Some(fault)) }
            }
            Err(unwritten) => Settlement::new(Fate::Deferred, Some(unwritten)),
        }
    }

    /// Puts `settlement` in the history, unless it is only a wait.
    pub fn note(&self, branch: Branch<'_>, settlement: &Settlement) {
        let Self { bridge, active, route, redrives, .. } = *self;
        let scribe = bridge.scribe(active, &route.id, &branch.message.envelope, self.actor(), redrives);
        scribe.filter(|_| settlement.fate != Fate::Deferred).inspect(|scribe| scribe.settled(settlement));
    }
}
