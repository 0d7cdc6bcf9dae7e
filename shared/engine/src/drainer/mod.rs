//! The drainer: gives every partition that has work due a turn, until none has or time is up.
//!
//! Turns run concurrently and each is short, so a partition whose destination is down or whose
//! backlog is huge delays no other. Any number of drainers may run; leases keep them apart.

mod chores;
mod deliver;
mod flight;
mod lead;
mod page;
mod quota;
mod rest;
mod scheduler;
mod turn;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use deliver::casualty_of;
use parking_lot::Mutex;
use pontoon_core::{Fault, Timestamp};
pub(crate) use turn::Note;

use self::quota::Quotas;
use self::scheduler::Scheduler;
use crate::Bridge;
use crate::budget::Budget;
use crate::config::Active;
use crate::config::snapshot::Head;
use crate::layout::Layout;
use crate::report::Report;

/// Why the drainer runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wake {
    /// Sweep every partition, and return once nothing is due.
    Sweep,
    /// The same, but also wait for retries and leases that fall due before the deadline.
    Schedule,
    /// These partitions have new records.
    Records(Vec<String>),
}

/// How a run ended.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Drained {
    pub report: Report,
    /// When records that were left fall due.
    pub next_due: Option<Timestamp>,
    /// When the first lease of another drainer that kept this one from due records runs out.
    pub busy_until: Option<Timestamp>,
    /// The last fault of a store or of the config that cut work short.
    pub fault: Option<Fault>,
}

/// What all turns of one run share.
struct Run<'a> {
    bridge: &'a Bridge,
    budget: Budget,
    owner: String,
    quotas: Quotas,
    /// From the latest look at the config, if that confirmed it.
    newest: Mutex<Option<Arc<Head>>>,
    /// The leases that it has asked for and not been seen to release.
    unreleased: Mutex<BTreeSet<String>>,
    drained: Mutex<Drained>,
}

impl Run<'_> {
    fn note_fault(&self, route: &str, fault: Fault) {
        tracing::warn!(route, reason = %fault.reason, error = &*fault.detail, "draining was cut short");
        let mut drained = self.drained.lock();
        drained.report.route(route).note(&fault);
        drained.fault = Some(fault);
    }
}

impl Bridge {
    /// Delivers what is due in the outbox, and returns before `deadline`.
    pub async fn drain(&self, wake: Wake, deadline: Timestamp) -> Drained {
        let budget = self.budget(deadline);
        let run = Run {
            bridge: self,
            budget,
            owner: self.entropy.token(),
            quotas: Quotas::default(),
            newest: Mutex::default(),
            unreleased: Mutex::default(),
            drained: Mutex::default(),
        };
        match self.config_for(&wake, &budget).await {
            Ok(active) => Scheduler::new(&run, wake, active).run().await,
            Err(fault) => run.drained.lock().fault = Some(fault),
        }
        self.clock.until(budget.answer_by, self.write_troubles()).await;
        let mut drained = run.drained.into_inner();
        drained.report.config_refused = self.config.is_refused();
        drained
    }

    /// A record in a partition that this copy has never heard of is evidence of a newer config.
    async fn config_for(&self, wake: &Wake, budget: &Budget) -> Result<Active, Fault> {
        let active = self.config.current(budget).await?;
        let Wake::Records(partitions) = wake else { return Ok(active) };
        let known: BTreeSet<_> = active.head.history.layouts().flat_map(Layout::all_partitions).collect();
        if partitions.iter().all(|partition| known.contains(partition)) {
            return Ok(active);
        }
        self.config.expire().await;
        self.config.current(budget).await
    }
}
