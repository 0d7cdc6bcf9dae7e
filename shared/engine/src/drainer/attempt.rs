//! One try of one record: load its payload, send it, and turn the result into a `Step` for the commit stage.
//!
//! A try spends one of the record's attempts only if it fails.

use std::sync::OnceLock;
use std::time::Duration;

use pontoon_core::pool::Share;
use pontoon_core::port::outbox::{Payload, Progress, Record};
use pontoon_core::port::store::Stored;
use pontoon_core::route::{Backoff, OnPermanentFailure};
use pontoon_core::{Class, Fault, Reason, Timestamp};

use super::leader::Leader;
use super::record::{failures_of, payload_size};
use super::subscribers::Destination;
use crate::archive::{Actor, Scribe};
use crate::blocks::Block;
use crate::config::Active;
use crate::convoy::Seat;
use crate::dead_letter::Casualty;
use crate::endings::{Ending, Place};
use crate::log::Line;
use crate::report::Fate;
use crate::send::{Gate, Unsent};
use crate::verdict::{Failures, Verdict, check_age, judge, wait};

/// How long a record may wait in its lane for room in a sender's limit. It is short because the record keeps its memory
/// meanwhile, and the scan, which waits for the lane's first send, keeps its turn.
const LIMIT_PATIENCE: Duration = Duration::from_secs(10);
const MIN_LIMIT_WAIT: Duration = Duration::from_millis(100);

/// How one record's try ended. A record is *finished* once it is delivered, dead-lettered, discarded or found to be a
/// duplicate. It then gets a tombstone.
pub(super) enum Step {
    Finished(Fate),
    /// The record was retried or deferred. This progress is written to it, and the rest of its key waits behind it.
    Rescheduled(Fate, Progress),
    /// The record stays as it is stored, which costs no write: it is not due, a gate stopped it, or time ran out. The
    /// partition is worth another visit at `until`.
    Untouched {
        until: Timestamp,
    },
}

pub(super) struct RecordTry<'a> {
    pub leader: &'a Leader<'a>,
    pub record: &'a Record,
    /// The size of the record's whole lane, which stays in memory while this send is in flight.
    pub pinned_bytes: usize,
    /// Called as a send begins.
    pub on_send: &'a (dyn Fn() + Sync),
    pub seat: Seat<'a>,
    /// A convoy counts as one send in the binding's quota, and keeps that place until its lane ends.
    pub convoy_room: &'a OnceLock<Vec<Share>>,
}

/// What a dead letter needs to know about `record`, counting one more failure at `now`.
pub(crate) fn casualty_of<'a>(route: &'a str, record: &Record, payload: &'a Payload, now: Timestamp) -> Casualty<'a> {
    Casualty {
        route,
        message: &payload.message,
        ordering_key: payload.ordering_key.as_deref(),
        redrives: payload.redrives,
        pinned: payload.pinned,
        failures: Failures::one_more(failures_of(record), now),
    }
}

impl RecordTry<'_> {
    /// The large futures in here are boxed, since thousands of lanes may be waiting at once and each holds this future.
    pub async fn make(&self) -> Step {
        let Self { leader, record, .. } = *self;
        let Leader { run, partition, .. } = leader;
        let bytes = payload_size(record);
        let _within_limit = leader.quota.take_payload_bytes(bytes).await;
        let pool = if partition.layout.is_parking() { &run.bridge.memory.parked } else { &run.bridge.memory.payloads };
        let _memory = match &record.payload {
            Stored::Inline(_) => None,
            Stored::Swapped { .. } => Some(pool.take(partition.holder(), bytes).await),
        };
        let payload = match Box::pin(self.load()).await {
            Ok(payload) => payload,
            Err(step) => return step,
        };
        if partition.layout.is_parking() {
            return Box::pin(self.retry_parked(*payload)).await;
        }
        let patient_until = run.now() + LIMIT_PATIENCE;
        loop {
            let Some(active) = leader.config_to_send() else { return Step::Untouched { until: run.budget.send_by } };
            let delivered = self.deliver(&active, &payload).await;
            if self.seat.turn().await.is_err() {
                return Step::Untouched { until: run.now() };
            }
            let step = match delivered {
                Ok(()) => {
                    if record.progress.last_error.is_some() {
                        run.bridge.note_recovery(&partition.layout.route, Some(&partition.layout.binding));
                    }
                    Step::Finished(Fate::Delivered)
                }
                Err(Unsent::Failed(fault)) if fault.reason == Reason::DEADLINE => Step::Untouched { until: run.now() },
                Err(Unsent::Failed(fault)) => Box::pin(self.fail(&active, &payload, fault)).await,
                Err(Unsent::Stopped(Gate::Deadline, _)) => continue,
                Err(Unsent::Stopped(Gate::Limit, fault)) if has_room_within(&fault, patient_until.since(run.now())) => {
                    run.bridge.clock.sleep(fault.retry_after.unwrap_or_default().max(MIN_LIMIT_WAIT)).await;
                    continue;
                }
                Err(Unsent::Stopped(gate, fault)) => {
                    Step::Untouched { until: leader.note_stopped(record, gate, fault) }
                }
            };
            let blocks = active.policy(&partition.layout.route).on_permanent_failure == OnPermanentFailure::Block;
            if blocks && record.progress.deferrals > 0 && matches!(step, Step::Finished(_)) {
                let message_id = &payload.message.envelope.id;
                Box::pin(run.bridge.clear_block(&partition.layout.route, message_id, Some(&partition.name))).await;
            }
            return step;
        }
    }

    /// Nothing if the route has no archive.
    pub fn scribe<'s>(&'s self, active: &Active, payload: &'s Payload) -> Option<Scribe<'s>> {
        let Leader { run, partition, .. } = self.leader;
        run.bridge.scribe(active, &partition.layout.route, &payload.message.envelope, Actor::Drainer, payload.redrives)
    }

    async fn load(&self) -> Result<Box<Payload>, Step> {
        let Leader { run, partition, outbox, .. } = self.leader;
        self.leader.config_to_send().ok_or(Step::Untouched { until: run.budget.send_by })?;
        let payload =
            outbox.load(&partition.name, self.record).await.map_err(|error| self.defer(None, error.into()))?;
        // No payload means that the record has been finished or replaced since its page was read.
        payload.ok_or(Step::Untouched { until: run.now() })
    }

    async fn deliver(&self, active: &Active, payload: &Payload) -> Result<(), Unsent> {
        let destination = Destination::of(active, &self.leader.partition.layout).map_err(Unsent::Failed)?;
        let since = if payload.redrives > 0 { self.record.created_at } else { payload.message.envelope.sent_at };
        check_age(&destination.route.policy, since, self.leader.run.now()).map_err(Unsent::Failed)?;
        Box::pin(self.send(&destination, payload)).await
    }

    async fn fail(&self, active: &Active, payload: &Payload, fault: Fault) -> Step {
        let (record, Leader { run, partition, .. }) = (self.record, self.leader);
        let (bridge, layout, now) = (run.bridge, &partition.layout, run.now());
        let (policy, fault) = (&active.policy(&layout.route), fault.at_binding(&layout.binding));
        let (route, message_id) = (layout.route.as_str(), &payload.message.envelope.id);
        let casualty = casualty_of(route, record, payload, now);
        // A record whose route or binding has left the config always becomes a dead letter. No policy drops or blocks
        // it.
        let orphaned = [Reason::ROUTE_REMOVED, Reason::BINDING_REMOVED].contains(&fault.reason);
        let (verdict, fault) =
            if orphaned { (Verdict::DeadLetter, fault) } else { judge(policy, fault, casualty.failures, now) };
        let attempts = casualty.failures.attempts;
        let (scribe, cause) = (self.scribe(active, payload), fault.clone());
        let step = match verdict {
            Verdict::Discard(fate) => {
                self.tell(Line::new(route, message_id, fate, &fault));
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
                    Err(unwritten) => self.defer(Some(message_id), unwritten),
                }
            }
            Verdict::Retry => {
                let wait = wait(&policy.backoff, attempts, &fault, bridge.entropy.fraction());
                let line = Line::new(route, message_id, Fate::Retried, &fault);
                self.tell(Line { attempts: Some(attempts), wait: Some(wait), ..line });
                let progress = casualty.failures.progress(&fault, now + wait);
                Step::Rescheduled(Fate::Retried, Progress { deferrals: record.progress.deferrals, ..progress })
            }
            Verdict::Defer => self.defer(Some(message_id), fault),
            Verdict::Block => {
                let block = Block::new(route, message_id, payload.ordering_key.as_deref(), &fault, now);
                let block = Block { record: Some((partition.name.clone(), record.position.clone())), ..block };
                let unlisted = bridge.note_block(block).await.err();
                let fault = unlisted.map_or_else(|| fault.escalate(Class::Deferred, Reason::KEY_BLOCKED), Fault::from);
                self.defer(Some(message_id), fault)
            }
        };
        match (&step, scribe) {
            // A deferral can come without end, so only the first is history.
            (Step::Rescheduled(Fate::Deferred, _), Some(scribe)) if record.progress.deferrals == 0 => {
                scribe.stopped(Fate::Deferred, &cause, 0);
            }
            (Step::Rescheduled(fate @ Fate::Retried, _) | Step::Finished(fate), Some(scribe)) => {
                scribe.stopped(*fate, &cause, attempts);
            }
            _ => {}
        }
        step
    }

    /// Logs `line`, and notes its fault for `status`.
    fn tell(&self, line: Line<'_>) {
        let Line { route, fate, fault, wait, .. } = line;
        self.leader.run.bridge.note_trouble(route, fate, fault, self.record.created_at, wait.unwrap_or_default());
        Line { record: Some(&self.record.id), ..line }.write();
    }

    fn defer(&self, message_id: Option<&str>, fault: Fault) -> Step {
        let (run, layout, progress) = (self.leader.run, &self.leader.partition.layout, &self.record.progress);
        let deferrals = progress.deferrals.saturating_add(1);
        let known = fault.retry_after.map(|known| known.clamp(MIN_LIMIT_WAIT, Backoff::DEFERRAL.max_interval));
        let wait = known.unwrap_or_else(|| Backoff::DEFERRAL.wait(deferrals, run.bridge.entropy.fraction()));
        let fault = fault.at_binding(&layout.binding);
        self.tell(Line { message_id, wait: Some(wait), ..Line::new(&layout.route, "", Fate::Deferred, &fault) });
        run.drained.lock().report.route(&layout.route).note(&fault);
        let (not_before, last_error) = (Some(run.now() + wait), Some(fault.to_string()));
        Step::Rescheduled(Fate::Deferred, Progress { deferrals, not_before, last_error, ..progress.clone() })
    }
}

fn has_room_within(limit: &Fault, patience: Duration) -> bool {
    limit.reason == Reason::RATE_LIMITED && limit.retry_after.unwrap_or_default() < patience
}
