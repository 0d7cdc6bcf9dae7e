//! The `processors` lists of routes and bindings.

use pontoon_core::Processor;
use pontoon_core::route::{Binding, DeliveryMode};

use super::catalog::references;
use super::parts::Part;
use super::routes::Definitions;
use crate::limits::MAX_PROCESSORS;
use crate::read::{Cursor, every};
use crate::report::quoted;

impl<'a> Definitions<'a> {
    pub(super) fn steps(
        &self,
        list: &Cursor<'_>,
        mode: Option<DeliveryMode>,
        check: impl Fn(&Part<'a, dyn Processor>, &Cursor<'_>),
    ) -> Option<Vec<&Part<'a, dyn Processor>>> {
        every(references(list, MAX_PROCESSORS, "processors")?.iter().map(|reference| {
            let step = self.processors.find(reference)?;
            let id = quoted(step.id);
            if mode == Some(DeliveryMode::SharedOutbox) && step.bare.needs_direct_send() {
                reference.fault(format!(
                    "{id} needs `delivery_mode: direct_hold`: on `shared_outbox` the chain ends at the outbox write"
                ));
            }
            check(step, reference);
            Some(step)
        }))
    }

    pub(super) fn steps_of_binding(
        &self,
        list: &Cursor<'_>,
        mode: Option<DeliveryMode>,
        of_route: &[&Part<'a, dyn Processor>],
    ) -> Option<Vec<&Part<'a, dyn Processor>>> {
        self.steps(list, mode, |step, reference| {
            let id = quoted(step.id);
            if !step.bare.bindings().is_empty() {
                reference.fault(format!("{id} chooses a binding, so it belongs in the route's `processors`"));
            } else if of_route.iter().any(|other| other.id == step.id) {
                reference.fault(format!("{id} is in the route's `processors` too, and would run twice"));
            }
        })
    }

    pub(super) fn has_limited_sender(&self, bindings: &[Binding]) -> bool {
        let mut subscribers = bindings.iter().flat_map(|binding| &binding.subscribers);
        subscribers.any(|it| self.sender_limits.get(&it.sender_id).is_some_and(|limits| limits.rate_limit.is_some()))
    }

    /// On `shared_outbox` the chain ends at the outbox, so a processor's limit does not protect a destination.
    pub(super) fn point_to_sender_limit(&self, processor: &str, bindings: &[Binding], at: &Cursor<'_>) {
        let first = bindings.iter().flat_map(|binding| &binding.subscribers).next().map(|it| &it.sender_id);
        if let Some(first) = first.filter(|_| !self.has_limited_sender(bindings)) {
            at.warn(format!(
                "{} limits what enters the outbox, and a backlog leaves it at full speed; \
                 to limit what the destination sees, give the sender {} its own `rate_limit`",
                quoted(processor),
                quoted(first)
            ));
        }
    }
}
