//! Sends dead letters through their route again. For each page:
//!
//! 1. Take the route's redrive lease, which keeps two redrives from sending the same entries. The lease lasts for this
//!    page only, so a redrive that is killed keeps others out only briefly.
//! 2. Read the page, under the lease.
//! 3. Run each entry through the `pipeline`: one key's entries in order, and different keys side by side.
//! 4. Move the cursor, and release the lease.
//!
//! | The message | Its entry |
//! |---|---|
//! | Goes through | Is removed, unless it has been written again since it was read |
//! | Fails again | Is written again, with the new fault and one more in `redrives` |
//! | Is deferred | Stays as it is |
//! | Is split | Is removed once every part has gone through or has an entry of its own |
//!
//! The removal is conditional because a message that went into the outbox may already have failed there, and the
//! drainer's new dead letter has the same id.

use futures::future::join;
use pontoon_core::port::dead_letters::{DeadLetter, Failure, Page};

use pontoon_core::port::store::Stored;
use pontoon_core::route::Policy;
use pontoon_core::{Fault, Message, Reason};
use tokio::sync::Semaphore;

use super::branches::{AtRedrive, fate_of};
use super::held::HeldKeys;
use super::limits::run_within_limits;
use super::pace::{MESSAGES_PER_LEASE, Pace};
use super::scan::Scan;
use super::{Error, PAGE_ALLOWANCE, PAGE_SIZE, Redriven, Request, Serving};
use crate::archive::Actor;
use crate::budget::{TimeBudget, out_of_time};
use crate::config::Active;
use crate::convoy::Seat;
use crate::endings::{Ending, Place};
use crate::lanes;
use crate::lease::Lease;
use crate::log::Line;
use crate::pipeline::{Ended, Journey, no_route, paused};
use crate::report::{Fate, Report};
use crate::settlement::Settlement;

/// How many messages that are stored apart from their entries are loaded at once. Each may be a megabyte. They cannot
/// come out of the memory budget, since each takes from that budget again on its way through the route.
const SWAPPED_AT_ONCE: usize = 8;
pub(super) struct Resend<'a> {
    serving: &'a Serving<'a>,
    owner: String,
    pace: Pace,
    swapped: Semaphore,
}

/// The config and the time budget of one page.
struct Leg<'a> {
    active: &'a Active,
    budget: TimeBudget,
}

/// How one entry's redrive ended.
struct Resent {
    fate: Fate,
    fault: Option<Fault>,
    is_removed: bool,
}

impl Resent {
    fn deferred(fault: Fault) -> Self {
        Self { fate: Fate::Deferred, fault: Some(fault), is_removed: false }
    }

    fn ran_out_of_time(&self) -> bool {
        self.fault.as_ref().is_some_and(|fault| fault.reason == Reason::DEADLINE)
    }
}

impl<'a> Resend<'a> {
    pub fn new(serving: &'a Serving<'a>) -> Self {
        let bridge = serving.bridge;
        Self {
            serving,
            owner: bridge.entropy.token(),
            pace: Pace::new(serving.request.rate),
            swapped: Semaphore::new(SWAPPED_AT_ONCE),
        }
    }

    pub async fn run(&self, scan: &mut Scan<'_>, report: &mut Report) -> Result<Redriven, Error> {
        let Serving { bridge, request, budget, .. } = *self.serving;
        let leases = bridge.leases(self.serving.active);
        let mut reply = Redriven::default();
        while let Some(room) = self.serving.room(scan, reply.matched, usize::MAX) {
            if request.dry_run {
                let page = scan.read(PAGE_SIZE, room).await?;
                reply.matched += page.entries.len() as u64;
                scan.pass(page.next);
                continue;
            }
            let next_start = self.pace.next_start();
            if next_start >= budget.send_by {
                break;
            }
            bridge.clock.sleep(next_start.since(bridge.clock.now())).await;

            let active = bridge
                .config
                .current(&bridge.budget(budget.deadline))
                .await
                .unwrap_or_else(|_| self.serving.active.clone());
            let route = scan.cursor.route.clone();
            let policy = active.policy(&route);
            let deadline = (bridge.clock.now() + policy.send_timeout + PAGE_ALLOWANCE).min(budget.record_by);
            let mut lease = Lease::<()>::read(&leases, &format!("@redrive/{route}")).await?;
            if lease.take(&self.owner, bridge.clock.now(), deadline).await?.is_none() {
                reply.busy = true;
                break;
            }
            let leg = Leg { active: &active, budget: bridge.budget(deadline) };
            let wanted = self.pace.page_size().min(room);
            let page = scan.read(wanted.max(MESSAGES_PER_LEASE), wanted).await;
            if let Ok(page) = &page {
                let results = self.page(&leg, page, &policy, &scan.cursor.held_keys).await;
                account(request, page, results, scan, &mut reply, report);
            }
            // If this fails the lease runs out by itself, and the work is done all the same.
            let _ = lease.release(&self.owner, None, ()).await;
            page?;
        }
        Ok(Redriven { cursor: scan.resume(), ..reply })
    }

    /// One result for each entry, in order.
    async fn page(&self, leg: &Leg<'_>, page: &Page, policy: &Policy, held_keys: &HeldKeys) -> Vec<Resent> {
        let lanes = lanes::split(page.entries.iter().enumerate(), |(_, entry)| entry.failure.key.as_ref());
        let results = lanes::run(lanes, policy.max_in_flight, |lane| self.key(leg, lane, held_keys)).await;
        let mut results: Vec<_> = results.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, resent)| resent).collect()
    }

    async fn key(&self, leg: &Leg<'_>, lane: Vec<(usize, &DeadLetter)>, held_keys: &HeldKeys) -> Vec<(usize, Resent)> {
        let behind = || Fault::deferred(Reason::KEY_BLOCKED, "an earlier entry of its key has not gone back");
        let (mut results, mut held_here, mut is_late) = (Vec::new(), HeldKeys::default(), false);
        for (index, entry) in lane {
            let (failure, binding) = (&entry.failure, self.serving.request.binding_for(&entry.failure));
            let resent = if is_late {
                Resent::deferred(out_of_time())
            } else if held_keys.holds_back(failure, binding) || held_here.holds_back(failure, binding) {
                Resent::deferred(behind())
            } else {
                let tried = self.serving.bridge.clock.until(leg.budget.record_by, self.entry(leg, entry)).await;
                tried.unwrap_or_else(|| Err(out_of_time())).unwrap_or_else(Resent::deferred)
            };
            is_late |= resent.ran_out_of_time();
            if resent.fate.is_held() {
                held_here.hold(failure, binding);
            }
            results.push((index, resent));
        }
        results
    }

    /// An `Err` leaves the entry as it was.
    async fn entry(&self, leg: &Leg<'_>, entry: &DeadLetter) -> Result<Resent, Fault> {
        let (Serving { bridge, request, .. }, failure) = (*self.serving, &entry.failure);
        let (Leg { active, budget }, store) = (leg, &self.serving.active.config.stores.dead_letters);
        bridge.clock.sleep(self.pace.take(bridge.clock.now()).since(bridge.clock.now())).await;
        let _memory = match entry.message {
            Stored::Swapped { .. } => self.swapped.acquire().await.ok(),
            Stored::Inline(_) => None,
        };
        let changed = || Fault::deferred(Reason::IN_PROGRESS, "the entry changed while it was being read");
        let arrived = store.load(entry).await?.ok_or_else(changed)?;
        let mut message = Message::clone(&arrived);
        if let Some(body) = &request.body {
            message.envelope.body = body.clone().into();
        }

        let route = active.route(failure.id.route()).or_else(|| active.route_for(&message));
        let route = route.ok_or_else(|| no_route(&message))?;
        if active.is_paused(&route.id) {
            return Err(paused());
        }
        let only_binding = request.binding_for(failure);
        if let Some(id) = only_binding.filter(|id| route.binding(id).is_none()) {
            let detail = format!("the route `{}` has no binding `{id}`; name one with `to_binding`", route.id);
            return Err(Fault::deferred(Reason::BINDING_REMOVED, detail));
        }
        let redrives = failure.redrives.saturating_add(1);
        let settler = &AtRedrive { bridge, active, route, entry: Some(&failure.id), redrives };
        let journey = Journey {
            bridge,
            active,
            budget,
            route,
            message: &message,
            by: Actor::Redrive,
            redrives,
            was_held: false,
            may_park: false,
            only_binding,
            settler,
            seat: Seat::default(),
        };
        bridge.check_history(active, &route.id, budget.send_by).await?;
        let scribe = journey.scribe();
        scribe.zip(request.body.as_ref()).inspect(|(scribe, body)| scribe.edited(body));
        let write_history = async || {
            // The message goes in again, so that it can be found for as long as this outcome is kept.
            if let Some(scribe) = scribe.filter(|_| arrived.envelope.part.is_none()) {
                scribe.message(&arrived, bridge.archive_keys(active, route, &arrived), None);
            }
            bridge.write_history(active, &route.id, budget.record_by).await
        };
        let ended = match run_within_limits(journey).await {
            Ended::Whole(ended) => ended.map(|outcome| {
                scribe.inspect(|scribe| scribe.settled(&Settlement::new(outcome.into(), None)));
                (outcome.into(), None)
            }),
            Ended::Branched(sum) => match sum.fault {
                fault if sum.fate.is_held() => Err(fault.unwrap_or_else(out_of_time)),
                fault => Ok((sum.fate, fault.filter(|_| sum.fate == Fate::DeadLettered))),
            },
        };
        let (fate, fault) = match ended {
            Ok(ended) => ended,
            Err(fault) => match fate_of(&fault, &route.policy) {
                Fate::Filtered => {
                    scribe.inspect(|scribe| scribe.stopped(Fate::Filtered, &fault, 0));
                    (Fate::Filtered, None)
                }
                Fate::Deferred => return Err(fault),
                fate => {
                    store.put(&self.failed_again(failure, redrives, &fault), &arrived).await?;
                    scribe.inspect(|scribe| scribe.failed_again(&failure.id, &fault));
                    // The entry is still there to say what happened, so this may fail.
                    let _ = write_history().await;
                    return Ok(Resent { fate, fault: Some(fault), is_removed: false });
                }
            },
        };
        let place = if matches!(fate, Fate::Delivered | Fate::Stored | Fate::DeadLettered) {
            Place::Redriven
        } else {
            Place::Discarded
        };
        let mut ending = Ending::of_dead_letter(place, failure, bridge.clock.now());
        ending.error = (place == Place::Discarded).then(|| format!("{fate} when it was redriven"));
        write_history().await?;
        join(store.remove(entry), bridge.note_ending(&failure.message_id, ending)).await.0?;
        tracing::info!(route = route.id, message_id = failure.message_id, %fate, "redriven");
        Ok(Resent { fate, fault, is_removed: true })
    }

    fn failed_again(&self, failure: &Failure, redrives: u32, fault: &Fault) -> Failure {
        let bridge = self.serving.bridge;
        let line = Line::new(failure.id.route(), &failure.message_id, Fate::DeadLettered, fault);
        Line { attempts: Some(1), entry: Some(&failure.id.0), ..line }.write();
        Failure {
            token: bridge.entropy.token(),
            binding: if failure.pinned { failure.binding.clone() } else { fault.binding.as_deref().map(Into::into) },
            processor: fault.processor.as_deref().map(Into::into),
            class: fault.class,
            reason: fault.reason.clone(),
            error: fault.detail_with_reply(),
            attempts: 1,
            redrives,
            failed_at: bridge.clock.now(),
            ..failure.clone()
        }
    }
}

/// Counts a page's results, and moves the cursor up to the first entry that ran out of time.
fn account(
    request: &Request,
    page: &Page,
    results: Vec<Resent>,
    scan: &mut Scan<'_>,
    reply: &mut Redriven,
    report: &mut Report,
) {
    let mut cut_short = false;
    for (entry, resent) in page.entries.iter().zip(results) {
        cut_short |= resent.ran_out_of_time();
        // The cursor stops before this entry. If the entry is still in the DLQ, the next page meets it again and counts
        // it.
        if cut_short && !resent.is_removed {
            continue;
        }
        reply.matched += 1;
        *match resent.fate {
            Fate::Deferred => &mut reply.deferred,
            Fate::Retried | Fate::DeadLettered => &mut reply.failed,
            _ => &mut reply.redriven,
        } += 1;
        report.route(entry.failure.id.route()).add(resent.fate);
        if let Some(fault) = resent.fault.filter(|fault| fault.reason != Reason::KEY_BLOCKED) {
            reply.error = Some(fault.to_string());
        }
        if resent.fate.is_held() {
            scan.cursor.held_keys.hold(&entry.failure, request.binding_for(&entry.failure));
        }
        if !cut_short {
            scan.pass(Some(entry.failure.id.clone()));
        }
    }
    if !cut_short {
        scan.pass(page.next.clone());
    }
}
