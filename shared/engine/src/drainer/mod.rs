//! The drainer: sends what is due in the outbox, until nothing is due or its time is up.
//!
//! # Words
//!
//! | Word | Meaning |
//! |---|---|
//! | Partition | One sorted part of a durable's backlog. All of one key's records are in one partition, in order. |
//! | Lease, leader | The right to send a partition's records until a fixed time, and the drainer that has it. |
//! | Claim | The leader's write on the partition's fence before it sends a page. See [`pontoon_core::fencing`]. |
//! | Page | Up to 100 consecutive records. A *pass* reads pages once round a partition. |
//! | Lane | One key's records from one page, sent one after another. Lanes run side by side. |
//! | Turn | Permission to read a partition, for 5 s. A binding has up to 8 at once, and a run 256. |
//! | Tombstone | What a finished record leaves behind, so that it is not sent again if a redelivery stores it again. |
//!
//! # Types
//!
//! ```text
//! Run                    one invocation: its time, its config and each binding's Quota
//! └─ Scheduler           finds the partitions that may have work, and plans when to visit each
//!    ├─ Chore            work that a config change has left, such as a new subscriber's catch-up
//!    └─ visit            one look at one Partition, which ends in a State
//!       └─ Leader        a partition that has records, with the Board that its three stages share
//!          ├─ Scan       stage 1: reads pages, and starts a lane for each key that is due
//!          ├─ Lane       stage 2: makes a RecordTry for each of its records, which ends in a Step
//!          └─ commit     stage 3: writes the steps to the outbox
//! ```
//!
//! # The way of one record
//!
//! 1. The outbox table's stream names the record's partition, or a sweep finds it. The scheduler starts a visit.
//! 2. The visit waits for a turn. It ends there if the partition is empty or another drainer has the lease.
//! 3. The scan reads a page and picks the keys whose first record is due. If there are any, it takes the lease, claims
//!    the partition, reads the records' tombstones, and starts a lane for each of those keys.
//! 4. The lane sends its records in order, and stops at the first that it cannot finish.
//! 5. The commit stage writes any history. It then writes a tombstone for each finished record and deletes the record.
//!    For one that failed, it writes when to try again. Only then does it free the key, so that the scan may start the
//!    key's next lane.
//! 6. When the pass is over and the last lane has been committed, the visit releases the lease.
//!
//! The three stages run at once, and none waits for another key's slow send to end, unless slow sends fill the route's
//! `max_in_flight`. The scan skips a key from the start of its lane until that lane is committed. So a key never has
//! two lanes, which with step 4 and the lease keeps it in order.
//!
//! A record stays in the outbox until step 5. If the drainer is killed before that, the next leader sends it again.
//!
//! # States
//!
//! A visit leaves its partition in one [`State`](visit::State), from which the scheduler plans the next visit:
//!
//! ```text
//!             ┌──► Idle     nothing to do, until it is found to have records again
//! Due ► visit ┼──► Due      visit again at a set time: for a retry, a probe, or room in a limit
//!             ├──► Leased   another drainer leads it
//!             └──► Failed   a store failed or the fence refused; after three in a row, this run leaves the partition
//! ```
//!
//! Any number of drainers may run at once, since the leases keep them apart. Within one run, a binding's
//! [`Quota`](quota::Quota) keeps it from crowding out the other bindings.

mod attempt;
mod catch_up;
mod chores;
mod commit;
mod discovery;
mod lane;
mod leader;
mod parked;
mod quota;
mod record;
mod scan;
mod scheduler;
mod subscribers;
mod visit;

use std::collections::BTreeSet;

pub(crate) use attempt::casualty_of;
pub(crate) use discovery::LastAudit;
use futures::future::join;
use parking_lot::Mutex;
use pontoon_core::{Fault, Timestamp};
pub(crate) use scan::Checkpoint;

use self::quota::Quotas;
use self::scheduler::Scheduler;
use crate::Bridge;
use crate::budget::TimeBudget;
use crate::config::Active;
use crate::report::Report;

/// Why the drainer runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wake {
    /// Visit every partition that may hold records, and return once nothing is due.
    Sweep,
    /// Sweep, and also stay for the retries that fall due and the leases that run out while there is time to send.
    Schedule,
    /// The outbox table's stream says that these partitions have new records. This is a *woken* run.
    Records(Vec<String>),
}

/// How a run ended.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Drained {
    pub report: Report,
    /// When the first of the records that are still in the outbox falls due, as far as this run saw.
    pub next_due: Option<Timestamp>,
    /// If other drainers' leases kept this run out of partitions that have records, when the first of those runs out.
    pub busy_until: Option<Timestamp>,
    /// The last fault of a store or of the config that cut work short.
    pub fault: Option<Fault>,
}

/// What all visits of one invocation share.
struct Run<'a> {
    bridge: &'a Bridge,
    budget: TimeBudget,
    /// A random token that names this run as the holder of the leases that it takes.
    owner: String,
    quotas: Quotas,
    /// The config as of the latest refresh. Each record is sent under the config that is newest at that moment.
    config: Mutex<Active>,
    /// The leases that this run may hold. One is added before it is asked for, since a write whose reply is lost may
    /// have taken it.
    unreleased: Mutex<BTreeSet<String>>,
    drained: Mutex<Drained>,
}

impl Run<'_> {
    fn now(&self) -> Timestamp {
        self.bridge.clock.now()
    }

    fn config(&self) -> Active {
        self.config.lock().clone()
    }

    /// Looks at the config again, if its TTL has passed.
    async fn refresh_config(&self) {
        // A refresh is bounded by its budget's `prepare_by`. The run's own may be long past, so this makes a new
        // budget.
        if let Ok(active) = self.bridge.config.current(&self.bridge.budget(self.budget.deadline)).await {
            *self.config.lock() = active;
        }
    }

    /// A woken run leaves the archive to the schedule, since it holds up its stream shard.
    async fn keep_archive(&self, wake: &Wake) {
        let (bridge, active, limit) = (self.bridge, self.config(), self.budget.send_by);
        if !active.head.retentions.is_empty() && active.confirmed && !matches!(wake, Wake::Records(_)) {
            let kept = bridge.clock.until(self.budget.record_by, Box::pin(bridge.keep_archive(&active, limit))).await;
            kept.and_then(Result::err).into_iter().for_each(|error| self.note_fault(None, error.into()));
        }
    }

    fn note_fault(&self, route: Option<&str>, fault: Fault) {
        tracing::warn!(route, reason = %fault.reason, error = &*fault.detail, "draining was cut short");
        let mut drained = self.drained.lock();
        route.into_iter().for_each(|route| drained.report.route(route).note(&fault));
        drained.fault = Some(fault);
    }
}

impl Bridge {
    /// Delivers what is due in the outbox, and returns before `deadline`.
    pub async fn drain(&self, wake: Wake, deadline: Timestamp) -> Drained {
        let budget = self.budget(deadline);
        let mut drained = match self.config.current(&budget).await {
            Ok(active) => {
                let run = Run {
                    bridge: self,
                    budget,
                    owner: self.entropy.token(),
                    quotas: Quotas::default(),
                    config: Mutex::new(active),
                    unreleased: Mutex::default(),
                    drained: Mutex::default(),
                };
                join(Scheduler::new(&run, &wake).run(), run.keep_archive(&wake)).await;
                run.drained.into_inner()
            }
            Err(fault) => Drained { fault: Some(fault), ..Drained::default() },
        };
        self.clock.until(budget.answer_by, self.write_troubles()).await;
        drained.report.config_refused = self.config.is_refused();
        drained
    }
}
