//! One visit to one partition: see whether it has records, lead it if nobody else does, and let go.

use std::sync::Arc;
use std::time::Duration;

use pontoon_core::pool::Holder;
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::store::StoreError;
use pontoon_core::{Fault, Reason, Timestamp};

use super::Run;
use super::leader::Leader;
use super::quota::{Quota, Turn};
use super::scan::{Checkpoint, Scan};
use crate::budget::out_of_time;
use crate::config::Active;
use crate::layout::{Layout, Listing};
use crate::lease::Lease;

/// One record, as it is read and as it is parsed.
const PEEK_BYTES: usize = 700_000;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Partition {
    pub layout: Arc<Layout>,
    pub name: String,
    /// The name of its lease, which tells it from its namesake in another outbox.
    pub lease: String,
    /// Opened under the config that `layout` is from, since a later one may have another.
    outbox: Result<Arc<dyn OutboxStore>, StoreError>,
    /// Whether its entry on the worklist has lapsed.
    pub may_unlist: bool,
}

impl Partition {
    pub fn new(active: &Active, layout: Arc<Layout>, name: String) -> Self {
        let outbox = active.outbox(&layout);
        Self { lease: active.lease_name(&layout, &name), layout, name, outbox, may_unlist: false }
    }

    /// All of a binding's pages and payloads count together in the process's memory.
    pub fn holder(&self) -> Holder {
        Holder::named((&self.layout.route, &self.layout.binding, self.layout.subscriber()))
    }
}

/// How a visit left its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// It is empty, or paused.
    Idle,
    /// It may have something to send then.
    Due(Timestamp),
    /// Another drainer leads it, until then at the latest.
    Leased(Timestamp),
    /// A store failed, or the config is in doubt.
    Failed,
}

impl State {
    pub fn leased_until(self) -> Option<Timestamp> {
        if let Self::Leased(until) = self { Some(until) } else { None }
    }
}

pub(super) struct Visited {
    pub state: State,
    /// How long to leave it alone. A partition that is costly to search is searched less often.
    pub pause: Duration,
}

impl From<State> for Visited {
    fn from(state: State) -> Self {
        Self { state, pause: if state == State::Failed { PAUSE_AFTER_FAILURE } else { Duration::ZERO } }
    }
}

/// Thousands of these may wait for a turn, so all that comes after is boxed.
pub(super) async fn visit(run: &Run<'_>, partition: Partition) -> Visited {
    let quota = run.quotas.of(run, &partition.layout);
    let turn = run.quotas.turn(&quota).await;
    Box::pin(visit_in_turn(run, &partition, &quota, turn)).await.unwrap_or_else(|fault| {
        if fault.reason != Reason::DEADLINE {
            run.note_fault(Some(&partition.layout.route), fault);
        }
        State::Failed.into()
    })
}

async fn visit_in_turn<'a>(
    run: &'a Run<'a>,
    partition: &'a Partition,
    quota: &'a Quota,
    turn: Turn<'a>,
) -> Result<Visited, Fault> {
    let (Run { bridge, budget, owner, unreleased, .. }, active) = (run, run.config());
    let leases = bridge.leases(&active);
    // A lease that an earlier visit failed to release would keep other drainers out until this run's deadline.
    if unreleased.lock().contains(&partition.lease) {
        let mut lease = Lease::<Checkpoint>::read(&leases, &partition.lease).await?;
        lease.release(owner, None, lease.note()).await?;
        unreleased.lock().remove(&partition.lease);
    }
    if run.now() >= budget.send_by {
        return Ok(State::Due(run.now()).into());
    }
    if active.is_binding_paused(&partition.layout.route, &partition.layout.binding) {
        return Ok(State::Idle.into());
    }
    active.check_confirmed()?;
    let outbox = partition.outbox.clone()?;
    if !has_records(run, &*outbox, partition).await? {
        return Ok(State::Idle.into());
    }

    let mut lease = Lease::<Checkpoint>::read(&leases, &partition.lease).await?;
    if let Some(until) = lease.terms().busy_until(owner, run.now()) {
        return Ok(State::Leased(until).into());
    }
    let leader = Leader::new(run, partition, quota, &*outbox);
    let mut scan = Scan::new(&leader, &mut lease);
    let ended = bridge.clock.until(budget.record_by, leader.lead(&mut scan, turn)).await;
    let (visited, checkpoint) = scan.end();
    if leader.fence.get().is_some() {
        lease.release(owner, leader.refused_by(), checkpoint).await?;
        unreleased.lock().remove(&partition.lease);
    } else if checkpoint.is_midway() && !leader.board(|board| board.is_halted) {
        // Otherwise a backlog that is too long for one visit would hide the records behind it from every visit.
        lease.leave_note(checkpoint).await?;
    }
    ended.unwrap_or_else(|| Err(out_of_time()))?;
    Ok(if leader.refused_by().is_some() { State::Failed.into() } else { visited })
}

/// An idle partition costs this one small read. It also keeps the worklist true to what it finds.
async fn has_records(run: &Run<'_>, outbox: &dyn OutboxStore, partition: &Partition) -> Result<bool, Fault> {
    let (bridge, Partition { layout, name, lease, .. }) = (run.bridge, partition);
    let _memory = bridge.memory.pages.take(partition.holder(), PEEK_BYTES).await;
    let Some(first) = outbox.read(name, None, 1).await?.records.pop() else {
        if partition.may_unlist {
            bridge.unlist_partition(outbox, name, lease).await?;
        }
        return Ok(false);
    };
    run.drained.lock().report.route(&layout.route).saw_age(run.now().since(first.created_at));
    if layout.listing != Listing::Off {
        bridge.keep_listed(lease, run.now()).await?;
    }
    Ok(true)
}
