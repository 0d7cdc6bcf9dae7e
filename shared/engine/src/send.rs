//! One send to one subscriber. Ingress, the drainer and redrive all go through here.

use pontoon_core::chain::contain_panic;
use pontoon_core::digest::digest;
use pontoon_core::port::sender::Outgoing;
use pontoon_core::route::{Route, Subscriber};
use pontoon_core::{Envelope, Fault, Header, headers};

use crate::Bridge;
use crate::budget::{Budget, out_of_time};

/// One journey of one message along one route: everything that survives a redelivery.
#[derive(Clone, Copy)]
pub(crate) struct Delivery<'a> {
    pub route: &'a Route,
    /// The source's id, which a processor cannot change.
    pub message_id: &'a str,
    pub redrives: u32,
}

/// A FIFO destination drops a second message with this id, so it must repeat for a retry and for
/// nothing else.
pub(crate) fn delivery_id(message_id: &str, route: &str, binding: &str, subscriber: &str, redrives: u32) -> String {
    digest([message_id, route, binding, subscriber, &redrives.to_string()])
}

impl Bridge {
    pub(crate) async fn send(
        &self,
        delivery: Delivery<'_>,
        binding: &str,
        subscriber: &Subscriber,
        mut envelope: Envelope,
        budget: &Budget,
    ) -> Result<(), Fault> {
        let Delivery { route, message_id, redrives } = delivery;
        let sending = async {
            let _socket = self.sockets.take([&route.id, binding, &subscriber.id], &*self.clock, budget.send_by).await?;
            let now = self.clock.now();
            let given = route.policy.send_timeout.min(budget.send_by.since(now));
            if given.is_zero() {
                return Err(out_of_time());
            }
            let address = subscriber.address.as_ref().map(|template| template.address(&envelope)).transpose()?;
            envelope.reading().free_scratch();
            let id = delivery_id(message_id, &route.id, binding, &subscriber.id, redrives);
            envelope.headers.insert(headers::HOPS.into(), Header::number(envelope.hops().saturating_add(1)));
            envelope.headers.insert(headers::DELIVERY_ID.into(), Header::text(&id));
            let sent =
                self.clock.until(now + given, subscriber.sender.send(Outgoing::new(id, address, envelope))).await;
            sent.unwrap_or_else(|| Err(budget.overrun("the send", given, route.policy.send_timeout)))
        };
        contain_panic(sending).await.map_err(|fault| fault.at_binding(binding))
    }
}
