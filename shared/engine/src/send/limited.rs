//! The last two gates, for a sender that has a `max_in_flight` or a `rate_limit`.

use async_trait::async_trait;
use pontoon_core::port::sender::{Outgoing, Pace};
use pontoon_core::route::{Route, SenderLimits, Subscriber};
use pontoon_core::{Context, Fault, Reason};
use pontoon_limits::{Permit, Standing, ledger};

use super::call::Call;
use super::{Gate, SendOptions, Unsent};
use crate::Bridge;

pub(super) struct Limited<'a> {
    bridge: &'a Bridge,
    subscriber: &'a Subscriber,
    limits: SenderLimits,
    standing: Standing,
    context: Context<'a>,
    /// The same with an earlier cut-off, since an admission that is booked for after `send_by` would be wasted.
    asking: Context<'a>,
}

impl<'a> Limited<'a> {
    pub fn new(
        bridge: &'a Bridge,
        route: &'a Route,
        subscriber: &'a Subscriber,
        limits: SenderLimits,
        SendOptions { budget, cut_off, standing, .. }: SendOptions<'_>,
    ) -> Self {
        let mut context = Context::new(&route.id, budget.deadline, &bridge.state, &*bridge.clock);
        let mut asking = context;
        (context.cut_off, asking.cut_off) = (cut_off, cut_off.min(budget.send_by));
        Self { bridge, subscriber, limits, standing, context, asking }
    }

    pub async fn send(self, call: Call<'_>, outgoing: Outgoing, on_start: impl FnOnce()) -> Result<(), Unsent> {
        let (sender, successes, mut permit) = (&self.subscriber.sender, call.health.successes(), None);
        let result = match self.pass(&call, &mut permit).await {
            Err(unsent) => call.end(successes, Err(unsent)).await,
            Ok(()) if self.limits.rate_limit.is_none() => call.make(on_start, || sender.send(outgoing)).await,
            Ok(()) => call.make(on_start, || sender.send_paced(outgoing, &self)).await,
        };
        if let Some(permit) = permit {
            permit.release(self.context).await;
        }
        result
    }

    async fn pass(&self, call: &Call<'_>, permit: &mut Option<Permit<'a>>) -> Result<(), Unsent> {
        let stopped = |fault| Unsent::Stopped(Gate::Limit, fault);
        if let Some(ceiling) = self.limits.max_in_flight {
            let key = ledger::key("sender_slots", [&self.subscriber.sender_id]);
            let taken = self.bridge.ceilings.take(self.asking, key, ceiling).await;
            let full =
                || Fault::deferred(Reason::RATE_LIMITED, format!("{} already has {ceiling} in flight", self.whose()));
            *permit = Some(taken.map_err(Fault::from).and_then(|permit| permit.ok_or_else(full)).map_err(stopped)?);
        }
        if self.limits.rate_limit.is_some() {
            call.timed(|| (), || self.subscriber.sender.warm_up()).await?;
        }
        self.admit(self.standing).await.map_err(stopped)
    }

    async fn admit(&self, standing: Standing) -> Result<(), Fault> {
        let Some(rate) = self.limits.rate_limit else { return Ok(()) };
        let key = ledger::key("sender_rate", [&self.subscriber.sender_id]);
        self.bridge.rates.admit(self.asking, &key, rate, standing, &self.whose()).await
    }

    fn whose(&self) -> String {
        format!("the sender `{}`", self.subscriber.sender_id)
    }
}

#[async_trait]
impl Pace for Limited<'_> {
    async fn admits_another(&self) -> bool {
        // It takes no slot in the limit's queue, since it would not come back for one.
        self.admit(Standing::Stored).await.is_ok()
    }
}
