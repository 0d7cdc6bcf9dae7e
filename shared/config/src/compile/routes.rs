//! `routes`, which put the other lists' entries together.

use std::collections::HashMap;
use std::sync::Arc;

use pontoon_core::Processor;
use pontoon_core::port::broker::Filter;
use pontoon_core::port::source::Acknowledgement;
use pontoon_core::port::webhook::Webhook;
use pontoon_core::route::{
    Binding, DeliveryMode, DispatchMode, Durable, QueueRef, Route, RouteSettings, SenderLimits, Stack,
};

use super::bindings::{Outlet, Senders};
use super::catalog::{Catalog, Entry, Section, references};
use super::parts::Part;
use super::readers::Readers;
use super::receivers::Source;
use super::resolver::Choices;
use super::{archive, policy};
use crate::keys::{self, DEFAULT_PARTITIONS};
use crate::limits::{MAX_BINDINGS, MAX_DURABLES, MAX_PARTITIONS};
use crate::read::{Cursor, Table};
use crate::report::quoted;

const OUTBOX_KEYS: &[&str] = &["partitions", "swap_over", "memory_limit", "max_outbox_depth"];
/// Those of them that have no bearing on parked messages.
const DURABLE_KEYS: &[&str] = &["swap_over", "memory_limit"];

/// What routes refer to.
pub(super) struct Definitions<'a> {
    pub receivers: Catalog<'a, Source>,
    pub senders: Senders<'a>,
    pub sender_limits: HashMap<String, SenderLimits>,
    pub bindings: Catalog<'a, Outlet<'a>>,
    pub processors: Catalog<'a, Part<'a, dyn Processor>>,
    pub stack: &'a Stack,
}

/// A route, and the fixed queues that it feeds, each with the binding's place in the route.
pub(super) struct Wired<'a> {
    pub route: Route,
    pub settings: RouteSettings,
    /// By the binding's id.
    pub binding_processors: HashMap<String, Vec<Arc<dyn Processor>>>,
    pub feeds: Vec<(QueueRef, Cursor<'a>)>,
    pub filters: Vec<Filter>,
    pub webhook: Option<Arc<dyn Webhook>>,
}

pub(super) fn read_all<'a>(section: Section<'a>, definitions: &Definitions<'a>) -> Vec<Wired<'a>> {
    let (mut readers, mut durables) = (Readers::default(), 0);
    let routes = section.define(keys::of::<keys::Route>(), |entry| {
        let wired = definitions.route(entry, &mut readers)?;
        let was_within_limit = durables <= MAX_DURABLES;
        durables += count_durables(&wired.route);
        if was_within_limit && durables > MAX_DURABLES {
            let rule =
                format!("all routes together may have {MAX_DURABLES} durables and last-value subscribers at most");
            entry.keys.or_null("bindings").fault(rule);
        }
        (durables <= MAX_DURABLES).then_some(wired)
    });
    definitions.receivers.warn_of_unused();
    definitions.senders.warn_of_unused();
    definitions.bindings.warn_of_unused();
    definitions.processors.warn_of_unused();
    routes.into_values()
}

fn count_durables(route: &Route) -> usize {
    let count = |binding: &Binding| match binding.durable {
        Durable::LastValue { .. } => 1 + binding.subscribers.len(),
        Durable::Standard { .. } | Durable::Shared => 1,
    };
    if route.delivery_mode == DeliveryMode::SharedOutbox { route.bindings.iter().map(count).sum() } else { 0 }
}

impl<'a> Definitions<'a> {
    fn route(&self, entry: &Entry<'a>, readers: &mut Readers) -> Option<Wired<'a>> {
        let keys = &entry.keys;
        let source = keys
            .required("receiver_id")
            .and_then(|id| self.receivers.find(id).inspect(|source| readers.add(entry.id, &source.receiver, id)));
        let (delivery_mode, dispatch_mode) = modes(keys);
        let is_direct = delivery_mode == Some(DeliveryMode::DirectHold);

        let references = references(&keys.or_null("bindings"), MAX_BINDINGS, "bindings");
        if references.as_ref().is_some_and(Vec::is_empty) {
            keys.or_null("bindings").fault("a route needs `bindings`: the ids of one or more bindings or senders");
        }
        let outlets: Vec<_> =
            references.iter().flatten().filter_map(|id| Some((self.outlet(id, is_direct)?, id))).collect();
        let ids: Vec<_> = references.iter().flatten().filter_map(|id| id.node.text()).collect();
        let mut choices = Choices { bindings: &ids, routed: None, mode: dispatch_mode };
        let steps = self.steps(&keys.or_null("processors"), delivery_mode, |step, reference| {
            for lacking in step.bare.bindings().into_iter().filter(|binding| !choices.bindings.contains(binding)) {
                let (id, lacks) = (quoted(step.id), choices.lacks(lacking));
                reference.fault(format!("{id} routes to a binding that the route lacks: {lacks}"));
            }
        });
        let of_route = steps.as_deref().unwrap_or_default();
        let of_binding = |(outlet, _): &(Outlet<'_>, _)| {
            Some((
                outlet.binding.id.clone(),
                self.steps_of_binding(outlet.processors.as_ref()?, delivery_mode, of_route)?,
            ))
        };
        let of_bindings = Vec::from_iter(outlets.iter().filter_map(of_binding));
        let routed: Option<Vec<_>> =
            steps.as_ref().map(|steps| steps.iter().flat_map(|step| step.bare.bindings()).collect());
        choices.routed = routed.as_deref();
        let resolver = references.as_ref().and_then(|_| choices.resolver(&keys.or_null("resolver")));

        let ordering_key = keys.optional("ordering_key");
        if ordering_key.is_some() && source.is_some_and(|source| !source.intake.is_ordered) {
            keys.or_null("ordering_key").warn("order is best effort, since the source is not a FIFO queue");
        }
        let partitions = keys.get("partitions").and_then(|count| count.within(1..=MAX_PARTITIONS));
        let (paused, trust_bridge_headers) = (keys.optional("paused"), keys.optional("trust_bridge_headers"));
        let policy_keys = keys.or_null("policy").table(keys::of::<keys::Policy>())?;
        let policy = policy::read(&policy_keys, delivery_mode);
        let mut settings = written_settings(keys, &policy_keys, source);
        settings.has_ordered_destination = outlets.iter().any(|(outlet, _)| outlet.is_ordered);
        let swap_over = in_either("swap_over", keys, &policy_keys).and_then(Cursor::size);
        let memory_limit = in_either("memory_limit", keys, &policy_keys).and_then(Cursor::positive_size);
        if is_direct {
            warn_of_idle_keys(keys, &policy_keys, settings.acknowledgement);
        }

        let (source, mut bindings, mut feeds) = (source?, Vec::new(), Vec::new());
        for (Outlet { mut binding, queues, .. }, at) in outlets {
            binding.swap_over = binding.swap_over.or(swap_over);
            binding.memory_limit = binding.memory_limit.or(memory_limit);
            bindings.push(binding);
            feeds.extend(queues.into_iter().map(|queue| (queue, at.clone())));
        }
        if let Some(limit) = steps.iter().flatten().find(|step| step.kind == "rate_limit").filter(|_| !is_direct) {
            self.point_to_sender_limit(limit.id, &bindings, &keys.or_null("processors"));
        }
        let mut all_steps = of_route.iter().chain(of_bindings.iter().flat_map(|(_, steps)| steps));
        settings.remembers_outcomes = all_steps.clone().any(|step| step.bare.remembers_outcomes());
        settings.is_rate_limited =
            all_steps.any(|step| step.kind == "rate_limit") || (is_direct && self.has_limited_sender(&bindings));
        let wrapped =
            |steps: &[&Part<'a, dyn Processor>]| Vec::from_iter(steps.iter().map(|step| step.wrapped.clone()));
        let binding_processors = of_bindings.iter().map(|(id, steps)| (id.clone(), wrapped(steps))).collect();
        let route = Route {
            id: entry.id.into(),
            receiver: source.receiver.clone(),
            delivery_mode: delivery_mode.unwrap_or_default(),
            dispatch_mode: dispatch_mode.unwrap_or_default(),
            processors: source.payload_fetcher.iter().cloned().chain(wrapped(of_route)).collect(),
            bindings,
            resolver: resolver.unwrap_or_default(),
            ordering_key,
            partitions: partitions.unwrap_or(DEFAULT_PARTITIONS),
            paused: paused.unwrap_or_default(),
            trust_bridge_headers: trust_bridge_headers.unwrap_or_default(),
            policy,
        };
        let (filters, webhook) = (source.filters.clone(), source.intake.webhook.clone());
        Some(Wired { route, settings, binding_processors, feeds, filters, webhook })
    }

    /// A binding comes before a sender of the same id.
    fn outlet(&self, reference: &Cursor<'_>, is_direct: bool) -> Option<Outlet<'a>> {
        let id = reference.text()?;
        if !self.bindings.defines(id) && self.senders.may_define(id) {
            return Outlet::plain(reference, &self.senders, self.stack);
        }
        let outlet =
            self.bindings.find_among(reference, "binding or sender", self.bindings.ids().chain(self.senders.ids()))?;
        if is_direct && outlet.needs_outbox() {
            reference.fault(format!("the `durable` of {} needs `delivery_mode: shared_outbox`", quoted(id)));
        }
        Some(outlet.clone())
    }
}

fn modes(keys: &Table<'_>) -> (Option<DeliveryMode>, Option<DispatchMode>) {
    let delivery = keys.read_or("delivery_mode", DeliveryMode::default());
    let dispatch = keys.read_or("dispatch_mode", DispatchMode::default());
    if (delivery, dispatch) == (Some(DeliveryMode::DirectHold), Some(DispatchMode::FanOut)) {
        keys.or_null("dispatch_mode").fault(
            "`fan_out` needs `delivery_mode: shared_outbox`: `direct_hold` cannot remember which bindings accepted",
        );
    }
    (delivery, dispatch)
}

/// A key that may be on the route or in its policy.
fn in_either<'t, 'a>(key: &str, route: &'t Table<'a>, policy: &'t Table<'a>) -> Option<&'t Cursor<'a>> {
    match (route.get(key), policy.get(key)) {
        (Some(_), Some(second)) => second.refuse("is also set on the route; keep one"),
        (first, second) => first.or(second),
    }
}

/// Those of a route's settings that do not depend on its bindings or processors.
fn written_settings(keys: &Table<'_>, policy_keys: &Table<'_>, source: Option<&Source>) -> RouteSettings {
    let mut settings = RouteSettings::default();
    settings.on_unreadable = policy_keys.optional("on_unreadable").unwrap_or_default();
    settings.owner = keys.at.owner().map(Into::into);
    settings.payload_buckets = source.map(|source| source.payload_buckets.clone()).unwrap_or_default();
    settings.archive = keys.get("archive").and_then(|at| archive::read(at, source));
    settings.acknowledgement = source.map(|source| source.intake.acknowledgement).unwrap_or_default();
    settings
}

/// Warns of outbox keys on a `direct_hold` route. A stream's or a session's route parks messages in the outbox, so
/// some of those keys do have an effect there.
fn warn_of_idle_keys<'a>(keys: &Table<'a>, policy_keys: &Table<'a>, acknowledgement: Acknowledgement) {
    let idle_keys = if acknowledgement == Acknowledgement::Checkpoint { DURABLE_KEYS } else { OUTBOX_KEYS };
    for idle in keys.present(idle_keys).chain(policy_keys.present(idle_keys)) {
        idle.warn("has no effect without `delivery_mode: shared_outbox`");
    }
}
