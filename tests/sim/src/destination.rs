//! The far end of every route, and the probe that stands inside the shared limits.

use std::future::pending;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pontoon_core::port::sender::{Outgoing, Sender};
use pontoon_core::{Clock, Envelope, Fault, Next, Outcome, Processor, Reason, Timestamp};

use crate::bugs::Bug;
use crate::copy::Process;
use crate::ledger::{Accepted, Fact, Ledger, Nature, Promise, number_of};
use crate::progress::is_sick;
use crate::routes::{CEILING, LIMITED_SENDERS, RATE, SEND_TIMEOUT};
use crate::scenario::Weather;
use crate::world::World;

pub(crate) struct Destination {
    pub id: &'static str,
    pub process: Arc<Process>,
}

impl Destination {
    fn begin(&self, outgoing: &Outgoing, lasts: Duration) -> (Accepted, Fact) {
        let (sender, number) = (self.id, number_of(&outgoing.envelope));
        let mut ledger = self.process.world.ledger.lock();
        if self.process.is_drainer {
            let claims = self.process.claims_on(number, sender);
            if claims.len() > 1 {
                ledger.count("sends of a record that was in two layouts");
            }
            let leads = claims.iter().any(|(partition, epoch)| ledger.epochs.get(partition) == Some(epoch));
            ledger
                .require(leads, Promise::OneLeader, || format!("m{number} was sent with no current claim: {claims:?}"));
        }
        let meant = *ledger.delivery_ids.entry(outgoing.id.clone()).or_insert((sender, number));
        ledger.require(meant == (sender, number), Promise::DistinctIds, || {
            format!("{meant:?} and m{number} share an id")
        });
        ledger.sends_begun += 1;
        ledger.facts[number].tries += 1;
        let begun_at = self.process.world.clock.now();
        if LIMITED_SENDERS.contains(&sender) {
            self.check_limits(&mut ledger, begun_at..begun_at + lasts);
        }
        (Accepted { sender, number, begun: ledger.sends_begun, begun_at }, ledger.facts[number])
    }

    fn check_limits(&self, ledger: &mut Ledger, send: Range<Timestamp>) {
        let (scenario, now, sends) =
            (&self.process.world.scenario, send.start, ledger.sends.entry(self.id).or_default());
        let is_too_soon = scenario.sender_rate.is_some_and(|rate| {
            sends.iter().rev().nth(rate.max_requests - 1).is_some_and(|earlier| now.since(earlier.start) < rate.window)
        });
        let recent = sends.iter().rev().take_while(|earlier| now.since(earlier.start) < SEND_TIMEOUT);
        let is_too_many = scenario.sender_ceiling && recent.filter(|earlier| now < earlier.end).count() >= CEILING;
        sends.push(send);
        ledger.require(!is_too_soon, Promise::RateLimit, || format!("{} at {now}", self.id));
        ledger.require(!is_too_many, Promise::Ceiling, || format!("{} at {now}", self.id));
    }
}

fn accept(world: &World, sends: Vec<Accepted>) {
    for send in sends {
        world.trace(format_args!("{} accepts m{}", send.sender, send.number));
        world.ledger.lock().accepted.push(send);
    }
}

impl Destination {
    /// One request, which is accepted whole or not at all. Those `behind` are sound.
    async fn request(&self, mut first: Outgoing, behind: &[&Outgoing]) -> Result<(), Fault> {
        let world = &self.process.world;
        if let (Some(Bug::PartsShareDeliveryId), Some(part)) = (world.trial.bug, &first.envelope.part) {
            first.id = format!("{}/{}", self.id, part.message_id);
        }
        let lasts = Duration::from_millis(world.roll(1..=30));
        let (send, fact) = self.begin(&first, lasts);
        let mut sends = vec![send];
        for outgoing in behind {
            sends.push(self.begin(outgoing, lasts).0);
            world.ledger.lock().count("messages sent with an earlier one of their key");
        }
        let unavailable = || Err(Fault::retryable(Reason::UNAVAILABLE, "simulated"));
        world.clock.sleep(lasts).await;
        let is_sick = is_sick(&world.scenario, self.id, &fact) && !world.is_healed();
        let is_down = world.outages.lock().get(self.id).is_some_and(|until| world.clock.now() < *until);
        match fact.nature {
            _ if is_sick && world.scenario.weather == (Weather::SickAddress { hangs: true }) => return pending().await,
            Nature::Poison if !world.is_healed() => return Err(Fault::poison(Reason::REJECTED, "simulated")),
            Nature::AlwaysFails if !world.is_healed() => return unavailable(),
            _ if is_sick || is_down || world.strikes("sends failed", |odds| odds.send_fails) => {
                if world.trial.bug == Some(Bug::CarryPastFailure) {
                    accept(world, sends.split_off(1));
                }
                return unavailable();
            }
            _ => {}
        }
        if world.strikes("sends that landed after their timeout", |odds| odds.send_stalls) {
            let world = world.clone();
            tokio::spawn(async move {
                world.pass(1000..=40_000).await;
                accept(&world, sends);
            });
            return pending().await;
        }
        accept(world, sends);
        if world.strikes("send replies lost", |odds| odds.send_loses_reply) { unavailable() } else { Ok(()) }
    }
}

#[async_trait]
impl Sender for Destination {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.request(outgoing, &[]).await
    }

    fn batches_in_order(&self) -> bool {
        self.process.world.scenario.batches_in_order
    }

    async fn send_in_order(&self, first: &Outgoing, behind: &[&Outgoing]) -> Result<usize, Fault> {
        let world = &self.process.world;
        let may_join = |next: &&&Outgoing| {
            let nature = world.ledger.lock().facts[number_of(&next.envelope)].nature;
            next.address == first.address && !matches!(nature, Nature::Poison | Nature::AlwaysFails)
        };
        let taken = behind.iter().take(world.roll(0..=20) as usize).take_while(may_join).count();
        self.request(first.clone(), &behind[..taken]).await.map(|()| taken)
    }

    fn preview(&self, _: &Outgoing) -> Result<serde_json::Value, Fault> {
        Ok(serde_json::Value::Null)
    }
}

pub(crate) struct Probe(pub Arc<World>);

#[async_trait]
impl Processor for Probe {
    fn name(&self) -> &str {
        "probe"
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let (tenant, context) = (envelope.header_text("x-tenant-id").unwrap_or_default(), next.context());
        let _inside = Inside::enter(&self.0, tenant, context.deadline.since(context.clock.now()));
        next.run(envelope).await
    }
}

/// A message is in flight until this is dropped, which a kill does too, or until its invocation's deadline. A frozen
/// drainer outlives that here, where Lambda would end it.
struct Inside<'a> {
    world: &'a World,
    tenant: String,
    until: Timestamp,
}

impl<'a> Inside<'a> {
    fn enter(world: &'a World, tenant: &str, time_left: Duration) -> Self {
        let (mut ledger, now, (limit, window)) = (world.ledger.lock(), world.clock.now(), RATE);
        let (times, in_flight) = ledger.admitted.entry(tenant.into()).or_default();
        let crowded = times.iter().rev().nth(limit - 1).is_some_and(|at| now.since(*at) < window);
        times.push(now);
        in_flight.push(now + time_left);
        let over = in_flight.iter().filter(|until| now < **until).count() > CEILING;
        ledger.require(!(crowded && world.scenario.rate_limit), Promise::RateLimit, || format!("{tenant} at {now}"));
        ledger.require(!(over && world.scenario.tenant_ceiling), Promise::Ceiling, || format!("{tenant} at {now}"));
        Self { world, tenant: tenant.into(), until: now + time_left }
    }
}

impl Drop for Inside<'_> {
    fn drop(&mut self) {
        let mut ledger = self.world.ledger.lock();
        let (_, in_flight) = ledger.admitted.entry(std::mem::take(&mut self.tenant)).or_default();
        in_flight.swap_remove(in_flight.iter().position(|until| *until == self.until).expect("it has entered"));
    }
}
