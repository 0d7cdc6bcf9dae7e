//! A message that goes on in several *branches*, each of which ends in its own way. The branches are the parts of a
//! split, or the bindings of a fan-out in which some binding has processors.
//!
//! 1. If the message has been here before, read its `progress`, and skip the branches that have settled.
//! 2. Run each other branch as a journey of its own. Parts that have an ordering key go as a `convoy`, and stop at
//!    the first that is held. Any parts stop at a full limit, and when time runs out.
//! 3. Have the `Settler` deal with each branch as it would with a message. So a part has its own attempts and its own
//!    dead letter.
//! 4. Store the progress, if another try could otherwise repeat something that matters.
//! 5. The message is held if any branch is, and is otherwise done with.
//!
//! All of this happens inside the chain, so that a processor before the split, such as `dedupe`, sees how it ended.
//!
//! A part is stored as it was split off, and not as a place in the whole message. So a thousand parts do not store the
//! message a thousand times, and a redrive sends the very part that failed, however the route has changed since.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::part::{MAX_PARTS, Part, Place, Split};
use pontoon_core::route::{Binding, DeliveryMode, Route};
use pontoon_core::{Envelope, Fault, Message, Outcome, Reason};

use super::chain::Start;
use super::dispatch::Dispatcher;
use super::progress::Progress;
use super::sum::Sum;
use super::{Ended, Journey, pinned_to};
use crate::budget::{TimeBudget, out_of_time};
use crate::convoy::{Convoy, MAX_UNDER_WAY, Seat};
use crate::lanes;
use crate::settlement::Settlement;

/// As many as share one request to SQS.
const BRANCHES_AT_ONCE: usize = 10;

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

    /// Notes what else the history needs, if a processor is about to remember `outcome`.
    fn foresee(&self, _outcome: Outcome) {}
}

/// How many parts that have no order go side by side.
fn parts_at_once(route: &Route) -> usize {
    let mut subscribers = route.bindings.iter().flat_map(|binding| &binding.subscribers);
    let fills_objects =
        route.delivery_mode == DeliveryMode::DirectHold && subscribers.any(|it| it.sender.batches_in_order());
    if fills_objects { MAX_UNDER_WAY } else { BRANCHES_AT_ONCE }.min(route.policy.max_in_flight)
}

impl<'a> Dispatcher<'a> {
    pub(super) async fn branch_by_part(&self, split: Split<'_>) -> Result<Outcome, Fault> {
        self.journey.seat.turn_within(&*self.journey.bridge.clock, self.cut_off).await?;
        let Split { parts, later_processors, binding, doubt, .. } = split;
        let Journey { bridge, active, route, only_binding, .. } = self.journey;
        let (mut origin, count) = (self.origin(later_processors, binding), parts.len());
        origin.doubt = doubt;
        let share = origin.places.iter().fold(MAX_PARTS, |share, place| share / place.of.max(1));
        if count > share {
            let detail = format!(
                "its {count} parts are more than {share}, its share of the {MAX_PARTS} that a message may become"
            );
            return Err(Fault::poison(Reason::TOO_COSTLY, detail));
        }
        let (origin, budget) = (&origin, &self.budget_for_branches());
        let progress = Progress::read(self, [&origin.processor, &count.to_string()], budget).await?;
        let (sum, is_stopped) = (&Mutex::new(progress.so_far(count)), &AtomicBool::new(false));

        let run = |(place, envelope): (usize, Envelope), seat| async move {
            if is_stopped.load(Relaxed) {
                return;
            }
            let (message, ordering_key) =
                (&self.part(origin, Place::new(place + 1, count), envelope), origin.ordering_key.as_deref());
            let has_followers = ordering_key.is_some() && place + 1 < count;
            let branch = Branch { message, ordering_key, pinned: only_binding.is_some(), has_followers, budget };
            let journey = async {
                match bridge.envelope_of(active, route, message) {
                    Ok(envelope) => {
                        let journey = Journey { message, budget, seat, ..self.journey };
                        journey.run_from_start(envelope, self.earlier_keys).await
                    }
                    Err(fault) => Ended::Whole(Err(fault)),
                }
            };
            let Some(settlement) = self.run_branch(branch, seat, journey).await else { return };
            let is_limited = settlement.fault.as_ref().is_some_and(|fault| fault.reason == Reason::RATE_LIMITED);
            let is_late = bridge.clock.now() >= budget.send_by;
            is_stopped.fetch_or(settlement.fate.is_held() && (has_followers || is_limited || is_late), Relaxed);
            sum.lock().add(place, settlement);
        };
        // A part that meets a full rate limit takes a slot in its queue. The message can come back only once, so any
        // other slot that its parts took would go unused.
        let is_paced = active.is_rate_limited(&route.id);
        // A part that an earlier try has settled must not start, or it would cut a convoy short.
        let parts = parts.enumerate().filter(|(place, _)| sum.lock().fates[*place].is_held());
        let (parts, convoy) = (parts.take_while(|_| !is_stopped.load(Relaxed)), Convoy::default());
        match (origin.ordering_key.is_some(), is_paced) {
            (true, false) => convoy.run(parts, run).await,
            (_, true) => lanes::run(parts, 1, |part| run(part, Seat::default())).await,
            (false, false) => lanes::run(parts, parts_at_once(route), |part| run(part, Seat::default())).await,
        };
        self.conclude(progress, sum, budget, true).await
    }

    pub(super) async fn branch_by_binding(
        &self,
        bindings: &[&'a Binding],
        envelope: Envelope,
    ) -> Result<Outcome, Fault> {
        let (budget, envelope) = (&self.budget_for_branches(), &envelope);
        // Only an outbox route has several bindings, and no message of such a route starts before its turn.
        let seat = Seat::default();
        let ids = Vec::from_iter(bindings.iter().map(|binding| binding.id.as_str())).join(" ");
        let progress = Progress::read(self, ["@bindings", &ids], budget).await?;
        let sum = &Mutex::new(progress.so_far(bindings.len()));

        let run = |place: usize| async move {
            if !sum.lock().fates[place].is_held() {
                return;
            }
            let (binding, mut envelope) = (bindings[place], envelope.clone());
            envelope.start_reading(envelope.reading().fork());
            let (message, ordering_key) = (self.journey.message, self.ordering_key.as_deref());
            let branch = Branch { message, ordering_key, pinned: true, has_followers: false, budget };
            let journey = Journey { budget, only_binding: Some(&binding.id), seat, ..self.journey };
            let start = Start { binding: Some(binding), ..Start::default() };
            let settlement = self.run_branch(branch, seat, journey.run_from(start, envelope, self.earlier_keys)).await;
            settlement.into_iter().for_each(|settlement| sum.lock().add(place, settlement));
        };
        lanes::run(0..bindings.len(), BRANCHES_AT_ONCE, run).await;
        self.conclude(progress, sum, budget, false).await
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
        let must_order = active.settings(&route.id).is_some_and(|it| it.has_ordered_destination);
        origin.ordering_key = self.ordering_key.clone().or_else(|| must_order.then(|| origin.message_id.clone()));
        origin
    }

    /// A part as it is stored.
    fn part(&self, origin: &Part, place: Place, mut envelope: Envelope) -> Message {
        let (whole, mut part) = (self.journey.message, origin.clone());
        part.places.push(place);
        self.restore(&mut envelope);
        // These make its stored names, which must be the same on every try.
        envelope.id = part.message_id.clone() + &part.suffix();
        (envelope.sent_at, envelope.sequence) = (whole.envelope.sent_at, whole.envelope.sequence);
        envelope.offset.clone_from(&whole.envelope.offset);
        (envelope.part, envelope.ordering_key) = (Some(part.into()), None);
        envelope.replay.clone_from(&whole.envelope.replay);
        Message { source: whole.source.clone(), envelope }
    }

    /// Nothing if an earlier part of its key is held. It then counts as untried.
    async fn run_branch(
        &self,
        branch: Branch<'_>,
        seat: Seat<'_>,
        journey: impl Future<Output = Ended>,
    ) -> Option<Settlement> {
        let (Journey { bridge, active, route, .. }, send_by) = (self.journey, branch.budget.send_by);
        let ended = match bridge.make_room_for_history(active, &route.id, send_by).await {
            _ if bridge.clock.now() >= send_by => Ended::Whole(Err(out_of_time())),
            Err(fault) => Ended::Whole(Err(fault)),
            Ok(()) => journey.await,
        };
        let settlement = match ended.in_turn(seat).await? {
            Ended::Branched(sum) => *sum,
            Ended::Whole(ended) => {
                let pin = |fault| pinned_to(self.journey.only_binding, fault);
                self.journey.settler.settle(branch, ended.map_err(pin)).await
            }
        };
        if settlement.fate.is_held() {
            seat.hold();
        }
        Some(settlement)
    }

    async fn conclude(
        &self,
        progress: Progress,
        sum: &Mutex<Sum>,
        budget: &TimeBudget,
        are_parts: bool,
    ) -> Result<Outcome, Fault> {
        let sum = std::mem::take(&mut *sum.lock());
        let settlement = sum.settlement(are_parts);
        if progress.must_be_written(&settlement) {
            // The next try skips the branches that have settled, so it would not note their outcomes.
            let Journey { bridge, active, route, .. } = self.journey;
            bridge.write_history(active, &route.id, budget.answer_by).await?;
            progress.write(self, &sum.fates, &settlement, budget).await;
        }
        let result = sum.result(&settlement);
        *self.sum_of_branches.lock() = Some(settlement.into());
        result
    }
}
