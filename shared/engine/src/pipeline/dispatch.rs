//! The end of the chain: choose the bindings, and then send the message or store it in the outbox.

use async_trait::async_trait;
use pontoon_core::chain::Dispatch;
use pontoon_core::expr::Condition;
use pontoon_core::route::{Binding, DeliveryMode};
use pontoon_core::{Context, Envelope, Fault, Header, Outcome, Reason, Timestamp, headers};
use pontoon_limits::Standing;

use super::Journey;
use super::former::{EarlierKey, earlier_keys};

pub(super) struct Dispatcher<'a> {
    pub journey: Journey<'a>,
    /// When the chain is dropped.
    pub cut_off: Timestamp,
    pub standing: Standing,
    /// This and the next two are taken before the chain runs, so that no processor can change a message's order or
    /// defeat the detection of loops.
    pub ordering_key: Option<String>,
    pub earlier_keys: Vec<EarlierKey>,
    hops: Option<Header>,
}

#[async_trait]
impl Dispatch for Dispatcher<'_> {
    async fn dispatch(&self, mut envelope: Envelope, chosen: Option<&str>) -> Result<Outcome, Fault> {
        envelope.ordering_key.clone_from(&self.ordering_key);
        envelope.headers.extend(self.hops.clone().map(|hops| (headers::HOPS.to_owned(), hops)));
        let bindings = self.bindings(&envelope, chosen)?;
        envelope.reading().end_step()?;

        if let (DeliveryMode::DirectHold, [binding]) = (self.journey.route.delivery_mode, &bindings[..]) {
            return self.send_directly(binding, envelope).await.map_err(|fault| fault.at_binding(&binding.id));
        }
        // Boxed, so that the future of a plain direct send stays small.
        Box::pin(self.store(&bindings, &envelope)).await
    }
}

pub(super) fn no_such_binding(id: &str) -> Fault {
    Fault::poison(Reason::BINDING_REMOVED, format!("the route has no binding `{id}`"))
}

impl<'a> Dispatcher<'a> {
    pub fn new(journey: Journey<'a>, opened: &Envelope, context: Context<'_>) -> Self {
        Self {
            journey,
            cut_off: context.cut_off,
            standing: Standing::of(context),
            earlier_keys: earlier_keys(&journey, opened),
            ordering_key: opened.ordering_key.clone(),
            hops: opened.headers.get(headers::HOPS).cloned(),
        }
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
