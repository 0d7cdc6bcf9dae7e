//! The work that a config change leaves for the drainer.
//!
//! No list of chores is stored. Each run works out from the config's `History` which are due, does them in the outbox,
//! and then records in the history that they are done. Every chore is safe to repeat, and safe for two drainers to do
//! at once.

use std::time::Duration;

use parking_lot::Mutex;
use pontoon_core::Timestamp;
use pontoon_core::port::outbox::MAX_PAGE;
use pontoon_core::port::store::StoreError;

use super::discovery::all_of;
use super::visit::Partition;
use super::{Run, Wake};
use crate::config::{Active, FormerKey, History};
use crate::lanes;
use crate::layout::{Layout, Listing, Role};
use crate::worklist::has_records;

/// Once this and the config's TTL have passed since a change, no invocation that began under the former config can
/// still be running.
const SETTLED_AFTER: Duration = Duration::from_secs(2 * 3600);
/// Few, since each chore holds a page in memory.
const CHORES_AT_ONCE: usize = 4;

#[derive(Clone, Copy)]
enum Chore<'h> {
    /// Give a new subscriber's feed the current values.
    CatchUp(&'h Layout),
    /// Forget a layout that nobody writes to any more, once it is empty.
    ForgetLayout(&'h Layout),
    /// Forget a former ordering key, once no record has it.
    ForgetKey(&'h FormerKey),
    /// Tell writers to keep the worklist for a layout that began without it.
    StartListing(&'h Layout),
    /// Once every writer keeps the worklist, list the partitions that were written to before. Sweeps then trust the
    /// list.
    CompleteListing(&'h Layout),
}

impl Run<'_> {
    /// Does the chores that are due, and returns the partitions that they have put records in.
    pub(super) async fn chores(&self, wake: &Wake) -> Vec<Partition> {
        let (active, clock) = (self.config(), &self.bridge.clock);
        let mut chores = self.chores_due(&active.head.history);
        // A woken run holds up its stream shard, so it does only catch-ups, the one chore that messages wait for.
        chores.retain(|chore| {
            active.confirmed && (matches!(chore, Chore::CatchUp(_)) || !matches!(wake, Wake::Records(_)))
        });
        let done = Mutex::new(Vec::new());
        let work = lanes::run(chores, CHORES_AT_ONCE, |chore| self.attempt_chore(&active, chore, &done));
        clock.until(self.budget.send_by, work).await;

        let (done, now) = (done.into_inner(), self.now());
        if !done.is_empty() {
            let note =
                self.bridge.config.amend(|head| done.iter().for_each(|chore| chore.note(&mut head.history, now)));
            if let Some(Err(error)) = clock.until(self.budget.record_by, note).await {
                self.note_fault(None, error.into());
            }
        }
        let filled = done.iter().filter_map(|chore| if let Chore::CatchUp(feed) = chore { Some(feed) } else { None });
        filled.flat_map(|feed| all_of(&active, feed)).collect()
    }

    fn chores_due<'h>(&self, history: &'h History) -> Vec<Chore<'h>> {
        let has_settled = |since: Timestamp| self.now() >= since + self.bridge.config.ttl() + SETTLED_AFTER;
        let needs_list = history.unlisted_partitions() > Listing::MAX_UNLISTED;
        let of_layout = |layout: &'h Layout| match (layout.former_since, &layout.role, layout.listing) {
            (Some(since), ..) => has_settled(since).then_some(Chore::ForgetLayout(layout)),
            (_, Role::Feed { caught_up: false, .. }, _) => Some(Chore::CatchUp(layout)),
            (_, Role::Values, _) | (.., Listing::Complete) => None,
            (.., Listing::Off) => needs_list.then_some(Chore::StartListing(layout)),
            (.., Listing::Since(since)) => has_settled(since).then_some(Chore::CompleteListing(layout)),
        };
        let keys = history.former_keys().filter(|key| has_settled(key.replaced_at)).map(Chore::ForgetKey);
        history.layouts().filter_map(of_layout).chain(keys).collect()
    }

    async fn attempt_chore<'h>(&self, active: &Active, chore: Chore<'h>, done: &Mutex<Vec<Chore<'h>>>) {
        let (route, is_done) = match chore {
            Chore::CatchUp(feed) => (&feed.route, self.catch_up(active, feed).await),
            Chore::ForgetLayout(layout) => (&layout.route, self.clear_out(active, layout).await),
            Chore::ForgetKey(key) => (&key.route, is_unused(active, key).await),
            Chore::StartListing(layout) => (&layout.route, Ok(true)),
            Chore::CompleteListing(layout) => (&layout.route, self.list_backlog(active, layout).await),
        };
        match is_done {
            Ok(is_done) => done.lock().extend(is_done.then_some(chore)),
            Err(error) => self.note_fault(Some(route), error.into()),
        }
    }

    /// Says whether `layout` is empty, and removes its empty partitions from the worklist.
    async fn clear_out(&self, active: &Active, layout: &Layout) -> Result<bool, StoreError> {
        let outbox = active.outbox(layout)?;
        for Partition { name, lease, .. } in all_of(active, layout) {
            if has_records(&*outbox, &name).await? {
                return Ok(false);
            }
            if layout.listing != Listing::Off && !self.bridge.unlist_partition(&*outbox, &name, &lease).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn list_backlog(&self, active: &Active, layout: &Layout) -> Result<bool, StoreError> {
        let outbox = active.outbox(layout)?;
        for Partition { name, .. } in all_of(active, layout) {
            if has_records(&*outbox, &name).await? {
                self.bridge.list_partition(active, layout, &name, self.now()).await?;
            }
        }
        Ok(true)
    }
}

/// Whether no record is left from before `key` was replaced. A key's first record is its oldest, so the rest of a key
/// that a page cuts off can be skipped.
async fn is_unused(active: &Active, key: &FormerKey) -> Result<bool, StoreError> {
    let queues =
        active.head.history.layouts().filter(|layout| layout.route == key.route && layout.is_by_ordering_key());
    for Partition { layout, name, .. } in Vec::from_iter(queues.flat_map(|layout| all_of(active, layout))) {
        let (outbox, mut after) = (active.outbox(&layout)?, None);
        loop {
            let page = outbox.read(&name, after.as_ref(), MAX_PAGE).await?;
            if page.records.iter().any(|record| record.revision < key.replaced_in) {
                return Ok(false);
            }
            let Some(last) = page.next() else { break };
            after = Some(last.past_key());
        }
    }
    Ok(true)
}

impl Chore<'_> {
    fn note(self, history: &mut History, now: Timestamp) {
        let (old, mut new) = match self {
            Self::ForgetKey(key) => return history.forget_key(key),
            Self::ForgetLayout(layout) => return history.replace(layout, None),
            Self::CatchUp(layout) | Self::StartListing(layout) | Self::CompleteListing(layout) => {
                (layout, layout.clone())
            }
        };
        match (self, &mut new.role) {
            (Self::CatchUp(_), Role::Feed { caught_up, .. }) => *caught_up = true,
            (Self::StartListing(_), _) => new.listing = Listing::Since(now),
            _ => new.listing = Listing::Complete,
        }
        history.replace(old, Some(new));
    }
}
