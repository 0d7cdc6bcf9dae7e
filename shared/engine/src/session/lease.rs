//! A session's lease. Unlike a partition's, it is short and is renewed, so that a standby soon takes over from a holder
//! that has died. The broker is its fence: it closes the old holder's connection as the new one opens.

use std::time::Duration;

use futures::future::select;
use pontoon_core::digest::digest;
use pontoon_core::{Fault, Reason, Timestamp};

use super::Shift;
use crate::lease::Lease;

const TERM: Duration = Duration::from_secs(15);
const RENEW_AFTER: Duration = Duration::from_secs(4);
const STANDBY_POLL: Duration = Duration::from_secs(1);

impl Shift<'_> {
    /// Waits for the lease, and runs `work` for as long as it can be kept.
    pub(super) async fn under_lease(&self, work: impl Future<Output = Result<(), Fault>>) -> Result<(), Fault> {
        let Some((mut lease, until)) = self.unless_stopped(self.stand_by()).await.transpose()? else { return Ok(()) };
        let ended = select(Box::pin(work), Box::pin(self.renew(&mut lease, until))).await.factor_first().0;
        // If this fails, the lease runs out by itself.
        let (clock, release) = (&self.bridge.clock, lease.release(&self.token, None, ()));
        clock.until((clock.now() + RENEW_AFTER).min(self.budget.answer_by), release).await;
        ended
    }

    async fn stand_by(&self) -> Result<(Lease<()>, Timestamp), Fault> {
        let name = format!("@session/{}", digest([self.session.broker.identity()]));
        let (leases, mut has_said) = (self.bridge.leases(self.active), false);
        loop {
            let mut lease = Lease::read(&leases, &name).await?;
            if let Some(until) = self.take(&mut lease).await? {
                return Ok((lease, until));
            }
            if !std::mem::replace(&mut has_said, true) {
                tracing::info!(session = self.session.id, "another copy holds the session, so this one stands by");
            }
            self.note_recovery().await;
            self.bridge.clock.sleep(STANDBY_POLL).await;
        }
    }

    /// Gives the end of the new term.
    async fn take(&self, lease: &mut Lease<()>) -> Result<Option<Timestamp>, Fault> {
        let now = self.bridge.clock.now();
        let until = (now + TERM).min(self.budget.deadline);
        Ok(lease.take(&self.token, now, until).await?.map(|_| until))
    }

    /// Returns only to say that the lease is lost.
    async fn renew(&self, lease: &mut Lease<()>, mut until: Timestamp) -> Result<(), Fault> {
        let clock = &self.bridge.clock;
        while clock.now() < until && lease.terms().busy_until(&self.token, clock.now()).is_none() {
            let renewal = async {
                clock.sleep(RENEW_AFTER).await;
                self.take(lease).await
            };
            if let Some(Ok(Some(renewed))) = clock.until(until, renewal).await {
                until = renewed;
            }
        }
        Err(Fault::deferred(Reason::STORE_UNAVAILABLE, "its lease could not be renewed"))
    }
}
