//! Sends dead letters through their route again. For each page:
//!
//! 1. Take the route's redrive lease, which keeps two redrives from sending the same entries. The lease lasts for this
//!    page only, so a redrive that is killed keeps others out only briefly.
//! 2. Read the page, under the lease.
//! 3. Send each entry, as `entry` describes: one key's entries in order, and different keys side by side.
//! 4. Move the cursor, and release the lease.

mod entry;

use pontoon_core::port::dead_letters::{DeadLetter, Page};
use pontoon_core::route::Policy;
use pontoon_core::{Fault, Reason};
use tokio::sync::Semaphore;

use super::held::HeldKeys;
use super::pace::{MESSAGES_PER_LEASE, Pace};
use super::scan::Scan;
use super::{Error, PAGE_SIZE, Redriven, Request, Serving};
use crate::budget::{TimeBudget, out_of_time};
use crate::config::Active;
use crate::lanes;
use crate::lease::Lease;
use crate::report::{Fate, Report};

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

            let active = self.serving.latest_config().await;
            let route = scan.cursor.route.clone();
            let policy = active.policy(&route);
            let deadline = self.serving.page_deadline(&policy);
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
