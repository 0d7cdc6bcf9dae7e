//! Which subscriber a record goes to, and the send to that subscriber.
//!
//! Only a `shared` durable has a choice. Each key has a *home* subscriber and a fixed order of the others. A record
//! tries them in that order, and goes on to the next if an address's health bars it or a send fails in a way that may
//! pass.

use pontoon_core::digest::spread;
use pontoon_core::port::outbox::{Payload, Record};
use pontoon_core::port::store::Stored;
use pontoon_core::route::{Durable, Route, Subscriber};
use pontoon_core::{Class, Fault, Reason, Timestamp};
use pontoon_limits::Standing;

use super::attempt::RecordTry;
use super::leader::Leader;
use super::record::{failures_of, payload_size};
use crate::config::Active;
use crate::health::{Address, Need, Watch};
use crate::layout::{Layout, Role};
use crate::pipeline::route_removed;
use crate::report::Fate;
use crate::send::{Delivery, Gate, SendOptions, Unsent};
use crate::verdict::check_age;

/// Where a partition's records go. The config in force decides, and not the one that stored them, so correcting a
/// binding also corrects its backlog.
pub(super) struct Destination<'c> {
    pub active: &'c Active,
    pub route: &'c Route,
    /// Several only for a shared durable.
    subscribers: Vec<&'c Subscriber>,
}

impl<'c> Destination<'c> {
    pub fn of(active: &'c Active, layout: &Layout) -> Result<Self, Fault> {
        let route = active.route(&layout.route).ok_or_else(route_removed)?;
        let removed = || Fault::poison(Reason::BINDING_REMOVED, "its binding or subscriber is no longer in the config");
        let binding = route.binding(&layout.binding).ok_or_else(removed)?;
        let is_current_feed = || {
            let mut layouts = active.head.history.layouts_of(&layout.route, &layout.binding);
            layouts.any(|other| other.is_current() && other.is_feed_of_same_joining(layout))
        };
        let serves = |subscriber: &&Subscriber| match binding.durable {
            Durable::LastValue { .. } => layout.subscriber() == Some(&subscriber.id) && is_current_feed(),
            _ => layout.role == Role::Queue,
        };
        let subscribers: Vec<_> = binding.subscribers.iter().filter(serves).collect();
        if subscribers.is_empty() { Err(removed()) } else { Ok(Self { active, route, subscribers }) }
    }

    /// The subscribers in the order that `record` tries them, its key's home first. Rendezvous hashing moves few keys
    /// when a subscriber is added or removed.
    fn subscribers_for(&self, record: &Record) -> Vec<&'c Subscriber> {
        let mut subscribers = self.subscribers.clone();
        subscribers.sort_by_cached_key(|subscriber| spread([record.position.key(), &subscriber.id]));
        subscribers
    }
}

fn need_of(record: &Record, route: &Route, now: Timestamp) -> Need {
    failures_of(record).map_or(Need::FirstTry { from_outbox: true }, |failures| failures.need(&route.policy, now))
}

impl Leader<'_> {
    /// Whether `record`'s address is known to be crowded or down. If so, notes on the board when to look again. Asking
    /// before the lane starts saves a claim and the reads of a tombstone and a payload, which adds up over the backlog
    /// of an outage.
    pub async fn is_barred(&self, active: &Active, record: &Record) -> bool {
        let Ok(destination) = Destination::of(active, &self.partition.layout) else { return false };
        let (bridge, route, subscriber) = (self.run.bridge, destination.route, destination.subscribers_for(record)[0]);
        let rendered = || {
            let Stored::Inline(payload) = &record.payload else { return None };
            let mut envelope = payload.outgoing().clone();
            bridge.start_reading(active, &route.id, &mut envelope);
            Some(Address::new(&subscriber.sender_id, subscriber.address.as_ref()?.address(&envelope).ok()?.to_string()))
        };
        let Some(address) = Address::fixed(subscriber).or_else(rendered) else { return false };
        if self.quota.is_crowded(&address, payload_size(record)) {
            self.note_stopped(record, Gate::Crowded, Unsent::crowded().into_fault());
            return true;
        }
        if destination.subscribers.len() > 1 {
            return false;
        }
        let health = Watch { bridge, address: &address, policy: &route.policy };
        // A record that has outlived `message_ttl` is let through, so that its lane can deal with it as expired.
        let has_expired = check_age(&route.policy, record.created_at, self.run.now()).is_err();
        match health.peek(need_of(record, route, self.run.now())).await.filter(|_| !has_expired) {
            Some(barred) => {
                let (gate, fault) =
                    (Gate::Health { backlog_waits: barred.backlog_waits }, barred.fault(self.run.now()));
                self.note_stopped(record, gate, fault);
                true
            }
            None => false,
        }
    }
}

impl RecordTry<'_> {
    pub async fn send(&self, destination: &Destination<'_>, payload: &Payload) -> Result<(), Unsent> {
        let subscribers = destination.subscribers_for(self.record);
        let need = need_of(self.record, destination.route, self.leader.run.now());
        if let [only] = subscribers[..] {
            return self.send_to(destination, only, payload, need).await;
        }
        self.seat.turn().await.map_err(Unsent::Failed)?;
        let mut last_failure = None;
        for subscriber in &subscribers {
            match self.send_to(destination, subscriber, payload, Need::Shared).await {
                Err(Unsent::Stopped(Gate::Health { .. }, _)) => {}
                Err(Unsent::Failed(fault)) if fault.class == Class::Retryable => last_failure = Some(fault),
                ended => return ended,
            }
        }
        match last_failure {
            Some(fault) => Err(Unsent::Failed(fault)),
            // Health barred every subscriber. So the record goes to its home, under the rules for a sole subscriber.
            None => self.send_to(destination, subscribers[0], payload, need).await,
        }
    }

    async fn send_to(
        &self,
        Destination { active, route, .. }: &Destination<'_>,
        subscriber: &Subscriber,
        payload: &Payload,
        need: Need,
    ) -> Result<(), Unsent> {
        let (run, binding) = (self.leader.run, &self.leader.partition.layout.binding);
        let mut envelope = payload.outgoing().clone();
        envelope.ordering_key.clone_from(&payload.ordering_key);
        let reading = run.bridge.start_reading(active, &route.id, &mut envelope);
        let failed = |fault| Unsent::Failed(reading.true_cause(fault));
        let delivery = Delivery { route, arrived: &payload.message.envelope, redrives: payload.redrives };
        let sending = run.bridge.prepare_send(active, delivery, binding, subscriber, envelope).map_err(failed)?;

        let is_wanted = || self.leader.config_to_send().is_some_and(|it| it.head.revision() == active.head.revision());
        let options = SendOptions {
            budget: &run.budget,
            cut_off: run.budget.record_by,
            need: Some(need),
            standing: Standing::Stored,
            pinned_bytes: self.pinned_bytes,
            seat: self.seat,
            is_wanted: &is_wanted,
        };
        let mut room = None;
        if self.convoy_room.get().is_none() {
            let taken = self.leader.quota.take_send(&sending.address, payload_size(self.record)).await;
            room = Some(taken.ok_or_else(Unsent::crowded)?);
        }
        if let Some(room) = room.take_if(|_| sending.boards(options)) {
            self.convoy_room.get_or_init(|| room);
        }
        // A pause, an edit or a halt may have come during that wait. The caller takes this error as its cue to look at
        // the config again.
        if !is_wanted() {
            return Err(Unsent::out_of_time());
        }
        Box::pin(sending.send(options, self.on_send)).await.map_err(|unsent| match unsent {
            Unsent::Failed(fault) => failed(fault),
            stopped => stopped,
        })?;
        self.scribe(active, payload).inspect(|scribe| scribe.reached(Fate::Delivered, binding, &subscriber.id));
        Ok(())
    }
}
