//! The centre of the onion: choose the bindings, then send or persist.

use async_trait::async_trait;
use pontoon_core::chain::Dispatch;
use pontoon_core::expr::Condition;
use pontoon_core::route::{Binding, DeliveryMode};
use pontoon_core::{Envelope, Fault, Header, Outcome, Reason, Timestamp, headers};

use super::Journey;
use crate::send::Delivery;

pub(super) struct Dispatcher<'a> {
    pub journey: Journey<'a>,
    /// When the chain is dropped.
    pub cut_off: Timestamp,
    /// These two are taken before the chain runs: order and loop detection are not a processor's.
    pub ordering_key: Option<String>,
    hops: Option<Header>,
}

#[async_trait]
impl Dispatch for Dispatcher<'_> {
    async fn dispatch(&self, mut envelope: Envelope, chosen: Option<&str>) -> Result<Outcome, Fault> {
        let Journey { bridge, route, budget, .. } = self.journey;
        envelope.ordering_key.clone_from(&self.ordering_key);
        envelope.headers.extend(self.hops.clone().map(|hops| (headers::HOPS.to_owned(), hops)));
        let bindings = self.bindings(&envelope, chosen)?;
        envelope.reading().end_step()?;

        // What uses the outbox is boxed, so that a plain direct send's future does not carry its size.
        if let (DeliveryMode::DirectHold, [binding]) = (route.delivery_mode, &bindings[..]) {
            if self.journey.active.head.pauses(&route.id, &binding.id) {
                return Err(Fault::deferred(Reason::PAUSED, "the binding is paused").at_binding(&binding.id));
            }
            if self.ordering_key.is_some() {
                Box::pin(self.in_time(self.check_former_layouts(binding))).await?;
            }
            let subscriber = binding.subscribers.first().ok_or_else(|| no_such_binding(&binding.id))?;
            bridge.send(self.delivery(), &binding.id, subscriber, envelope, budget).await?;
            if self.journey.was_held {
                bridge.note_recovery(&route.id, Some(&binding.id));
            }
            return Ok(Outcome::Delivered);
        }
        Box::pin(self.store(&bindings, &envelope)).await
    }
}

fn no_such_binding(id: &str) -> Fault {
    Fault::poison(Reason::BINDING_REMOVED, format!("the route has no binding `{id}`"))
}

impl<'a> Dispatcher<'a> {
    pub fn new(journey: Journey<'a>, opened: &Envelope, cut_off: Timestamp) -> Self {
        Self {
            journey,
            cut_off,
            ordering_key: opened.ordering_key.clone(),
            hops: opened.headers.get(headers::HOPS).cloned(),
        }
    }

    pub fn delivery(&self) -> Delivery<'a> {
        let Journey { route, message, redrives, .. } = self.journey;
        Delivery { route, message_id: &message.envelope.id, redrives }
    }

    fn bindings(&self, envelope: &Envelope, chosen: Option<&str>) -> Result<Vec<&'a Binding>, Fault> {
        let route = self.journey.route;
        let named = |id| route.binding(id).map(|binding| vec![binding]).ok_or_else(|| no_such_binding(id));
        if let Some(id) = self.journey.only_binding {
            return named(id);
        }
        let reading = envelope.reading();
        let had_doubt = reading.doubt().is_some();
        let mut bindings = chosen.map_or_else(|| route.resolve(envelope), named)?;
        bindings.retain(|binding| Condition::all_hold(&binding.conditions, envelope));
        if bindings.is_empty() {
            return Err(Fault::filtered("no durable's `match` selects it"));
        }
        if let Some(fault) = reading.doubt().filter(|_| !had_doubt) {
            let (route, message_id) = (route.id.as_str(), envelope.id.as_str());
            tracing::warn!(route, message_id, %fault, "its bindings were chosen without a field that could not be read");
        }
        Ok(bindings)
    }
}
