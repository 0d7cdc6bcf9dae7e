//! One send to one subscriber. Ingress, the drainer and redrive all go through here.
//!
//! A send passes four gates, in this order:
//!
//! 1. The process's memory, which is shared out between addresses.
//! 2. Its address's health.
//! 3. Its sender's ceiling, `max_in_flight`.
//! 4. Its sender's `rate_limit`. This comes last because an admission must be used at once.
//!
//! `prepare_send` makes a `Sending`, which is the message with its address and delivery id. The caller adds
//! `SendOptions`, which say how long the send may take and how the gates should treat it. If the message is not
//! delivered, `Unsent` says whether it failed or a gate stopped it.

use std::time::Duration;

use pontoon_core::chain::{contain_panic, contain_panic_now};
use pontoon_core::digest::digest;
use pontoon_core::port::sender::Outgoing;
use pontoon_core::route::{Route, SenderLimits, Subscriber};
use pontoon_core::{Context, Envelope, Fault, Header, Reason, Timestamp, headers};
use pontoon_limits::{Permit, Standing, ledger};

use crate::Bridge;
use crate::budget::{TimeBudget, out_of_time};
use crate::config::Active;
use crate::health::{Address, Need, Pass, Watch};
use crate::memory::request_size;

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
    /// The source's id, which a processor cannot change.
    pub message_id: &'a str,
    pub redrives: u32,
}

/// The delivery id. A FIFO destination drops a second message with the same id, so the id must be the same on a retry
/// and differ for every other delivery.
pub(crate) fn delivery_id(message_id: &str, route: &str, binding: &str, subscriber: &str, redrives: u32) -> String {
    digest([message_id, route, binding, subscriber, &redrives.to_string()])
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
        let Delivery { route, message_id, redrives } = delivery;
        let rendered = contain_panic_now(|| subscriber.address.as_ref().map(|it| it.address(&envelope)).transpose())?;
        let address =
            Address::new(&subscriber.sender_id, rendered.as_ref().map_or_else(String::new, |it| it.to_string()));
        envelope.reading().free_scratch();
        let id = delivery_id(message_id, &route.id, binding, &subscriber.id, redrives);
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

    /// Passes the gates and sends. `on_start` is called as the message leaves.
    pub async fn send(self, options: SendOptions<'_>, on_start: impl FnOnce() + Send) -> Result<(), Unsent> {
        let (bridge, SendOptions { budget, cut_off, need, standing, pinned_bytes }) = (self.bridge, options);
        let bytes = request_size(self.outgoing.envelope.size().max(pinned_bytes));
        let memory = bridge.memory.requests.take_unless_stalled(self.address.holder, bytes, STALLED_AFTER);
        let memory = bridge.clock.until((bridge.clock.now() + MAX_MEMORY_WAIT).min(budget.send_by), memory).await;
        let _memory = memory.flatten().ok_or_else(Unsent::crowded)?;
        let pass = match need {
            Some(need) => self.pass_health(need).await?,
            None => Pass::default(),
        };

        let mut context = Context::new(&self.route.id, budget.deadline, &bridge.state, &*bridge.clock);
        context.cut_off = cut_off;
        // An admission that is booked for after `send_by` would be wasted.
        let (mut asking, mut permit) = (context, None);
        asking.cut_off = cut_off.min(budget.send_by);
        let mut result = match self.limits == SenderLimits::default() {
            true => Ok(()),
            false => Box::pin(self.pass_limits(asking, standing, &mut permit)).await,
        };
        match result {
            Ok(()) => result = self.transmit(budget, pass, on_start).await,
            Err(_) => self.health().report_nothing(pass).await,
        }
        if let Some(permit) = permit {
            Box::pin(permit.release(context)).await;
        }
        result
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

    async fn pass_limits(
        &self,
        context: Context<'_>,
        standing: Standing,
        permit: &mut Option<Permit<'a>>,
    ) -> Result<(), Unsent> {
        let (sender, stopped) = (self.subscriber.sender_id.as_str(), |fault| Unsent::Stopped(Gate::Limit, fault));
        let whose = format!("the sender `{sender}`");
        if let Some(ceiling) = self.limits.max_in_flight {
            let taken = self.bridge.ceilings.take(context, ledger::key("sender_slots", [sender]), ceiling).await;
            let full = || Fault::deferred(Reason::RATE_LIMITED, format!("{whose} already has {ceiling} in flight"));
            *permit = Some(taken.map_err(Fault::from).and_then(|permit| permit.ok_or_else(full)).map_err(stopped)?);
        }
        let Some(rate) = self.limits.rate_limit else { return Ok(()) };
        let key = ledger::key("sender_rate", [sender]);
        self.bridge.rates.admit(context, &key, rate, standing, &whose).await.map_err(stopped)
    }

    async fn transmit(self, budget: &TimeBudget, pass: Pass, on_start: impl FnOnce()) -> Result<(), Unsent> {
        let Self { bridge, route, subscriber, outgoing, address, .. } = self;
        let (now, send_timeout) = (bridge.clock.now(), route.policy.send_timeout);
        let given = send_timeout.min(budget.send_by.since(now));
        if given.is_zero() {
            return Err(Unsent::out_of_time());
        }
        on_start();
        let health = Watch { bridge, address: &address, policy: &route.policy };
        let (id, successes) = (outgoing.id.clone(), health.successes());
        let sent =
            bridge.clock.until(now + given, contain_panic(async { subscriber.sender.send(outgoing).await })).await;
        let sent = sent.unwrap_or_else(|| Err(budget.overrun("the send", given, send_timeout)));
        health.report(pass, &id, successes, &sent).await;
        sent.map_err(Unsent::Failed)
    }
}
