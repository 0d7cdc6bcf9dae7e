//! Settling a replayed message, or a branch of one. It is retried by its route's policy, and then becomes a dead letter.

use std::time::Duration;

use async_trait::async_trait;
use pontoon_core::{Class, Fault, Outcome, Reason};

use crate::attempts::attempts_key;
use crate::budget::out_of_time;
use crate::pipeline::{Branch, Settler};
use crate::redrive::branches::AtRedrive;
use crate::report::Fate;
use crate::settlement::Settlement;
use crate::verdict::wait;

/// The wait after a deferral that does not say when it ends.
const DEFERRAL: Duration = Duration::from_secs(2);

/// It settles as a redrive does, but also counts failures, and says how long a held message waits.
pub(super) struct AtReplay<'a>(pub AtRedrive<'a>);

#[async_trait]
impl Settler for AtReplay<'_> {
    async fn settle(&self, branch: Branch<'_>, ended: Result<Outcome, Fault>) -> Settlement {
        let settlement = match ended {
            Err(fault) if fault.class == Class::Retryable => self.fail(branch, fault).await,
            ended => self.0.settle(branch, ended).await,
        };
        match &settlement.fault {
            Some(fault) if settlement.fate == Fate::Deferred && fault.reason != Reason::DEADLINE => {
                Settlement { wait: fault.retry_after.unwrap_or(DEFERRAL), ..settlement }
            }
            _ => settlement,
        }
    }
}

impl AtReplay<'_> {
    async fn fail(&self, branch: Branch<'_>, fault: Fault) -> Settlement {
        let (AtRedrive { bridge, route, .. }, arrived) = (self.0, &branch.message.envelope);
        let key = attempts_key(&(arrived.id.clone() + &arrived.replay_suffix()));
        let counted = bridge.clock.until(branch.budget.record_by, bridge.count_failure(&key, &route.id, &fault)).await;
        let settlement = match counted.unwrap_or_else(|| Err(out_of_time())) {
            Err(uncounted) => Settlement::new(Fate::Deferred, Some(uncounted)),
            Ok(failures) if route.policy.gives_up(failures.attempts, failures.first_at, bridge.clock.now()) => {
                self.0.give_up(branch, fault.escalate(Class::Retryable, Reason::RETRIES_EXHAUSTED), failures).await
            }
            Ok(failures) => {
                let wait = wait(&route.policy.backoff, failures.attempts, &fault, bridge.entropy.fraction());
                Settlement { wait, attempts: Some(failures.attempts), ..Settlement::new(Fate::Retried, Some(fault)) }
            }
        };
        self.0.note(branch, &settlement);
        settlement
    }
}
