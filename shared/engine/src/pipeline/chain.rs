//! Running a route's or a binding's processors, from the first or from after a split.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pontoon_core::part::Part;
use pontoon_core::route::Binding;
use pontoon_core::{Class, Context, Envelope, Fault, Outcome, Processor, Reason};

use super::dispatch::{Dispatcher, no_such_binding};
use super::former::EarlierKey;
use super::{Ended, Journey};
use crate::settlement::Settlement;

/// The time that a route's processors and stores may take on top of `send_timeout`.
const PROCESSING_ALLOWANCE: Duration = Duration::from_secs(15);

/// Where a message enters its processors.
#[derive(Clone, Copy, Default)]
pub(super) struct Start<'a> {
    /// The binding whose processors these are, or `None` for the route's.
    pub binding: Option<&'a Binding>,
    /// How many of them it has been through.
    pub skipped: usize,
    /// The binding that one of those chose.
    pub routed_to: Option<&'a str>,
}

impl<'a> Journey<'a> {
    pub(super) fn processors(&self, binding: Option<&Binding>) -> &'a [Arc<dyn Processor>] {
        match binding {
            Some(binding) => self.active.compiled.processors_of(&self.route.id, &binding.id),
            None => &self.route.processors,
        }
    }

    /// A whole message starts at the route's first processor, and a part after the one that made it.
    pub(super) async fn run_from_start(&self, envelope: Envelope, earlier_keys: &[EarlierKey]) -> Ended {
        match self.message.envelope.part.as_deref().map(|part| self.start_of(part)).transpose() {
            Ok(start) => self.run_from(start.unwrap_or_default(), envelope, earlier_keys).await,
            Err(fault) => Ended::Whole(Err(fault)),
        }
    }

    /// The processor is found by its name, since the route may have been edited while the part was a dead letter.
    fn start_of(&self, part: &'a Part) -> Result<Start<'a>, Fault> {
        let binding = part.made_in.as_deref().map(|own| self.only_binding.unwrap_or(own));
        let binding = binding.map(|id| self.route.binding(id).ok_or_else(|| no_such_binding(id))).transpose()?;
        let mut named = self.processors(binding).iter().enumerate().filter(|(_, it)| it.name() == part.processor);
        // If an operator has sent it to another binding, it has been through none of that one's processors.
        let is_elsewhere = binding.map(|it| &it.id) != part.made_in.as_ref();
        let cannot =
            |why| Fault::deferred(Reason::MISCONFIGURED, format!("it goes on after `{}`, {why}", part.processor));
        let skipped = match (named.nth(part.namesakes), is_elsewhere) {
            (None, true) => 0,
            (None, false) => return Err(cannot("which is no longer listed in `processors`")),
            (Some((1.., _)), true) => {
                return Err(cannot("and would miss the processors that this binding has before that"));
            }
            (Some((place, _)), _) => place + 1,
        };
        Ok(Start { binding, skipped, routed_to: part.routed_to.as_deref() })
    }

    pub(super) async fn run_from(&self, start: Start<'a>, envelope: Envelope, earlier_keys: &[EarlierKey]) -> Ended {
        let Self { bridge, route, message, budget, .. } = *self;
        let mut context = Context::new(&route.id, budget.deadline, &bridge.state, &*bridge.clock);
        (context.redrives, context.was_held, context.may_park) = (self.redrives, self.was_held, self.may_park);
        (context.memory, context.requests) = (Some(&bridge.memory.payloads), Some(&bridge.memory.requests));
        context.part = message.envelope.part.as_deref();
        let (now, allowed) = (bridge.clock.now(), route.policy.send_timeout.saturating_add(PROCESSING_ALLOWANCE));
        let given = allowed.min(budget.process_by.since(now));
        context.cut_off = now + given;

        let sum_of_branches = Mutex::new(None);
        let dispatcher = Dispatcher::new(*self, &envelope, context, earlier_keys, &sum_of_branches);
        let ended = bridge.clock.until(context.cut_off, dispatcher.run(start, envelope)).await;
        let ended = ended.unwrap_or_else(|| Err(budget.overrun("a processor", given, allowed)));
        match sum_of_branches.into_inner() {
            Some(sum) if !has_failed_since(&sum, &ended) => Ended::Branched(sum),
            _ => Ended::Whole(ended),
        }
    }
}

/// Whether every branch has settled, and then a processor from before the split has asked for another try.
fn has_failed_since(sum: &Settlement, ended: &Result<Outcome, Fault>) -> bool {
    let is_own = |fault: &Fault| sum.fault.as_ref().is_none_or(|of_branch| of_branch.reason != fault.reason);
    !sum.fate.is_held()
        && ended.as_ref().is_err_and(|fault| matches!(fault.class, Class::Retryable | Class::Deferred) && is_own(fault))
}
