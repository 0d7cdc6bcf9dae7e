//! The end of the chain: choose the bindings, run their own processors, and then send the message or store it.

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::chain::Dispatch;
use pontoon_core::expr::Condition;
use pontoon_core::part::Split;
use pontoon_core::route::{Binding, DeliveryMode};
use pontoon_core::{Context, Envelope, Fault, Header, Next, Outcome, Reason, Timestamp, headers};
use pontoon_limits::Standing;

use super::chain::Start;
use super::former::EarlierKey;
use super::{Journey, pinned_to};
use crate::settlement::Settlement;

#[derive(Clone)]
pub(super) struct Dispatcher<'a> {
    pub journey: Journey<'a>,
    context: Context<'a>,
    /// When the chain is dropped.
    pub cut_off: Timestamp,
    pub standing: Standing,
    /// The binding whose processors end here, or `None` for the route's.
    pub binding: Option<&'a Binding>,
    /// Where the journey learns how its branches ended, if it has any. The chain's result cannot say that much.
    pub sum_of_branches: &'a Mutex<Option<Box<Settlement>>>,
    /// This and the next two are taken before the chain runs, so that no processor can change a message's order or
    /// defeat the detection of loops.
    pub ordering_key: Option<String>,
    pub earlier_keys: &'a [EarlierKey],
    hops: Option<Header>,
}

#[async_trait]
impl Dispatch for Dispatcher<'_> {
    async fn dispatch(&self, mut envelope: Envelope, chosen: Option<&str>) -> Result<Outcome, Fault> {
        self.restore(&mut envelope);
        let bindings = self.binding.map_or_else(|| self.bindings(&envelope, chosen), |own| Ok(vec![own]))?;
        envelope.reading().end_step()?;

        // The rarer ways are boxed, so that the future of a plain direct send stays small.
        let has_processors = |binding: &&Binding| !self.journey.processors(Some(binding)).is_empty();
        let must_run_them = self.binding.is_none() && bindings.iter().any(has_processors);
        let outcome = match (must_run_them, self.journey.route.delivery_mode, &bindings[..]) {
            (true, _, [only]) => {
                Box::pin(self.clone().run(Start { binding: Some(only), ..Start::default() }, envelope)).await
            }
            (true, ..) => Box::pin(self.branch_by_binding(&bindings, envelope)).await,
            (_, DeliveryMode::DirectHold, [only]) => {
                self.send_directly(only, envelope).await.map_err(|fault| fault.at_binding(&only.id))
            }
            _ => Box::pin(self.store(&bindings, &envelope)).await,
        };
        self.before_it_is_remembered(outcome?).await
    }

    async fn split(&self, split: Split<'_>) -> Result<Outcome, Fault> {
        self.before_it_is_remembered(self.branch_by_part(split).await?).await
    }
}

pub(super) fn no_such_binding(id: &str) -> Fault {
    Fault::poison(Reason::BINDING_REMOVED, format!("the route has no binding `{id}`"))
}

impl<'a> Dispatcher<'a> {
    pub fn new(
        journey: Journey<'a>,
        opened: &Envelope,
        context: Context<'a>,
        earlier_keys: &'a [EarlierKey],
        sum_of_branches: &'a Mutex<Option<Box<Settlement>>>,
    ) -> Self {
        Self {
            journey,
            context,
            cut_off: context.cut_off,
            standing: Standing::of(context),
            binding: None,
            sum_of_branches,
            earlier_keys,
            ordering_key: opened.ordering_key.clone(),
            hops: opened.headers.get(headers::HOPS).cloned(),
        }
    }

    /// Runs the processors from `start`, with this as their end.
    pub async fn run(mut self, start: Start<'a>, envelope: Envelope) -> Result<Outcome, Fault> {
        (self.binding, self.context.binding) = (start.binding, start.binding.map(|binding| binding.id.as_str()));
        let mut next = Next::new(&self.journey.processors(start.binding)[start.skipped..], &self, self.context);
        if let Some(binding) = start.routed_to {
            next = next.to_binding(binding);
        }
        next.run(envelope).await.map_err(|fault| pinned_to(self.context.binding, fault))
    }

    /// History is as a rule written once, at the end of a batch. But if a processor such as `dedupe` remembered the
    /// outcome first, and the copy was then killed, the archive would know the message only as a duplicate.
    async fn before_it_is_remembered(&self, outcome: Outcome) -> Result<Outcome, Fault> {
        let Journey { bridge, active, route, .. } = self.journey;
        if active.settings(&route.id).is_some_and(|it| it.remembers_outcomes && it.archive.is_some()) {
            self.journey.settler.foresee(outcome);
            Box::pin(bridge.write_history(active, &route.id, self.store_limit())).await?;
        }
        Ok(outcome)
    }

    /// Puts back what no processor may change.
    pub fn restore(&self, envelope: &mut Envelope) {
        envelope.ordering_key.clone_from(&self.ordering_key);
        envelope.headers.extend(self.hops.clone().map(|hops| (headers::HOPS.to_owned(), hops)));
    }

    fn bindings(&self, envelope: &Envelope, chosen: Option<&str>) -> Result<Vec<&'a Binding>, Fault> {
        let route = self.journey.route;
        let named = |id| route.binding(id).map(|binding| vec![binding]).ok_or_else(|| no_such_binding(id));
        // A replay to one binding takes the resolver's place, but a durable still gets only what its `match` selects.
        let Journey { only_binding, message, .. } = self.journey;
        if let Some(id) = only_binding.filter(|_| message.envelope.replay.is_none()) {
            return named(id);
        }
        let reading = envelope.reading();
        let had_doubt = reading.doubt().is_some();
        let mut bindings = only_binding.or(chosen).map_or_else(|| route.resolve(envelope), named)?;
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
