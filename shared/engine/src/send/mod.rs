//! One send to one subscriber. Ingress, the drainer and redrive all go through here.
//!
//! A send passes four gates, in this order:
//!
//! 1. The process's memory, which is shared out between addresses.
//! 2. Its address's health.
//! 3. Its sender's ceiling, `max_in_flight`.
//! 4. Its sender's `rate_limit`. This comes last because an admission must be used at once.
//!
//! A send also waits for the earlier messages of its key. It does that before the gates, unless it can share their
//! request: see `convoy`.
//!
//! `prepare_send` makes a `Sending`, which is the message with its address and delivery id. The caller adds
//! `SendOptions`, which say how long the send may take and how the gates should treat it. If the message is not
//! delivered, `Unsent` says whether it failed or a gate stopped it.

mod call;
mod limited;

use std::time::Duration;

use pontoon_core::chain::contain_panic_now;
use pontoon_core::digest::digest;
use pontoon_core::pool::request_size;
use pontoon_core::port::sender::Outgoing;
use pontoon_core::route::{Route, SenderLimits, Subscriber};
use pontoon_core::{Envelope, Fault, Header, Reason, Timestamp, headers};
use pontoon_limits::Standing;

use self::call::Call;
use self::limited::Limited;
use crate::Bridge;
use crate::budget::{TimeBudget, out_of_time};
use crate::config::Active;
use crate::convoy::Seat;
use crate::health::{Address, Need, Pass, Watch};

/// An address may be hanging if it has sends in flight, and none of them has started or ended for this long.
pub(crate) const STALLED_AFTER: Duration = Duration::from_secs(1);
/// Well within the 15 s that a chain has on top of `send_timeout`, so that this wait cannot time the chain out and
/// spend an attempt.
const MAX_MEMORY_WAIT: Duration = Duration::from_secs(5);
/// A probe of an address that has recovered ends quickly. So other sends wait for its result until it is this old, and
/// look every `PROBE_POLL`.
const PROBE_PATIENCE: Duration = Duration::from_secs(1);
const PROBE_POLL: Duration = Duration::from_millis(50);

/// What identifies one message's way along one route. All of it is the same after a redelivery.
#[derive(Clone, Copy)]
pub(crate) struct Delivery<'a> {
    pub route: &'a Route,
    /// As the source gave it, since a processor could change its id.
    pub arrived: &'a Envelope,
    pub redrives: u32,
}

/// The delivery id. A FIFO destination drops a second message with the same id, so the id must be the same on a retry
/// and differ for every other delivery.
pub(crate) fn delivery_id(arrived: &Envelope, route: &str, binding: &str, subscriber: &str, redrives: u32) -> String {
    digest(
        [&arrived.id, route, binding, subscriber, &redrives.to_string()].into_iter().chain(arrived.replay.as_deref()),
    )
}

/// Why a message did not go through.
pub(crate) enum Unsent {
    /// The send failed, or the message was found unfit to send.
    Failed(Fault),
    /// A gate stopped it, so the destination has not seen it.
    Stopped(Gate, Fault),
}

/// What stopped a send.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gate {
    /// Its address already has all the sends or bytes in flight that one address may have.
    Crowded,
    /// Its address's health bars it. `backlog_waits` means that the address has only just gone down, so that even
    /// untried records in the outbox wait.
    Health {
        backlog_waits: bool,
    },
    /// One of its sender's limits is full, or their store has failed.
    Limit,
    Deadline,
}

impl Unsent {
    pub fn crowded() -> Self {
        Self::Stopped(Gate::Crowded, Fault::deferred(Reason::RATE_LIMITED, "its address has too many sends in flight"))
    }

    pub fn out_of_time() -> Self {
        Self::Stopped(Gate::Deadline, out_of_time())
    }

    pub fn into_fault(self) -> Fault {
        let (Self::Failed(fault) | Self::Stopped(_, fault)) = self;
        fault
    }
}

/// A message that is addressed and ready to go.
pub(crate) struct Sending<'a> {
    bridge: &'a Bridge,
    route: &'a Route,
    subscriber: &'a Subscriber,
    limits: SenderLimits,
    outgoing: Outgoing,
    pub address: Address<'a>,
}

/// What the gates need to know about a send, beyond its message.
#[derive(Clone, Copy)]
pub(crate) struct SendOptions<'a> {
    pub budget: &'a TimeBudget,
    /// When whatever the send is part of, such as a chain, runs out of time.
    pub cut_off: Timestamp,
    /// Why the send is wanted now. `None` for one that goes whatever its address's health, as a direct redrive does.
    pub need: Option<Need>,
    pub standing: Standing,
    /// The bytes that stay in memory until this send ends, such as the rest of its lane. The send counts as this or as
    /// its own size, whichever is more.
    pub pinned_bytes: usize,
    pub seat: Seat<'a>,
    /// Asked again if the send has waited in a convoy, since a pause or an edit may have come meanwhile.
    pub is_wanted: &'a (dyn Fn() -> bool + Sync),
}

impl Bridge {
    pub(crate) fn prepare_send<'a>(
        &'a self,
        active: &Active,
        delivery: Delivery<'a>,
        binding: &str,
        subscriber: &'a Subscriber,
        mut envelope: Envelope,
    ) -> Result<Sending<'a>, Fault> {
        let Delivery { route, arrived, redrives } = delivery;
        let rendered = contain_panic_now(|| subscriber.address.as_ref().map(|it| it.address(&envelope)).transpose())?;
        let address =
            Address::new(&subscriber.sender_id, rendered.as_ref().map_or_else(String::new, |it| it.to_string()));
        envelope.reading().free_scratch();
        let id = delivery_id(arrived, &route.id, binding, &subscriber.id, redrives);
        envelope.headers.insert(headers::HOPS.into(), Header::number(envelope.hops().saturating_add(1)));
        envelope.headers.insert(headers::DELIVERY_ID.into(), Header::text(&id));
        let (limits, outgoing) = (active.sender_limits(&subscriber.sender_id), Outgoing::new(id, rendered, envelope));
        Ok(Sending { bridge: self, route, subscriber, limits, outgoing, address })
    }
}

impl<'a> Sending<'a> {
    pub fn health(&self) -> Watch<'_> {
        Watch { bridge: self.bridge, address: &self.address, policy: &self.route.policy }
    }

    /// Whether it will share a request with its key's other messages. A limit counts a message as it leaves, so it
    /// cannot count one that boards and then waits.
    pub fn boards(&self, SendOptions { seat, need, .. }: SendOptions<'_>) -> bool {
        let is_free = || self.limits == SenderLimits::default() && need != Some(Need::Shared);
        seat.is_in_convoy() && is_free() && self.subscriber.sender.batches_in_order()
    }

    /// Passes the gates and sends. `on_start` is called as the message leaves.
    pub async fn send(self, options: SendOptions<'_>, on_start: impl FnOnce() + Send) -> Result<(), Unsent> {
        let (bridge, SendOptions { budget, cut_off, need, pinned_bytes, seat, .. }) = (self.bridge, options);
        let (sender, has_limits) = (&self.subscriber.sender, self.limits != SenderLimits::default());
        let boards = self.boards(options);
        if !boards {
            seat.turn_within(&*bridge.clock, cut_off).await.map_err(Unsent::Failed)?;
        }
        let bytes = request_size(self.outgoing.envelope.size().max(if boards { 0 } else { pinned_bytes }));
        let memory = bridge.memory.requests.take_unless_stalled(self.address.holder, bytes, STALLED_AFTER);
        let memory = bridge.clock.until((bridge.clock.now() + MAX_MEMORY_WAIT).min(budget.send_by), memory).await;
        let _memory = memory.flatten().ok_or_else(Unsent::crowded)?;
        let pass = match need {
            Some(need) => self.pass_health(need).await?,
            None => Pass::default(),
        };

        let Self { route, subscriber, limits, outgoing, address, .. } = self;
        let health = Watch { bridge, address: &address, policy: &route.policy };
        let call = Call { health, pass, budget, delivery_id: outgoing.id.clone() };
        // The rarer ways are boxed, so that the future of a plain send stays small.
        if boards {
            Box::pin(call.send_in_convoy(options, sender, outgoing, on_start)).await
        } else if has_limits {
            Box::pin(Limited::new(bridge, route, subscriber, limits, options).send(call, outgoing, on_start)).await
        } else {
            call.make(on_start, || sender.send(outgoing)).await
        }
    }

    async fn pass_health(&self, need: Need) -> Result<Pass, Unsent> {
        let clock = &self.bridge.clock;
        loop {
            let barred = match self.health().ask_to_send(need).await {
                Ok(pass) => return Ok(pass),
                Err(barred) => barred,
            };
            let can_go_elsewhere = matches!(need, Need::Shared | Need::Shortcut);
            if can_go_elsewhere || barred.probing_since.is_none_or(|since| clock.now() >= since + PROBE_PATIENCE) {
                let gate = Gate::Health { backlog_waits: barred.backlog_waits };
                return Err(Unsent::Stopped(gate, barred.fault(clock.now())));
            }
            clock.sleep(PROBE_POLL).await;
        }
    }
}
