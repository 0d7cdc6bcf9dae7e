//! The ingress handler: one batch in, and one `Settlement` for each message out.
//!
//! 1. Each message is matched to its route and opened, which gives its ordering key.
//! 2. Each route's messages are split into lanes, one for each key. Lanes run side by side, up to the route's
//!    `max_in_flight`, and a lane's messages run in order, as a `convoy`.
//! 3. Each message goes through the `pipeline`. Then `settle` decides whether it is acknowledged or held, and first
//!    writes any failure count or dead letter.
//! 4. If a route has an archive, its messages' `history` is written. If that fails, they are all held.
//! 5. The source is told when each held message should come back. The caller acknowledges the rest.
//!
//! A stream or a session cannot hold one message. `parking` has the steps that it needs before and after these.

mod aggregates;
mod branches;
mod history;
mod parking;
mod settle;
mod unparking;
mod waits;

use std::sync::OnceLock;

use futures::future::{join, join_all};
use pontoon_core::port::dead_letters::UNROUTED;
use pontoon_core::port::source::{Arrival, Source};
use pontoon_core::route::{Policy, Route};
use pontoon_core::{Fault, Timestamp};
pub(crate) use unparking::Parked;
pub(crate) use waits::Deferrals;

use self::history::Keeping;
use crate::archive::Actor;
use crate::budget::TimeBudget;
use crate::config::Active;
use crate::convoy::{Convoy, Seat, blocked};
use crate::log::Line;
use crate::pipeline::{Ended, Journey, Opened, no_route, paused};
use crate::report::{Fate, Report};
use crate::settlement::Settlement;
use crate::{Bridge, lanes};

/// How a batch ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ingested {
    /// One for each arrival, in order. Acknowledge exactly those whose fate is not held.
    pub settlements: Vec<Settlement>,
    pub report: Report,
}

impl Ingested {
    /// The place of the first arrival that is held. A checkpoint may move up to it, and no further.
    pub fn first_held(&self) -> Option<usize> {
        self.settlements.iter().position(|settlement| settlement.fate.is_held())
    }
}

struct Batch<'a> {
    bridge: &'a Bridge,
    source: &'a dyn Source,
    budget: TimeBudget,
    active: Result<Active, Fault>,
}

/// An arrival with its route.
struct Inbound<'a> {
    index: usize,
    arrival: &'a Arrival,
    route: Option<&'a Route>,
    ordering_key: Option<String>,
    /// Whether later messages of its lane are in the batch.
    has_followers: bool,
    /// Whether its dead letter is for the binding of its fault alone.
    pinned: bool,
    /// Whether its source only moves a checkpoint.
    is_checkpointed: bool,
    /// Whether it is parked if it is held.
    may_park: bool,
    /// When it should come back, if it is held.
    due_at: Timestamp,
    /// Nothing if its route has no archive.
    keeping: Option<Box<Keeping>>,
}

impl Inbound<'_> {
    fn route_id(&self) -> &str {
        self.route.map_or(UNROUTED, |route| &route.id)
    }
}

/// An arrival, opened or with the reason why it cannot be.
type Prepared<'a> = (Inbound<'a>, Result<Opened, Fault>);

impl Bridge {
    /// Handles a batch and returns before `deadline`.
    pub async fn ingress(&self, arrivals: &[Arrival], source: &dyn Source, deadline: Timestamp) -> Ingested {
        let budget = self.budget(deadline);
        let active = self.config.current(&budget).await;
        let skipped = self.settled_earlier(arrivals).await;
        let mut settlements = vec![Settlement::new(Fate::Duplicate, None); skipped];

        let batch = Batch { bridge: self, source, active, budget };
        let mut opened = batch.open_all(&arrivals[skipped..]);
        let parks = opened.iter().any(|(inbound, _)| inbound.is_checkpointed);
        let settled = if parks {
            // The last third of the time is for parking.
            let (now, active) = (self.clock.now(), batch.active.clone());
            let trying = Batch { budget: budget.until(now, now + deadline.since(now) * 2 / 3), active, ..batch };
            Box::pin(trying.line_up(&mut opened)).await;
            let mut settled = Box::pin(trying.run_all(opened)).await;
            Box::pin(batch.park(&mut settled, &budget.until(self.clock.now(), budget.record_by))).await;
            settled
        } else {
            batch.run_all(opened).await
        };

        let (mut report, now) =
            (Report { config_refused: self.config.is_refused(), ..Report::default() }, self.clock.now());
        for (inbound, settlement) in &settled {
            let tally = report.route(inbound.route_id());
            tally.add(settlement.fate);
            tally.saw_age(now.since(inbound.arrival.message.envelope.sent_at));
            settlement.fault.iter().for_each(|fault| tally.note(fault));
        }
        settlements.extend(settled.into_iter().map(|(_, settlement)| settlement));
        let ingested = Ingested { settlements, report };
        if let Some(first_held) = ingested.first_held().filter(|_| parks) {
            Box::pin(self.note_settled(arrivals, first_held, &budget)).await;
        }
        ingested
    }
}

impl Batch<'_> {
    fn open_all<'a>(&'a self, arrivals: &'a [Arrival]) -> Vec<Prepared<'a>> {
        let route_of = |arrival: &Arrival| self.active.as_ref().ok()?.route_for(&arrival.message);
        arrivals.iter().enumerate().map(|(index, arrival)| self.open(index, arrival, route_of(arrival))).collect()
    }

    fn open<'a>(&self, index: usize, arrival: &'a Arrival, route: Option<&'a Route>) -> Prepared<'a> {
        let message = &arrival.message;
        let opened = match (&self.active, &arrival.fault, route) {
            (Err(fault), _, _) | (_, Some(fault), _) => Err(fault.clone()),
            (_, _, None) => Err(no_route(message)),
            (Ok(active), _, Some(route)) => self.bridge.open(active, route, message),
        };
        let ordering_key = match &opened {
            Ok(opened) => opened.ordering_key().cloned(),
            Err(_) => message.ordered_group().map(String::from),
        };
        let of_route = |holds: fn(&Active, &str) -> bool| {
            self.active.as_ref().ok().zip(route).is_some_and(|(active, route)| holds(active, &route.id))
        };
        // A paused message is opened too, since it may have to be parked under its key.
        let opened = if arrival.fault.is_none() && of_route(Active::is_paused) { Err(paused()) } else { opened };
        let is_checkpointed = of_route(|active, route| active.compiled.parks(route));
        let (has_followers, pinned, may_park, due_at, keeping) = Default::default();
        let inbound = Inbound {
            index,
            arrival,
            route,
            ordering_key,
            has_followers,
            pinned,
            is_checkpointed,
            may_park,
            due_at,
            keeping,
        };
        (inbound, opened)
    }

    /// Gives each message's settlement, in order.
    async fn run_all<'a>(&self, mut opened: Vec<Prepared<'a>>) -> Vec<(Inbound<'a>, Settlement)> {
        self.prepare_history(&mut opened).await;
        let routes = lanes::split(opened, |(inbound, _)| Some(inbound.route.map(|route| &route.id)));
        let mut settled: Vec<_> =
            join_all(routes.into_iter().map(|route| self.run_route(route))).await.into_iter().flatten().collect();
        settled.sort_unstable_by_key(|(inbound, _)| inbound.index);
        self.conclude(&mut settled).await;
        settled
    }

    /// Writes the history, and tells the source of what is held.
    async fn conclude(&self, settled: &mut [(Inbound<'_>, Settlement)]) {
        self.write_history(settled).await;
        // Part of each wait has passed while the rest of the batch ran.
        let now = self.bridge.clock.now();
        settled.iter_mut().for_each(|(inbound, settlement)| settlement.wait = inbound.due_at.since(now));
        join(self.delay_held(settled), self.note_troubles(settled)).await;
    }

    async fn run_route<'a>(&self, messages: Vec<Prepared<'a>>) -> Vec<(Inbound<'a>, Settlement)> {
        let route = messages.first().and_then(|(inbound, _)| inbound.route);
        let limit = route.map_or(Policy::default().max_in_flight, |route| route.policy.max_in_flight);
        let lanes = lanes::split(messages, |(it, _)| lanes::lane_of(&it.arrival.message, || it.ordering_key.clone()));
        lanes::run(lanes, limit, |lane| self.run_lane(lane)).await.into_iter().flatten().collect()
    }

    /// Runs one key's messages in order. Once one is held, those behind it are held untried, until the same time.
    async fn run_lane<'a>(&self, mut lane: Vec<Prepared<'a>>) -> Vec<(Inbound<'a>, Settlement)> {
        let held_until = &OnceLock::new();
        if lane.len() == 1 {
            return vec![self.handle(lane.remove(0), Seat::default(), held_until).await];
        }
        lane.iter_mut().rev().skip(1).for_each(|(inbound, _)| inbound.has_followers = true);
        let convoy = Convoy::default();
        let settled = convoy.run(lane, |message, seat| async move {
            let (inbound, settlement) = self.handle(message, seat, held_until).await;
            if settlement.fate.is_held() {
                seat.hold();
            }
            (inbound, settlement)
        });
        settled.await
    }

    async fn handle<'a>(
        &self,
        (mut inbound, opened): Prepared<'a>,
        seat: Seat<'_>,
        held_until: &OnceLock<Timestamp>,
    ) -> (Inbound<'a>, Settlement) {
        let (clock, ended) = (&self.bridge.clock, self.run(&inbound, opened, seat).await);
        let settlement = match ended.in_turn(seat).await {
            Some(Ended::Whole(ended)) => self.settle(&inbound, ended).await,
            Some(Ended::Branched(sum)) => Box::pin(self.settle_sum(&inbound, *sum)).await,
            None => {
                let wait = held_until.get().map(|until| until.since(clock.now())).unwrap_or_default();
                Box::pin(self.hold_behind(&inbound, wait)).await
            }
        };
        if settlement.fate.is_held() {
            inbound.due_at = *held_until.get_or_init(|| clock.now() + settlement.wait);
        }
        (inbound, settlement)
    }

    async fn run(&self, inbound: &Inbound<'_>, opened: Result<Opened, Fault>, seat: Seat<'_>) -> Ended {
        let opened = match opened {
            _ if seat.is_blocked() => return Ended::Whole(Err(blocked())),
            Ok(opened) => opened,
            Err(fault) => return Ended::Whole(Err(fault)),
        };
        let (Ok(active), Some(route)) = (&self.active, inbound.route) else {
            unreachable!("a message is opened only on a route");
        };
        let Self { bridge, budget, .. } = self;
        let (message, was_held) = (&inbound.arrival.message, inbound.arrival.receipt.receive_count > 1);
        // A rate limit counts a message as it passes, so that message must not then wait in a convoy.
        let seat = if seat.is_in_convoy() && active.is_rate_limited(&route.id) { Seat::default() } else { seat };
        let settler = &branches::AtIngress { batch: self, whole: inbound };
        Journey {
            bridge,
            active,
            budget,
            route,
            message,
            by: Actor::Ingress,
            redrives: 0,
            was_held,
            may_park: inbound.may_park,
            only_binding: None,
            settler,
            seat,
        }
        .run(opened)
        .await
    }

    /// Logs each held message, and tells the source when it should come back. This is done for the whole batch at the
    /// end, so that the calls share requests.
    async fn delay_held(&self, settled: &[(Inbound<'_>, Settlement)]) {
        let mut delays = Vec::new();
        for (inbound, Settlement { fate, fault, wait, attempts, .. }) in
            settled.iter().filter(|(_, settlement)| settlement.fate.is_held())
        {
            let (route, message_id) = (inbound.route_id(), &inbound.arrival.message.envelope.id);
            if let Some(fault) = fault {
                Line { attempts: *attempts, wait: Some(*wait), ..Line::new(route, message_id, *fate, fault) }.write();
            }
            delays.push(async move {
                if let Err(error) = self.source.delay(&inbound.arrival.receipt, *wait).await {
                    tracing::warn!(route, message_id, error, "could not set visibility, so the queue's own applies");
                }
            });
        }
        self.bridge.clock.until(self.budget.answer_by, join_all(delays)).await;
    }

    async fn note_troubles(&self, settled: &[(Inbound<'_>, Settlement)]) {
        for (Inbound { arrival, route, .. }, Settlement { fate, fault, wait, .. }) in settled {
            if let (Some(route), Some(fault)) = (route, fault) {
                self.bridge.note_trouble(&route.id, *fate, fault, arrival.message.envelope.sent_at, *wait);
            }
        }
        self.bridge.clock.until(self.budget.answer_by, self.bridge.write_troubles()).await;
    }
}
