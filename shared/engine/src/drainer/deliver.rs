//! One try of one record.

use std::time::Duration;

use pontoon_core::digest::spread;
use pontoon_core::port::outbox::{Payload, Progress, Record};
use pontoon_core::port::store::Stored;
use pontoon_core::route::{Backoff, Binding, Durable, OnPermanentFailure, Route, Subscriber};
use pontoon_core::{Class, Fault, Reason, Timestamp};

use super::flight::Step;
use super::page::Work;
use super::turn::Turn;
use crate::blocks::Block;
use crate::dead_letter::Casualty;
use crate::endings::Ending;
use crate::layout::Role;
use crate::log::Line;
use crate::operator::Place;
use crate::report::Fate;
use crate::send::Delivery;
use crate::verdict::{Failures, Verdict, check_age, judge, wait};

/// `record`, failing once more at `now`, as a dead letter needs it. One that has failed before but
/// has no time for that counts from its creation.
pub(crate) fn casualty_of<'a>(route: &'a str, record: &Record, payload: &'a Payload, now: Timestamp) -> Casualty<'a> {
    let Progress { attempts, first_failed_at, .. } = record.progress;
    let earlier = (attempts > 0).then(|| Failures { attempts, first_at: first_failed_at.unwrap_or(record.created_at) });
    Casualty {
        route,
        message: &payload.message,
        ordering_key: payload.ordering_key.as_deref(),
        redrives: payload.redrives,
        pinned: payload.pinned,
        failures: Failures::one_more(earlier, now),
    }
}

impl Work<'_> {
    pub(super) async fn deliver(&self, record: &Record) -> Step {
        let Turn { run, active, layout, partition } = self.turn;
        let (quota, _place) = (run.quotas.of(active, layout), self.queueing.acquire().await);
        let _room = match &record.payload {
            Stored::Inline(payload) => quota.reserve(payload.message.envelope.size()).await,
            Stored::Swapped { bytes, .. } => quota.reserve(*bytes).await,
        };
        if self.turn.now() >= run.budget.send_by {
            return Step::Untouched;
        }
        let payload = match self.outbox.load(partition, record).await {
            Ok(Some(payload)) => payload,
            Ok(None) => return Step::Untouched,
            Err(error) => return self.defer(record, None, error.into()),
        };
        let step = match self.send(record, &payload).await {
            Ok(()) => {
                if record.progress.last_error.is_some() {
                    run.bridge.note_recovery(&layout.route, Some(&layout.binding));
                }
                Step::Finished(Fate::Delivered)
            }
            Err(fault) if fault.reason == Reason::DEADLINE => Step::Untouched,
            Err(fault) => self.fail(record, &payload, fault.at_binding(&layout.binding)).await,
        };
        let may_have_blocked =
            self.policy.on_permanent_failure == OnPermanentFailure::Block && record.progress.deferrals > 0;
        if may_have_blocked && matches!(step, Step::Finished(_)) {
            run.bridge.clear_block(&layout.route, &payload.message.envelope.id, Some(partition)).await;
        }
        step
    }

    /// Today's config decides where a record goes, so mending a binding mends its backlog.
    fn destination(&self) -> Result<(&Route, &Binding, Vec<&Subscriber>), Fault> {
        let layout = &self.turn.layout;
        let route = self.turn.active.route(&layout.route);
        let route =
            route.ok_or_else(|| Fault::poison(Reason::ROUTE_REMOVED, "the route is no longer in the config"))?;
        let removed = || Fault::poison(Reason::BINDING_REMOVED, "its binding or subscriber is no longer in the config");
        let binding = route.binding(&layout.binding).ok_or_else(removed)?;
        let serves = |subscriber: &&Subscriber| match binding.durable {
            Durable::LastValue { .. } => layout.is_current() && layout.subscriber() == Some(&subscriber.id),
            _ => layout.role == Role::Queue,
        };
        let subscribers: Vec<_> = binding.subscribers.iter().filter(serves).collect();
        if subscribers.is_empty() { Err(removed()) } else { Ok((route, binding, subscribers)) }
    }

    async fn send(&self, record: &Record, payload: &Payload) -> Result<(), Fault> {
        let run = self.turn.run;
        let (route, binding, mut subscribers) = self.destination()?;
        let arrived = &payload.message.envelope;
        let restarted = payload.redrives > 0;
        check_age(&route.policy, if restarted { record.created_at } else { arrived.sent_at }, self.turn.now())?;

        let delivery = Delivery { route, message_id: &arrived.id, redrives: payload.redrives };
        let send = async |subscriber: &Subscriber| {
            let mut envelope = payload.outgoing().clone();
            envelope.ordering_key.clone_from(&payload.ordering_key);
            let reading = run.bridge.start_reading(&self.turn.active, &route.id, &mut envelope);
            let sent = run.bridge.send(delivery, &binding.id, subscriber, envelope, &run.budget).await;
            sent.map_err(|fault| reading.true_cause(fault))
        };
        if let [only] = subscribers[..] {
            return send(only).await;
        }

        // Rendezvous hashing gives each key a home, and moves few keys when a subscriber comes or goes.
        subscribers.sort_by_cached_key(|subscriber| spread([record.position.key(), &subscriber.id]));
        let rests_until =
            |subscriber: &Subscriber| self.note.lock().subscribers.get(&subscriber.id).map(|rest| rest.until);
        let mut last_fault = None;
        loop {
            let available = subscribers.iter().position(|subscriber| rests_until(subscriber) <= Some(self.turn.now()));
            let soonest = || (0..subscribers.len()).min_by_key(|index| rests_until(subscribers[*index])).unwrap_or(0);
            let subscriber = match (available, last_fault) {
                (Some(index), _) => subscribers.remove(index),
                (None, Some(fault)) => return Err(fault),
                (None, None) => subscribers.remove(soonest()),
            };
            match send(subscriber).await {
                Ok(()) => {
                    self.note.lock().subscribers.remove(&subscriber.id);
                    return Ok(());
                }
                Err(fault) if fault.class == Class::Retryable => {
                    let mut note = self.note.lock();
                    let rest = note.subscribers.entry(subscriber.id.clone()).or_default();
                    rest.fail(&route.policy.backoff, self.turn.now(), run.bridge.entropy.fraction());
                    last_fault = Some(fault);
                }
                Err(fault) => return Err(fault),
            }
        }
    }

    async fn fail(&self, record: &Record, payload: &Payload, fault: Fault) -> Step {
        let Turn { run, active, layout, partition } = self.turn;
        let (bridge, policy, now) = (run.bridge, &self.policy, self.turn.now());
        let (route, message_id) = (layout.route.as_str(), &payload.message.envelope.id);
        let casualty = casualty_of(route, record, payload, now);
        // No policy drops or blocks what a config change left behind.
        let orphaned = [Reason::ROUTE_REMOVED, Reason::BINDING_REMOVED].contains(&fault.reason);
        let (verdict, fault) =
            if orphaned { (Verdict::DeadLetter, fault) } else { judge(policy, fault, casualty.failures, now) };
        let attempts = casualty.failures.attempts;
        match verdict {
            Verdict::Discard(fate) => {
                self.tell(record, Line::new(route, message_id, fate, &fault));
                let (binding, error) = (Some(layout.binding.clone()), Some(fault.to_string()));
                let ending = Ending::new(Place::Discarded, route, now);
                bridge.note_ending(message_id, Ending { binding, error, attempts, ..ending }).await;
                Step::Finished(fate)
            }
            Verdict::DeadLetter => {
                match bridge.dead_letter(&*active.config.stores.dead_letters, casualty, &fault).await {
                    Ok(()) => {
                        bridge.note_trouble(route, Fate::DeadLettered, &fault, record.created_at, Duration::ZERO);
                        Step::Finished(Fate::DeadLettered)
                    }
                    Err(unwritten) => self.defer(record, Some(message_id), unwritten),
                }
            }
            Verdict::Retry => {
                let wait = wait(&policy.backoff, attempts, &fault, bridge.entropy.fraction());
                let line = Line::new(route, message_id, Fate::Retried, &fault);
                self.tell(record, Line { attempts: Some(attempts), wait: Some(wait), ..line });
                let progress = casualty.failures.progress(&fault, now + wait);
                Step::Waits(Fate::Retried, Progress { deferrals: record.progress.deferrals, ..progress })
            }
            Verdict::Defer => self.defer(record, Some(message_id), fault),
            Verdict::Block => {
                let block = Block::new(route, message_id, payload.ordering_key.as_deref(), &fault, now);
                let block = Block { record: Some((partition.clone(), record.position.clone())), ..block };
                let unlisted = bridge.note_block(block).await.err();
                let fault = unlisted.map_or_else(|| fault.escalate(Class::Deferred, Reason::KEY_BLOCKED), Fault::from);
                self.defer(record, Some(message_id), fault)
            }
        }
    }

    /// Tells the log and `status`.
    fn tell(&self, record: &Record, line: Line<'_>) {
        let Line { route, fate, fault, wait, .. } = line;
        self.turn.run.bridge.note_trouble(route, fate, fault, record.created_at, wait.unwrap_or_default());
        Line { record: Some(&record.id), ..line }.write();
    }

    fn defer(&self, record: &Record, message_id: Option<&str>, fault: Fault) -> Step {
        let Turn { run, layout, .. } = self.turn;
        let deferrals = record.progress.deferrals.saturating_add(1);
        let wait = wait(&Backoff::DEFERRAL, deferrals, &fault, run.bridge.entropy.fraction());
        let fault = fault.at_binding(&layout.binding);
        let line = Line::new(&layout.route, "", Fate::Deferred, &fault);
        self.tell(record, Line { message_id, wait: Some(wait), ..line });
        run.drained.lock().report.route(&layout.route).note(&fault);
        let (not_before, last_error) = (Some(self.turn.now() + wait), Some(fault.to_string()));
        Step::Waits(Fate::Deferred, Progress { deferrals, not_before, last_error, ..record.progress })
    }
}
