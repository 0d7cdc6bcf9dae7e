//! Runs one dead letter through the `pipeline`, and settles its entry.
//!
//! | The message | Its entry |
//! |---|---|
//! | Goes through | Is removed, unless it has been written again since it was read |
//! | Fails again | Is written again, with the new fault and one more in `redrives` |
//! | Is deferred | Stays as it is |
//! | Is split | Is removed once every part has gone through or has an entry of its own |
//!
//! The removal is conditional because a message that went into the outbox may already have failed there, and the
//! drainer's new dead letter has the same id.

use futures::future::join;
use pontoon_core::port::dead_letters::{DeadLetter, Failure};
use pontoon_core::port::store::Stored;
use pontoon_core::{Fault, Message, Reason};

use super::{Leg, Resend, Resent};
use crate::budget::out_of_time;
use crate::endings::{Ending, Place};
use crate::log::Line;
use crate::pipeline::{Ended, no_route, paused};
use crate::redrive::Serving;
use crate::redrive::branches::{AtRedrive, fate_of};
use crate::redrive::limits::run_within_limits;
use crate::report::Fate;
use crate::settlement::Settlement;

impl Resend<'_> {
    /// An `Err` leaves the entry as it was.
    pub(super) async fn entry(&self, leg: &Leg<'_>, entry: &DeadLetter) -> Result<Resent, Fault> {
        let (Serving { bridge, request, .. }, failure) = (*self.serving, &entry.failure);
        let (Leg { active, budget }, store) = (leg, &self.serving.active.config.stores.dead_letters);
        self.pace.wait(&*bridge.clock).await;
        let _memory = match entry.message {
            Stored::Swapped { .. } => self.swapped.acquire().await.ok(),
            Stored::Inline(_) => None,
        };
        let changed = || Fault::deferred(Reason::IN_PROGRESS, "the entry changed while it was being read");
        let arrived = store.load(entry).await?.ok_or_else(changed)?;
        let mut message = Message::clone(&arrived);
        if let Some(body) = &request.body {
            message.envelope.body = body.clone().into();
        }

        let route = active.route(failure.id.route()).or_else(|| active.route_for(&message));
        let route = route.ok_or_else(|| no_route(&message))?;
        if active.is_paused(&route.id) {
            return Err(paused());
        }
        let only_binding = request.binding_for(failure);
        if let Some(id) = only_binding.filter(|id| route.binding(id).is_none()) {
            let detail = format!("the route `{}` has no binding `{id}`; name one with `to_binding`", route.id);
            return Err(Fault::deferred(Reason::BINDING_REMOVED, detail));
        }
        let redrives = failure.redrives.saturating_add(1);
        let settler = &AtRedrive { bridge, active, route, entry: Some(&failure.id), redrives };
        let journey = settler.journey(&message, only_binding, settler, budget);
        bridge.check_history(active, &route.id, budget.send_by).await?;
        let scribe = journey.scribe();
        scribe.zip(request.body.as_ref()).inspect(|(scribe, body)| scribe.edited(body));
        let write_history = async || {
            // The message goes in again, so that it can be found for as long as this outcome is kept.
            if let Some(scribe) = scribe.filter(|_| arrived.envelope.part.is_none()) {
                scribe.message(&arrived, bridge.archive_keys(active, route, &arrived), None);
            }
            bridge.write_history(active, &route.id, budget.record_by).await
        };
        let ended = match run_within_limits(journey).await {
            Ended::Whole(ended) => ended.map(|outcome| {
                scribe.inspect(|scribe| scribe.settled(&Settlement::new(outcome.into(), None)));
                (outcome.into(), None)
            }),
            Ended::Branched(sum) => match sum.fault {
                fault if sum.fate.is_held() => Err(fault.unwrap_or_else(out_of_time)),
                fault => Ok((sum.fate, fault.filter(|_| sum.fate == Fate::DeadLettered))),
            },
        };
        let (fate, fault) = match ended {
            Ok(ended) => ended,
            Err(fault) => match fate_of(&fault, &route.policy) {
                Fate::Filtered => {
                    scribe.inspect(|scribe| scribe.stopped(Fate::Filtered, &fault, 0));
                    (Fate::Filtered, None)
                }
                Fate::Deferred => return Err(fault),
                fate => {
                    store.put(&self.failed_again(failure, redrives, &fault), &arrived).await?;
                    scribe.inspect(|scribe| scribe.failed_again(&failure.id, &fault));
                    // The entry is still there to say what happened, so this may fail.
                    let _ = write_history().await;
                    return Ok(Resent { fate, fault: Some(fault), is_removed: false });
                }
            },
        };
        let place = if matches!(fate, Fate::Delivered | Fate::Stored | Fate::DeadLettered) {
            Place::Redriven
        } else {
            Place::Discarded
        };
        let mut ending = Ending::of_dead_letter(place, failure, bridge.clock.now());
        ending.error = (place == Place::Discarded).then(|| format!("{fate} when it was redriven"));
        write_history().await?;
        join(store.remove(entry), bridge.note_ending(&failure.message_id, ending)).await.0?;
        tracing::info!(route = route.id, message_id = failure.message_id, %fate, "redriven");
        Ok(Resent { fate, fault, is_removed: true })
    }

    fn failed_again(&self, failure: &Failure, redrives: u32, fault: &Fault) -> Failure {
        let bridge = self.serving.bridge;
        let line = Line::new(failure.id.route(), &failure.message_id, Fate::DeadLettered, fault);
        Line { attempts: Some(1), entry: Some(&failure.id.0), ..line }.write();
        Failure {
            token: bridge.entropy.token(),
            binding: if failure.pinned { failure.binding.clone() } else { fault.binding.as_deref().map(Into::into) },
            processor: fault.processor.as_deref().map(Into::into),
            class: fault.class,
            reason: fault.reason.clone(),
            error: fault.detail_with_reply(),
            attempts: 1,
            redrives,
            failed_at: bridge.clock.now(),
            ..failure.clone()
        }
    }
}
