//! One visit to one partition: see whether it has records, lead it unless another drainer does, and release the lease.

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

/// How long a woken run keeps trying a partition that another drainer leads. That leader may be about to release the
/// lease without having seen the new records. A leader that stays longer than this reads the partition again itself:
/// see `Scan::end`.
pub(super) const LEASE_PATIENCE: Duration = Duration::from_secs(5);

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Partition {
    pub layout: Arc<Layout>,
    pub name: String,
    /// The name of its lease. Unlike `name`, this is unique even if a former outbox has a partition of the same name.
    pub lease: String,
    /// Opened under the config that `layout` came from, since a later config may name another outbox.
    outbox: Result<Arc<dyn OutboxStore>, StoreError>,
    /// Whether its entry on the worklist has lapsed, so that a visit that finds it empty removes the entry.
    pub may_unlist: bool,
}

impl Partition {
    pub fn new(active: &Active, layout: Arc<Layout>, name: String) -> Self {
        let outbox = active.outbox(&layout);
        Self { lease: active.lease_name(&layout, &name), layout, name, outbox, may_unlist: false }
    }

    /// Its holder in the process's memory pools. All partitions of one binding, or of one feed, count as one holder.
    pub fn holder(&self) -> Holder {
        Holder::named((&self.layout.route, &self.layout.binding, self.layout.subscriber()))
    }
}

/// How a visit left its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// It is empty, or paused.
    Idle,
    /// It may have something to send at this time.
    Due(Timestamp),
    /// Another drainer leads it, until this time at the latest.
    Leased(Timestamp),
    /// A store failed, the config is unconfirmed or out of date, the fence refused this leader, or time ran out.
    Failed,
}

impl State {
    pub fn leased_until(self) -> Option<Timestamp> {
        if let Self::Leased(until) = self { Some(until) } else { None }
    }
}

pub(super) struct Visited {
    pub state: State,
    /// The least time until the next visit. It grows with the records that were read and not sent, so a partition that
    /// is costly to search is searched less often.
    pub pause: Duration,
}

impl From<State> for Visited {
    fn from(state: State) -> Self {
        Self { state, pause: if state == State::Failed { PAUSE_AFTER_FAILURE } else { Duration::ZERO } }
    }
}

/// Thousands of visits may be waiting for a turn, so the large future of the rest is boxed and made only after that.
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
    bridge.check_history(&active, &partition.layout.route, budget.send_by).await?;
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
        // Save the cursor even though nothing was sent. Otherwise every visit would begin at the same waiting records,
        // and if those are too many for one visit, none would reach the records behind them.
        lease.leave_note(checkpoint).await?;
    }
    ended.unwrap_or_else(|| Err(out_of_time()))?;
    Ok(if leader.refused_by().is_some() { State::Failed.into() } else { visited })
}

/// Counts one record, which is all that an idle partition costs. It also corrects the worklist: a partition that has
/// records is listed, and an empty one whose entry has lapsed is removed.
async fn has_records(run: &Run<'_>, outbox: &dyn OutboxStore, partition: &Partition) -> Result<bool, Fault> {
    let (bridge, Partition { layout, name, lease, .. }) = (run.bridge, partition);
    let Some(created_at) = outbox.backlog(name, 1).await?.oldest else {
        if partition.may_unlist {
            bridge.unlist_partition(outbox, name, lease).await?;
        }
        return Ok(false);
    };
    run.drained.lock().report.route(&layout.route).saw_age(run.now().since(created_at));
    if layout.listing != Listing::Off {
        bridge.keep_listed(lease, run.now()).await?;
    }
    Ok(true)
}
