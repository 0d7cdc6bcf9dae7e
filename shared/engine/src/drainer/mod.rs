//! The drainer: delivers what is due in the outbox, until nothing is or its time is up.
//!
//! # Words
//!
//! | Word | Meaning |
//! |---|---|
//! | Partition | One sorted part of one binding's backlog. A key's records are all in one, in order. |
//! | Lease, epoch | The right to lead a partition, and the number of its taking. See [`pontoon_core::fencing`]. |
//! | Page | Up to 100 consecutive records. A *pass* reads pages once round a partition. |
//! | Lane | One key's records from one page, sent one after another. Lanes run side by side. |
//! | Turn | The right to read a partition for a few seconds. A binding has 8 at once, and a run 256. |
//! | Tombstone | What a finished record leaves behind, so that a redelivery is not sent again. |
//!
//! # Types
//!
//! A [`Run`] is one invocation. Its [`Scheduler`] finds the partitions that may have work, and gives
//! each a [`visit`](visit::visit). A visit that finds records makes a [`Leader`](leader::Leader), which is a
//! pipeline of three stages that run at once:
//!
//! ```text
//! scan ── lanes ──► deliver ── steps ──► commit
//! reads pages       sends each key's     writes tombstones and retry times,
//! and claims them   records in order     then frees the key for the scan
//! ```
//!
//! No stage waits for a slow send to end. The scan passes over a key for as long as its lane is out, and that
//! is all that keeps a key in order. A [`Step`](attempt::Step) says how one record's try ended.
//!
//! # States
//!
//! A visit leaves its partition in one [`State`](visit::State), from which the scheduler plans the next:
//!
//! ```text
//!             ┌──► Idle     nothing to do, until it is found to have records again
//! Due ► visit ┼──► Due      a retry, a probe or a limit's next room is ahead
//!             ├──► Leased   another drainer leads it
//!             └──► Failed   a store failed; a run tries three times
//! ```
//!
//! Any number of drainers may run. What one binding may use of a run is its [`Quota`](quota::Quota).

mod attempt;
mod catch_up;
mod chores;
mod commit;
mod discovery;
mod lane;
mod leader;
mod quota;
mod scan;
mod scheduler;
mod subscribers;
mod visit;

use std::collections::BTreeSet;

pub(crate) use attempt::casualty_of;
pub(crate) use discovery::LastAudit;
use parking_lot::Mutex;
use pontoon_core::{Fault, Timestamp};
pub(crate) use scan::Checkpoint;

use self::quota::Quotas;
use self::scheduler::Scheduler;
use crate::Bridge;
use crate::budget::Budget;
use crate::config::Active;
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

/// What all visits of one invocation share.
struct Run<'a> {
    bridge: &'a Bridge,
    budget: Budget,
    /// Its name on the leases that it takes.
    owner: String,
    quotas: Quotas,
    /// From the latest look. Each record is sent under the one that is newest at that moment.
    config: Mutex<Active>,
    /// The leases that it has asked for and not been seen to release.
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
        // The run's own time for preparing may be long past.
        if let Ok(active) = self.bridge.config.current(&self.bridge.budget(self.budget.deadline)).await {
            *self.config.lock() = active;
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
                Scheduler::new(&run, &wake).run().await;
                run.drained.into_inner()
            }
            Err(fault) => Drained { fault: Some(fault), ..Drained::default() },
        };
        self.clock.until(budget.answer_by, self.write_troubles()).await;
        drained.report.config_refused = self.config.is_refused();
        drained
    }
}
