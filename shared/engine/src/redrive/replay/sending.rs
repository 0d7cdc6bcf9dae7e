//! Sending a replay's page, one key's messages in order.

use pontoon_core::route::Route;
use pontoon_core::{Class, Fault, Message, Reason};

use super::Replay;
use super::job::{Job, Ticket};
use super::page::Page;
use super::settler::AtReplay;
use crate::budget::{TimeBudget, out_of_time};
use crate::config::Active;
use crate::convoy::blocked;
use crate::lanes;
use crate::pipeline::{Branch, Ended, Settler, pinned_to};
use crate::redrive::branches::AtRedrive;
use crate::redrive::limits::run_within_limits;
use crate::report::{Fate, Report};
use crate::settlement::Settlement;

/// A replay runs as a first redrive. So its `message_ttl` starts afresh.
const REDRIVES: u32 = 1;

impl Replay<'_> {
    /// Counts in `job` each message that settles, and puts the others among its waiting ones.
    pub(super) async fn send_page(
        &self,
        active: &Active,
        route: &Route,
        budget: &TimeBudget,
        page: Page,
        job: &mut Job,
        report: &mut Report,
    ) {
        let settler =
            &AtReplay(AtRedrive { bridge: self.serving.bridge, active, route, entry: None, redrives: REDRIVES });
        let lanes = lanes::split(page, |(ticket, _)| ticket.key.clone());
        let sent = lanes::run(lanes, route.policy.max_in_flight, |lane| self.send_lane(settler, budget, lane)).await;
        for (ticket, Settlement { fate, fault, .. }) in sent.into_iter().flatten() {
            report.route(&route.id).add(fate);
            match fate {
                Fate::Retried | Fate::Deferred => job.waiting.push(ticket),
                Fate::Delivered | Fate::Stored => job.counts.replayed += 1,
                Fate::DeadLettered => job.counts.failed += 1,
                _ => job.counts.filtered += 1,
            }
            let is_news = |it: &Fault| {
                it.class != Class::Filtered && ![Reason::KEY_BLOCKED, Reason::DEADLINE].contains(&it.reason)
            };
            job.error = fault.filter(is_news).map(|fault| fault.to_string()).or(job.error.take());
        }
        job.waiting.sort_by(|one, other| one.position.cmp(&other.position));
        job.worked_at = self.now();
    }

    async fn send_lane(&self, settler: &AtReplay<'_>, budget: &TimeBudget, lane: Page) -> Vec<(Ticket, Settlement)> {
        let (clock, mut sent) = (&self.serving.bridge.clock, Vec::<(Ticket, Settlement)>::new());
        let deferred = |fault| Settlement::new(Fate::Deferred, Some(fault));
        for (ticket, message) in lane {
            let settlement = if sent.last().is_some_and(|(_, before)| before.fate.is_held()) {
                deferred(blocked())
            } else {
                let sending = Box::pin(self.send(settler, budget, &message));
                clock.until(budget.record_by, sending).await.unwrap_or_else(|| deferred(out_of_time()))
            };
            sent.push((Ticket { not_before: self.now() + settlement.wait, ..ticket }, settlement));
        }
        sent
    }

    async fn send(&self, settler: &AtReplay<'_>, budget: &TimeBudget, message: &Message) -> Settlement {
        let AtRedrive { bridge, active, route, .. } = settler.0;
        self.pace.wait(&*bridge.clock).await;
        let only_binding = self.serving.request.to_binding.as_deref();
        let journey = settler.0.journey(message, only_binding, settler, budget);
        let ended = match run_within_limits(journey).await {
            Ended::Whole(ended) => ended,
            Ended::Branched(sum) => return *sum,
        };
        // Only a dead letter needs the key.
        let opened = ended.is_err().then(|| bridge.open(active, route, message).ok()).flatten();
        let ordering_key = opened.as_ref().and_then(|opened| opened.ordering_key()).map(String::as_str);
        let whole = Branch { message, ordering_key, pinned: only_binding.is_some(), has_followers: false, budget };
        settler.settle(whole, ended.map_err(|fault| pinned_to(only_binding, fault))).await
    }
}
