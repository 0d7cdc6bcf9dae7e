//! A message's way from its arrival to its destinations or the outbox. Ingress and redrive share it.
//!
//! 1. `open` removes the message's wrapper and finds its ordering key.
//! 2. `Journey::run` checks its age and its hops, and runs the route's chain.
//! 3. At the end of the chain, the `Dispatcher` chooses the bindings, and runs their own processors.
//! 4. On `direct_hold`, `direct` sends the message. On `shared_outbox`, `outbox` stores a record for each binding, and
//!    leaves a last-value durable to `last_value`.
//!
//! The result is an `Outcome` or a `Fault`. Acknowledging, holding and dead-lettering are left to the caller.
//! A message that splits goes on as `branches`, which are each settled before the chain ends.

mod branches;
mod chain;
mod depth;
mod direct;
mod dispatch;
mod former;
mod last_value;
mod open;
mod outbox;
pub(crate) mod progress;
mod sum;

pub(crate) use branches::{Branch, Settler};
pub(crate) use depth::Depths;
pub(crate) use open::Opened;
use pontoon_core::pool::Share;
use pontoon_core::route::{Binding, Route};
use pontoon_core::{Envelope, Fault, Message, Outcome, Reason};

use crate::Bridge;
use crate::archive::{Actor, Scribe};
use crate::budget::{TimeBudget, out_of_time};
use crate::config::Active;
use crate::convoy::Seat;
use crate::settlement::Settlement;
use crate::verdict::check_age;

/// One message on one route.
#[derive(Clone, Copy)]
pub(crate) struct Journey<'a> {
    pub bridge: &'a Bridge,
    pub active: &'a Active,
    pub budget: &'a TimeBudget,
    pub route: &'a Route,
    pub message: &'a Message,
    pub by: Actor,
    pub redrives: u32,
    /// Whether its source has handed it over before.
    pub was_held: bool,
    /// Whether it is parked if it is held. It then leaves an address that is down to the drainer, since a probe that
    /// hangs would hold up its whole source.
    pub may_park: bool,
    /// The one destination of a redrive or a branch, which overrides the resolver and the processors.
    pub only_binding: Option<&'a str>,
    pub settler: &'a dyn Settler,
    pub seat: Seat<'a>,
}

/// How a journey ended.
pub(crate) enum Ended {
    /// The caller must settle the message.
    Whole(Result<Outcome, Fault>),
    /// Each of its branches is settled or held, and this is their sum.
    Branched(Box<Settlement>),
}

impl Ended {
    /// Waits until the message may be settled. Nothing if an earlier message of its key is held.
    pub async fn in_turn(self, seat: Seat<'_>) -> Option<Self> {
        if let Self::Whole(ended) = &self {
            seat.give_way(ended);
        }
        seat.turn().await.ok().map(|()| self)
    }
}

pub(crate) fn no_route(message: &Message) -> Fault {
    Fault::deferred(Reason::NO_ROUTE, format!("no route reads the source {}", message.source))
}

pub(crate) fn route_removed() -> Fault {
    Fault::poison(Reason::ROUTE_REMOVED, "the route is no longer in the config")
}

/// Marks `fault` as `binding`'s, if there is one. A message that was on its way to one binding must not leave a dead
/// letter for all of them.
pub(crate) fn pinned_to(binding: Option<&str>, fault: Fault) -> Fault {
    match binding {
        Some(binding) => fault.at_binding(binding),
        None => fault,
    }
}

pub(crate) fn paused() -> Fault {
    Fault::deferred(Reason::PAUSED, "the route is paused")
}

impl<'a> Journey<'a> {
    /// Nothing if the route has no archive.
    pub fn scribe(&self) -> Option<Scribe<'a>> {
        self.bridge.scribe(self.active, &self.route.id, &self.message.envelope, self.by, self.redrives)
    }

    fn note_outcome(&self, outcome: Outcome, binding: &Binding) {
        self.scribe().inspect(|scribe| scribe.reached(outcome.into(), &binding.id, ""));
    }

    /// Runs the chain on what [`Bridge::open`] gave.
    pub async fn run(&self, opened: Opened) -> Ended {
        match self.admit(opened).await {
            Ok((envelope, _room)) => {
                let earlier_keys = self.bridge.earlier_keys(self.active, self.route, self.message, &envelope);
                self.run_from_start(envelope, &earlier_keys).await
            }
            Err(fault) => Ended::Whole(Err(fault)),
        }
    }

    /// The envelope, if the message may run now, with its share of the memory if it needs one.
    async fn admit(&self, opened: Opened) -> Result<(Envelope, Option<Share>), Fault> {
        let Self { bridge, active, route, message, budget, .. } = *self;
        let (envelope, room) = match opened {
            Opened::Ready(envelope) => (*envelope, None),
            Opened::Grown { bytes, .. } => {
                let room = bridge.room_for(route, bytes, budget.send_by).await?;
                (bridge.envelope_of(active, route, message)?, Some(room))
            }
        };
        let now = bridge.clock.now();
        if now >= budget.send_by {
            return Err(out_of_time());
        }
        if self.redrives == 0 {
            check_age(&route.policy, envelope.sent_at, now)?;
        }
        if envelope.hops() >= route.policy.max_hops {
            return Err(Fault::poison(Reason::MAX_HOPS, format!("it has crossed {} bridges", envelope.hops())));
        }
        if envelope.ordering_key.is_some() {
            active.check_settled(route, now)?;
        }
        Ok((envelope, room))
    }
}

/// A message as the processors left it. All of its bindings borrow this one envelope. Each builds its own record only
/// once it has memory for the write, so a wide fan-out does not multiply the message in memory.
#[derive(Clone, Copy)]
struct Parcel<'e> {
    envelope: &'e Envelope,
    /// The size of one of its records.
    bytes: usize,
}
