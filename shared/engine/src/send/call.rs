//! The call to a sender: its timeout, and what its result says about the address.

use std::sync::Arc;

use pontoon_core::Fault;
use pontoon_core::chain::contain_panic;
use pontoon_core::port::sender::{Outgoing, Sender};

use super::{SendOptions, Unsent};
use crate::budget::{TimeBudget, out_of_time};
use crate::convoy::{Boarded, patiently};
use crate::health::{Pass, Watch};

/// A send that its address's health has let through. However it ends, that is reported, since it may be the probe.
pub(super) struct Call<'a> {
    pub health: Watch<'a>,
    pub pass: Pass,
    pub budget: &'a TimeBudget,
    pub delivery_id: String,
}

impl Call<'_> {
    /// Runs `work` under the route's `send_timeout`.
    pub async fn timed<F>(&self, on_start: impl FnOnce(), work: impl FnOnce() -> F) -> Result<(), Unsent>
    where
        F: Future<Output = Result<(), Fault>>,
    {
        let (clock, send_timeout) = (&self.health.bridge.clock, self.health.policy.send_timeout);
        let now = clock.now();
        let given = send_timeout.min(self.budget.send_by.since(now));
        if given.is_zero() {
            return Err(Unsent::out_of_time());
        }
        on_start();
        let ended = clock.until(now + given, contain_panic(async { work().await })).await;
        ended.unwrap_or_else(|| Err(self.budget.overrun("the send", given, send_timeout))).map_err(Unsent::Failed)
    }

    pub async fn make<F>(self, on_start: impl FnOnce(), send: impl FnOnce() -> F) -> Result<(), Unsent>
    where
        F: Future<Output = Result<(), Fault>>,
    {
        let successes = self.health.successes();
        let sent = self.timed(on_start, send).await;
        self.end(successes, sent).await
    }

    /// `successes` is the address's count from before the call.
    pub async fn end(self, successes: u64, result: Result<(), Unsent>) -> Result<(), Unsent> {
        let result = match result {
            Ok(()) => Ok(()),
            Err(Unsent::Failed(fault)) => Err(fault),
            Err(stopped) => {
                self.health.report_nothing(self.pass).await;
                return Err(stopped);
            }
        };
        self.health.report(self.pass, &self.delivery_id, successes, &result).await;
        result.map_err(Unsent::Failed)
    }

    pub async fn send_in_convoy(
        self,
        SendOptions { seat, cut_off, is_wanted, .. }: SendOptions<'_>,
        sender: &Arc<dyn Sender>,
        outgoing: Outgoing,
        on_start: impl FnOnce(),
    ) -> Result<(), Unsent> {
        let result = match patiently(&*self.health.bridge.clock, cut_off, seat.board(sender, outgoing)).await {
            Ok(Boarded::Leads(load)) if is_wanted() => return self.make(on_start, || load.send(&**sender)).await,
            Ok(Boarded::Leads(_)) => Err(out_of_time()),
            Ok(Boarded::Carried) => Ok(()),
            Err(fault) => Err(fault),
        };
        let successes = self.health.successes();
        self.end(successes, result.map_err(Unsent::Failed)).await
    }
}
