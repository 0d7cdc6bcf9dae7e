//! A message that goes on in several *branches*, each of which ends in its own way. The branches are the parts of a
//! split, or the bindings of a fan-out in which some binding has processors.
//!
//! 1. If the message has been here before, read its `progress`, and skip the branches that have settled.
//! 2. Run each other branch as a journey of its own. Parts that have an ordering key go one after another, and stop at
//!    the first that is held.
//! 3. Have the `Settler` deal with each branch as it would with a message. So a part has its own attempts and its own
//!    dead letter.
//! 4. Store the progress, if another try could otherwise repeat something that matters.
//! 5. The message is held if any branch is, and is otherwise done with.
//!
//! All of this happens inside the chain, so that a processor before the split, such as `dedupe`, sees how it ended.
//!
//! A part is stored as it was split off, and not as a place in the whole message. So a thousand parts do not store the
//! message a thousand times, and a redrive sends the very part that failed, however the route has changed since.

use std::time::Duration;

use async_trait::async_trait;
use pontoon_core::expr::TooCostly;
use pontoon_core::part::{MAX_PARTS, Part, Place, Split};
use pontoon_core::route::Binding;
use pontoon_core::{Envelope, Fault, Message, Outcome};

use super::chain::Start;
use super::dispatch::Dispatcher;
use super::progress::Progress;
use super::{Ended, Journey};
use crate::budget::{TimeBudget, out_of_time};
use crate::lanes;
use crate::settlement::Settlement;

/// As many as share one request to SQS.
const PARTS_AT_ONCE: usize = 10;

/// One branch, as its [`Settler`] sees it.
#[derive(Clone, Copy)]
pub(crate) struct Branch<'a> {
    /// A part, or the whole message if the branch is a binding.
    pub message: &'a Message,
    pub ordering_key: Option<&'a str>,
    /// Whether its dead letter is for the binding of its fault alone.
    pub pinned: bool,
    /// Whether later parts wait behind it.
    pub has_followers: bool,
    pub budget: &'a TimeBudget,
}

/// Decides what becomes of a branch, and writes that down. Ingress and redrive each do it their own way.
#[async_trait]
pub(crate) trait Settler: Sync {
    async fn settle(&self, branch: Branch<'_>, ended: Result<Outcome, Fault>) -> Settlement;

    /// For a part that is not tried, because an earlier one of its key is held for `wait`.
    async fn hold_behind(&self, branch: Branch<'_>, wait: Duration) -> Settlement;
}

impl<'a> Dispatcher<'a> {
    pub(super) async fn branch_by_part(&self, split: Split<'_>) -> Result<Outcome, Fault> {
        let Split { parts, later_processors, binding, .. } = split;
        let (origin, count) = (self.origin(later_processors, binding), parts.len());
        let share = origin.places.iter().fold(MAX_PARTS, |share, place| share / place.of.max(1));
        if count > share {
            return Err(TooCostly::Parts(share).into());
        }
        let budget = self.budget_for_branches();
        let kind = [origin.processor.as_str(), &count.to_string()];
        let progress = Progress::read(self, kind, &budget).await?;

        let parts = parts.enumerate();
        let settle = |(place, envelope): (usize, Envelope), behind: Option<Duration>| {
            let (origin, budget, progress) = (&origin, &budget, &progress);
            async move {
                if let Some(earlier) = progress.settlement(place) {
                    return (place, earlier);
                }
                let (message, envelope) = self.part(origin, Place::new(place + 1, count), envelope);
                let (ordering_key, pinned) = (origin.ordering_key.as_deref(), self.journey.only_binding.is_some());
                let has_followers = ordering_key.is_some() && place + 1 < count;
                let branch = Branch { message: &message, ordering_key, pinned, has_followers, budget };
                let journey = Journey { message: &message, budget, ..self.journey };
                (
                    place,
                    match behind {
                        Some(wait) => self.journey.settler.hold_behind(branch, wait).await,
                        None => self.run_branch(branch, journey.run_from_start(envelope, self.earlier_keys)).await,
                    },
                )
            }
        };
        let settled = if origin.ordering_key.is_some() {
            let (mut settled, mut behind) = (Vec::with_capacity(count), None);
            for part in parts {
                let (place, settlement) = settle(part, behind).await;
                behind = behind.or(settlement.fate.is_held().then_some(settlement.wait));
                settled.push((place, settlement));
            }
            settled
        } else {
            lanes::run(parts, PARTS_AT_ONCE.min(self.journey.route.policy.max_in_flight), |part| settle(part, None))
                .await
        };
        self.sum_up(progress, settled, &budget, true).await
    }

    pub(super) async fn branch_by_binding(
        &self,
        bindings: &[&'a Binding],
        envelope: Envelope,
    ) -> Result<Outcome, Fault> {
        let budget = self.budget_for_branches();
        let ids = Vec::from_iter(bindings.iter().map(|binding| binding.id.as_str())).join(" ");
        let progress = Progress::read(self, ["@bindings", &ids], &budget).await?;
        let settle = |place: usize| {
            let (binding, envelope, budget, progress) = (bindings[place], &envelope, &budget, &progress);
            async move {
                if let Some(earlier) = progress.settlement(place) {
                    return (place, earlier);
                }
                let mut envelope = envelope.clone();
                envelope.start_reading(envelope.reading().fork());
                let (message, ordering_key) = (self.journey.message, self.ordering_key.as_deref());
                let branch = Branch { message, ordering_key, pinned: true, has_followers: false, budget };
                let journey = Journey { budget, only_binding: Some(&binding.id), ..self.journey };
                let start = Start { binding: Some(binding), ..Start::default() };
                (place, self.run_branch(branch, journey.run_from(start, envelope, self.earlier_keys)).await)
            }
        };
        let settled = lanes::run(0..bindings.len(), PARTS_AT_ONCE, settle).await;
        self.sum_up(progress, settled, &budget, false).await
    }

    /// The branches stop early enough to be settled, and to have their progress stored, before the chain is cut off.
    fn budget_for_branches(&self) -> TimeBudget {
        self.journey.budget.until(self.journey.bridge.clock.now(), self.cut_off)
    }

    /// What the parts of one split have in common.
    fn origin(&self, later_processors: usize, routed_to: Option<String>) -> Part {
        let Journey { active, route, message, .. } = self.journey;
        let processors = self.journey.processors(self.binding);
        let (splitter, earlier) =
            processors[..processors.len() - later_processors].split_last().expect("a processor split it");
        let mut origin = message.envelope.part.as_deref().cloned().unwrap_or_default();
        if origin.places.is_empty() {
            origin.message_id.clone_from(&message.envelope.id);
        }
        origin.processor = splitter.name().into();
        origin.namesakes = earlier.iter().filter(|it| it.name() == splitter.name()).count();
        (origin.made_in, origin.routed_to) = (self.binding.map(|binding| binding.id.clone()), routed_to);
        // A FIFO destination would keep whatever order the parts happened to race into.
        let must_order = active.compiled.settings.get(&route.id).is_some_and(|it| it.has_ordered_destination);
        origin.ordering_key = self.ordering_key.clone().or_else(|| must_order.then(|| origin.message_id.clone()));
        origin
    }

    /// A part as it is stored, and as its first processor gets it.
    fn part(&self, origin: &Part, place: Place, mut envelope: Envelope) -> (Message, Envelope) {
        let Journey { bridge, active, route, message: whole, .. } = self.journey;
        let mut part = origin.clone();
        part.places.push(place);
        self.restore(&mut envelope);
        // These make its stored names, which must be the same on every try.
        envelope.id = format!("{}{place}", whole.envelope.id);
        (envelope.sent_at, envelope.sequence) = (whole.envelope.sent_at, whole.envelope.sequence);
        (envelope.part, envelope.ordering_key) = (Some(part.into()), None);
        bridge.start_reading(active, &route.id, &mut envelope);
        let message = Message { source: whole.source.clone(), envelope: envelope.clone() };
        envelope.ordering_key.clone_from(&origin.ordering_key);
        (message, envelope)
    }

    async fn run_branch(&self, branch: Branch<'_>, journey: impl Future<Output = Ended>) -> Settlement {
        let is_late = self.journey.bridge.clock.now() >= branch.budget.send_by;
        match if is_late { Ended::Whole(Err(out_of_time())) } else { journey.await } {
            Ended::Branched(sum) => *sum,
            Ended::Whole(ended) => {
                // A redrive to one binding must not come back as a dead letter for all of them.
                let pin = |fault| self.journey.only_binding.into_iter().fold(fault, Fault::at_binding);
                self.journey.settler.settle(branch, ended.map_err(pin)).await
            }
        }
    }

    async fn sum_up(
        &self,
        progress: Progress,
        mut settled: Vec<(usize, Settlement)>,
        budget: &TimeBudget,
        are_parts: bool,
    ) -> Result<Outcome, Fault> {
        settled.sort_unstable_by_key(|(place, _)| *place);
        let branches = Vec::from_iter(settled.into_iter().map(|(_, settlement)| settlement));
        let (mut sum, decisive) = Settlement::of_branches(&branches);
        for branch in &branches {
            sum.parts
                .extend(branch.parts.iter().chain(Some(&branch.fate).filter(|_| are_parts && branch.parts.is_empty())));
        }
        if let Some(fault) = sum.fault.as_mut().filter(|_| are_parts) {
            fault.detail = format!("part {} of {}: {}", decisive + 1, branches.len(), fault.detail).into();
        }
        progress.write(self, &branches, &sum, budget).await;
        let result = sum.to_result(&branches);
        *self.sum_of_branches.lock() = Some(sum.into());
        result
    }
}
