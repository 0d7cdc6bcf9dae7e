//! Settling a part at ingress. It is treated as a message that arrived by itself, under the whole message's receipt.

use async_trait::async_trait;
use pontoon_core::port::source::Arrival;
use pontoon_core::{Fault, Outcome};

use super::{Batch, Inbound};
use crate::pipeline::{Branch, Settler};
use crate::settlement::Settlement;

pub(super) struct AtIngress<'a> {
    pub batch: &'a Batch<'a>,
    pub whole: &'a Inbound<'a>,
}

#[async_trait]
impl Settler for AtIngress<'_> {
    async fn settle(&self, branch: Branch<'_>, ended: Result<Outcome, Fault>) -> Settlement {
        let batch = Batch { budget: *branch.budget, active: self.batch.active.clone(), ..*self.batch };
        let inbound = Inbound {
            arrival: &Arrival {
                message: branch.message.clone(),
                receipt: self.whole.arrival.receipt.clone(),
                fault: None,
            },
            ordering_key: branch.ordering_key.map(String::from),
            has_followers: branch.has_followers || self.whole.has_followers,
            pinned: branch.pinned,
            keeping: None,
            ..*self.whole
        };
        batch.settle(&inbound, ended).await
    }

    fn foresee(&self, outcome: Outcome) {
        self.batch.keep_early(self.whole, outcome.into());
    }
}
