//! Settling a message at ingress: from its outcome or fault to whether it is acknowledged or held.
//!
//! `verdict` decides, and this carries the decision out. A message that is to be a dead letter is acknowledged only
//! after that has been written. If the write fails or runs out of time, the message is deferred.

use std::time::Duration;

use pontoon_core::route::{OnPermanentFailure, Policy};
use pontoon_core::{Class, Fault, Outcome, Reason};

use super::waits::guard;
use super::{Batch, Inbound};
use crate::attempts::{Attempts, attempts_key};
use crate::blocks::Block;
use crate::convoy::blocked;
use crate::dead_letter::Casualty;
use crate::endings::{Ending, NOTE_PATIENCE, Place};
use crate::log::Line;
use crate::report::Fate;
use crate::settlement::Settlement;
use crate::verdict::{Failures, Verdict, judge, wait};

/// Added to the time of a message's next try, since a message that is visible again still has to wait for a poller.
const PICKUP_ALLOWANCE: Duration = Duration::from_secs(20);
/// SQS hands out a FIFO group a few messages at a time. So a group starts to become dead letters early, to leave time
/// for those behind its first message to follow before they expire. It gets a tenth of the retention, and this at most.
const MAX_GROUP_ALLOWANCE: Duration = Duration::from_secs(3600);

impl Batch<'_> {
    pub(super) async fn settle(&self, inbound: &Inbound<'_>, ended: Result<Outcome, Fault>) -> Settlement {
        let clock = &self.bridge.clock;
        // The rare paths are boxed, so that every message's future stays small.
        let settlement = match ended {
            Ok(outcome) => Settlement::new(outcome.into(), None),
            Err(fault) => {
                let recorded = clock.until(self.budget.record_by, Box::pin(self.record(inbound, fault.clone()))).await;
                recorded
                    .unwrap_or_else(|| self.deferral(inbound, fault.escalate(Class::Deferred, Reason::DEADLINE), None))
            }
        };
        self.note(inbound, &settlement);
        if !settlement.fate.is_held() && inbound.arrival.receipt.receive_count > 1 {
            clock.until(self.budget.record_by, Box::pin(self.tidy_after(inbound, &settlement))).await;
        }
        settlement
    }

    /// For a message that has branched. Only the whole is left to deal with: if it is held, it must not expire in its queue.
    pub(super) async fn settle_sum(&self, inbound: &Inbound<'_>, sum: Settlement) -> Settlement {
        let clock = &self.bridge.clock;
        if sum.fate.is_held() {
            let settlement = self.hold_in_time(inbound, sum).await;
            if settlement.fate == Fate::DeadLettered {
                self.note(inbound, &settlement);
            }
            return settlement;
        }
        if inbound.arrival.receipt.receive_count > 1 {
            clock.until(self.budget.record_by, self.tidy_after(inbound, &sum)).await;
        }
        sum
    }

    /// For a message that was held before and is now acknowledged: clears its block, and notes for `status` and `trace`
    /// that it is no longer failing.
    async fn tidy_after(&self, inbound: &Inbound<'_>, Settlement { fate, fault, .. }: &Settlement) {
        let (bridge, message_id) = (self.bridge, &inbound.arrival.message.envelope.id);
        let Some(route) = inbound.route else { return };
        if route.policy.on_permanent_failure == OnPermanentFailure::Block {
            bridge.clear_block(&route.id, message_id, None).await;
        }
        let place = match fate {
            Fate::DeadLettered => return,
            Fate::Delivered => Place::Delivered,
            Fate::Stored => Place::Stored,
            _ => Place::Discarded,
        };
        bridge.note_recovery(&route.id, None);
        let (key, now) = (attempts_key(message_id), bridge.clock.now());
        let earlier = bridge.clock.until(now + NOTE_PATIENCE, bridge.state.get(&key)).await;
        let Some(Attempts { failures, .. }) = earlier.and_then(|seen| seen.ok()?.value) else { return };
        let why = (place == Place::Discarded).then(|| fault.as_ref().map_or(fate.to_string(), Fault::to_string));
        let ending = Ending { attempts: failures.attempts, error: why, ..Ending::new(place, &route.id, now) };
        bridge.note_ending(message_id, ending).await;
    }

    pub(super) async fn hold_behind(&self, inbound: &Inbound<'_>, wait: Duration) -> Settlement {
        let held = Settlement { wait, ..Settlement::new(Fate::Deferred, Some(blocked())) };
        let settlement = self.hold_in_time(inbound, held).await;
        self.note(inbound, &settlement);
        settlement
    }

    /// Like `hold`, which checks whether the message is about to expire. If time runs out first, it gives `held` as it is.
    async fn hold_in_time(&self, inbound: &Inbound<'_>, held: Settlement) -> Settlement {
        let clock = &self.bridge.clock;
        let checked = self.hold(inbound, held.clone(), Failures::first(clock.now()));
        clock.until(self.budget.record_by, checked).await.unwrap_or(held)
    }

    async fn record(&self, inbound: &Inbound<'_>, fault: Fault) -> Settlement {
        let (bridge, now) = (self.bridge, self.bridge.clock.now());
        // A fault that came with the arrival, such as an unreadable record, is judged by the default policy. So the
        // message becomes a dead letter even if the route's policy would drop it.
        let default = Policy::default();
        let policy = inbound.route.filter(|_| inbound.arrival.fault.is_none()).map_or(&default, |route| &route.policy);
        let mut failures = Failures::first(now);
        if fault.class == Class::Retryable {
            match bridge
                .count_failure(&attempts_key(&inbound.arrival.message.envelope.id), inbound.route_id(), &fault)
                .await
            {
                Ok(counted) => failures = counted,
                Err(uncounted) => return self.hold(inbound, self.defer(inbound, uncounted).await, failures).await,
            }
        }

        let (verdict, fault) = judge(policy, fault, failures, now);
        let may_pass_over = inbound.has_followers && policy.on_permanent_failure != OnPermanentFailure::Block;
        let held = match verdict {
            Verdict::Discard(fate) => return self.discard(inbound, fate, fault),
            Verdict::DeadLetter => return self.give_up(inbound, fault, failures).await,
            // SQS is about to take this message away, and with it those behind it, which have used as many receives
            // untried. Giving this one up lets the next have its try.
            Verdict::Retry if may_pass_over && self.is_last_receive(inbound).await => {
                return self.give_up(inbound, fault.escalate(Class::Retryable, Reason::RECEIVE_LIMIT), failures).await;
            }
            Verdict::Retry => {
                bridge.deferrals.forget(&inbound.arrival.message.envelope.id);
                let wait = wait(&policy.backoff, failures.attempts, &fault, bridge.entropy.fraction());
                Settlement { wait, attempts: Some(failures.attempts), ..Settlement::new(Fate::Retried, Some(fault)) }
            }
            Verdict::Defer => self.defer(inbound, fault).await,
            Verdict::Block => {
                let message_id = &inbound.arrival.message.envelope.id;
                let block = Block::new(inbound.route_id(), message_id, inbound.ordering_key.as_deref(), &fault, now);
                if bridge.note_block(block).await == Ok(true) {
                    return self.give_up(inbound, fault, failures).await;
                }
                self.defer(inbound, fault.escalate(Class::Deferred, Reason::KEY_BLOCKED)).await
            }
        };
        self.hold(inbound, held, failures).await
    }

    fn discard(&self, inbound: &Inbound<'_>, fate: Fate, fault: Fault) -> Settlement {
        Line::new(inbound.route_id(), &inbound.arrival.message.envelope.id, fate, &fault).write();
        Settlement::new(fate, Some(fault))
    }

    async fn is_last_receive(&self, inbound: &Inbound<'_>) -> bool {
        let receipt = &inbound.arrival.receipt;
        self.source.receive_limit(&receipt.queue).await.is_some_and(|limit| receipt.receive_count >= limit)
    }

    async fn defer(&self, inbound: &Inbound<'_>, fault: Fault) -> Settlement {
        self.deferral(inbound, fault, self.source.receive_limit(&inbound.arrival.receipt.queue).await)
    }

    pub(super) fn deferral(&self, inbound: &Inbound<'_>, fault: Fault, receive_limit: Option<u32>) -> Settlement {
        let (bridge, arrival) = (self.bridge, inbound.arrival);
        let wait =
            bridge.deferrals.wait(&arrival.message.envelope.id, &fault, bridge.clock.now(), bridge.entropy.fraction());
        let wait = wait.max(guard(arrival.receipt.receive_count, receive_limit));
        Settlement { wait, ..Settlement::new(Fate::Deferred, Some(fault)) }
    }

    /// Returns `held`, unless the message would expire before its next try. SQS deletes a message at the end of its
    /// retention and leaves no trace, so such a message becomes a dead letter instead.
    async fn hold(&self, inbound: &Inbound<'_>, held: Settlement, failures: Failures) -> Settlement {
        let arrival = inbound.arrival;
        let Some(retention) = self.source.retention(&arrival.receipt.queue).await else { return held };
        let for_group = arrival.message.ordered_group().map(|_| (retention / 10).min(MAX_GROUP_ALLOWANCE));
        let next_try = self.bridge.clock.now() + held.wait + for_group.unwrap_or_default().max(PICKUP_ALLOWANCE);
        match held.fault {
            Some(fault) if self.active.is_ok() && next_try >= arrival.message.envelope.sent_at + retention => {
                let attempts = if held.fate == Fate::Retried { failures.attempts } else { 0 };
                let class = fault.class;
                self.give_up(inbound, fault.escalate(class, Reason::SOURCE_EXPIRING), Failures { attempts, ..failures })
                    .await
            }
            _ => held,
        }
    }

    async fn give_up(&self, inbound: &Inbound<'_>, fault: Fault, failures: Failures) -> Settlement {
        let Ok(active) = &self.active else { return self.defer(inbound, fault).await };
        let casualty = Casualty {
            route: inbound.route_id(),
            message: &inbound.arrival.message,
            ordering_key: inbound.ordering_key.as_deref(),
            redrives: 0,
            pinned: inbound.pinned,
            failures,
        };
        match self.bridge.dead_letter(&*active.config.stores.dead_letters, casualty, &fault).await {
            Ok(()) => Settlement::new(Fate::DeadLettered, Some(fault)),
            Err(unwritten) => self.defer(inbound, unwritten).await,
        }
    }
}
