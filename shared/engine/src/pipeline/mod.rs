//! A message's way from its arrival to its destinations or the outbox. Ingress and redrive share it.
//!
//! 1. `open` removes the message's wrapper and finds its ordering key.
//! 2. `Journey::run` checks its age and its hops, and runs the route's chain.
//! 3. At the end of the chain, the `Dispatcher` chooses the bindings.
//! 4. On `direct_hold`, `direct` sends the message. On `shared_outbox`, `outbox` stores a record for each binding, and
//!    leaves a last-value durable to `last_value`.
//!
//! The result is an `Outcome` or a `Fault`. Acknowledging, holding and dead-lettering are left to the caller.

mod depth;
mod direct;
mod dispatch;
mod former;
mod last_value;
mod open;
mod outbox;

use std::time::Duration;

pub(crate) use depth::Depths;
pub(crate) use open::Opened;
use pontoon_core::route::{Route, is_fifo};
use pontoon_core::{Context, Envelope, Fault, Message, Next, Outcome, Reason};

use crate::Bridge;
use crate::budget::{TimeBudget, out_of_time};
use crate::config::Active;
use crate::verdict::check_age;

/// The time that a route's processors and stores may take on top of `send_timeout`.
const PROCESSING_ALLOWANCE: Duration = Duration::from_secs(15);

/// One message on one route.
#[derive(Clone, Copy)]
pub(crate) struct Journey<'a> {
    pub bridge: &'a Bridge,
    pub active: &'a Active,
    pub budget: &'a TimeBudget,
    pub route: &'a Route,
    pub message: &'a Message,
    pub redrives: u32,
    /// Whether its source has handed it over before.
    pub was_held: bool,
    /// A redrive's one destination, which overrides the resolver and the processors.
    pub only_binding: Option<&'a str>,
}

/// The message group of `message`, if it came from a FIFO queue. On any other queue a group implies no order.
pub(crate) fn fifo_group(message: &Message) -> Option<&str> {
    message.envelope.group_id.as_deref().filter(|_| is_fifo(&message.source))
}

pub(crate) fn no_route(message: &Message) -> Fault {
    Fault::deferred(Reason::NO_ROUTE, format!("no route reads the queue {}", message.source))
}

pub(crate) fn paused() -> Fault {
    Fault::deferred(Reason::PAUSED, "the route is paused")
}

impl Journey<'_> {
    /// Runs the chain on what [`Bridge::open`] gave.
    pub async fn run(&self, opened: Opened) -> Result<Outcome, Fault> {
        let Self { bridge, active, route, message, budget, .. } = *self;
        let (envelope, _room) = match opened {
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
            active.check_confirmed()?;
            let wait = self.active.head.history.settles_at(route).since(now);
            if !wait.is_zero() {
                let detail = "the route's layout has changed, and other copies may not know yet";
                return Err(Fault::deferred(Reason::CONFIG_CHANGING, detail).retry_after(wait));
            }
        }

        let mut context = Context::new(&route.id, budget.deadline, &bridge.state, &*bridge.clock);
        (context.redrives, context.was_held) = (self.redrives, self.was_held);
        context.memory = Some(&bridge.memory.payloads);
        let allowed = route.policy.send_timeout.saturating_add(PROCESSING_ALLOWANCE);
        let given = allowed.min(budget.process_by.since(now));
        context.cut_off = now + given;
        let dispatcher = dispatch::Dispatcher::new(*self, &envelope, context);
        let chain = Next::new(&route.processors, &dispatcher, context).run(envelope);
        let ended = bridge.clock.until(context.cut_off, chain).await;
        ended.unwrap_or_else(|| Err(budget.overrun("a processor", given, allowed)))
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
