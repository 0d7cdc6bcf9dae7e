//! Sending from ingress or redrive, with no outbox between.

use pontoon_core::route::Binding;
use pontoon_core::{Class, Envelope, Fault, Outcome, Reason};

use super::Journey;
use super::dispatch::{Dispatcher, no_such_binding};
use crate::attempts::{Attempts, attempts_key};
use crate::convoy::Seat;
use crate::endings::NOTE_PATIENCE;
use crate::health::Need;
use crate::send::{Delivery, SendOptions, Sending, Unsent};

impl<'a> Dispatcher<'a> {
    /// The steps that call a store are boxed, so that the future of a plain send stays small.
    pub async fn send_directly(&self, binding: &'a Binding, envelope: Envelope) -> Result<Outcome, Fault> {
        let Journey { bridge, active, route, redrives, was_held, may_park, .. } = self.journey;
        if active.head.pauses(&route.id, &binding.id) {
            return Err(Fault::deferred(Reason::PAUSED, "the binding is paused"));
        }
        if self.ordering_key.is_some() {
            Box::pin(self.in_time(self.check_former_records(binding))).await?;
        }
        let sending = self.prepare(binding, envelope)?;
        let need = match (redrives, was_held) {
            // An operator has asked for this try, so it goes whatever the address's health.
            (1.., _) => None,
            _ if may_park => Some(Need::Shortcut),
            (0, false) => Some(Need::FirstTry { from_outbox: false }),
            (0, true) => Some(Box::pin(self.need_after_hold(&sending)).await),
        };
        let (Journey { budget, seat, .. }, cut_off) = (self.journey, self.cut_off);
        let options =
            SendOptions { budget, cut_off, need, standing: self.standing, pinned_bytes: 0, seat, is_wanted: &|| true };
        sending.send(options, || ()).await.map_err(Unsent::into_fault)?;
        if was_held {
            bridge.note_recovery(&route.id, Some(&binding.id));
        }
        self.journey.note_outcome(Outcome::Delivered, binding);
        Ok(Outcome::Delivered)
    }

    /// The direct send of `prefetch: false`. After any error the caller stores the message in the outbox. The error
    /// holds the fault only if that is retryable, and so counts as the record's first attempt.
    pub async fn try_shortcut(&self, binding: &'a Binding, envelope: &Envelope) -> Result<(), Option<Fault>> {
        let (budget, standing) = (self.journey.budget, pontoon_limits::Standing::Stored);
        // It does not board, since the next message of its key must know whether this one went to the outbox.
        let (need, seat) = (Some(Need::Shortcut), Seat::default());
        let options =
            SendOptions { budget, cut_off: self.cut_off, need, standing, pinned_bytes: 0, seat, is_wanted: &|| true };
        let sending = self.prepare(binding, envelope.clone()).map_err(|_| None)?;
        sending
            .send(options, || ())
            .await
            .map_err(|unsent| Some(unsent.into_fault()).filter(|it| it.class == Class::Retryable))
    }

    fn prepare(&self, binding: &'a Binding, envelope: Envelope) -> Result<Sending<'a>, Fault> {
        let Journey { bridge, active, route, message, redrives, .. } = self.journey;
        let subscriber = binding.subscribers.first().ok_or_else(|| no_such_binding(&binding.id))?;
        let delivery = Delivery { route, arrived: &message.envelope, redrives };
        bridge.prepare_send(active, delivery, &binding.id, subscriber, envelope)
    }

    /// The `Need` of a message that has been held before. That depends on its failures, which cost a read. So they are
    /// read only while the address is down, when the answer matters.
    async fn need_after_hold(&self, sending: &Sending<'_>) -> Need {
        let Journey { bridge, route, message, .. } = self.journey;
        if !sending.health().is_down().await {
            return Need::Retry;
        }
        let (key, now) = (attempts_key(&message.envelope.id), bridge.clock.now());
        match bridge.clock.until(now + NOTE_PATIENCE, bridge.state.get::<Attempts>(&key)).await {
            Some(Ok(seen)) => {
                seen.value.map_or(Need::FirstTry { from_outbox: false }, |it| it.failures.need(&route.policy, now))
            }
            _ => Need::Retry,
        }
    }
}
