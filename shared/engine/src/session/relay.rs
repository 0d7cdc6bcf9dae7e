//! One batch of a session's messages, from the broker to their PUBACKs.
//!
//! MQTT wants PUBACKs in the order of the messages, so a session is a source with a checkpoint. Ingress parks what must
//! wait. A message that could not even be parked is tried again from memory, and nothing from it on is acknowledged
//! until it has settled.

use std::time::Duration;

use futures::future::{Either, select};
use pontoon_core::port::broker::{Connection, Publication};
use pontoon_core::port::source::{Arrival, Checkpointed, Receipt};
use pontoon_core::{Envelope, Fault, Message, Reason};

use super::Shift;

/// What one batch may take, as a function's timeout is on Lambda.
const BATCH_TIME: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(2);
/// As large as a stream's record can be. A broker would drop a larger message unseen if it were told of a limit.
const MAX_PAYLOAD_BYTES: usize = 10 << 20;
/// Leaves room for more messages in a millisecond than any broker sends.
const SEQUENCES_PER_MILLISECOND: u128 = 1_000_000;

impl Shift<'_> {
    pub(super) async fn relay(&self, connection: &mut dyn Connection, batch: Vec<Publication>) -> Result<(), Fault> {
        let (bridge, count, mut acknowledged) = (self.bridge, batch.len(), 0);
        let (mut places, mut arrivals): (Vec<_>, Vec<_>) =
            batch.into_iter().map(|it| self.arrival(it)).enumerate().unzip();
        loop {
            let deadline = (bridge.clock.now() + BATCH_TIME).min(self.budget.record_by);
            let (ingested, link) = keeping_alive(connection, bridge.ingress(&arrivals, &Checkpointed, deadline)).await;
            (self.on_batch)(&ingested.report);
            link?;
            let settled = places.into_iter().zip(arrivals).zip(&ingested.settlements);
            (places, arrivals) = settled.filter(|(_, it)| it.fate.is_held()).map(|(held, _)| held).unzip();
            let checkpoint = places.first().copied().unwrap_or(count);
            connection.acknowledge(checkpoint - std::mem::replace(&mut acknowledged, checkpoint)).await?;
            if arrivals.is_empty() {
                return Ok(());
            }
            let (goes_on, link) = keeping_alive(connection, self.rest(RETRY_AFTER)).await;
            if !goes_on || link.is_err() {
                return link;
            }
            arrivals.iter_mut().for_each(|arrival| arrival.receipt.receive_count += 1);
        }
    }

    /// MQTT gives a message no id, time or number, so each receipt gets its own.
    fn arrival(&self, Publication { labels, payload, .. }: Publication) -> Arrival {
        let (now, last) = (self.bridge.clock.now(), &mut *self.sequence.lock());
        *last = (*last + 1).max(u128::from(now.as_millis()) * SEQUENCES_PER_MILLISECOND);
        let mut envelope = Envelope::new(format!("{}-{last}", self.token), payload, now);
        envelope.sequence = Some(*last);
        labels.put_on(&mut envelope);

        let message = Message { source: self.session.address(), envelope };
        // Held, it would stop the session. A broker goes on sending what it had queued for a filter that is gone.
        let fault = if self.active.route_for(&message).is_none() {
            Some(Fault::poison(Reason::NO_ROUTE, format!("no receiver of `{}` takes its topic", self.session.id)))
        } else if message.envelope.body.len() > MAX_PAYLOAD_BYTES {
            Some(Fault::poison(Reason::TOO_LARGE, format!("its payload is over {} MiB", MAX_PAYLOAD_BYTES >> 20)))
        } else {
            None
        };
        Arrival {
            receipt: Receipt { queue: message.source.clone(), handle: String::new(), receive_count: 1 },
            message,
            fault,
        }
    }
}

/// Runs `work` to its end, and also says whether the connection lasted.
async fn keeping_alive<T>(connection: &mut dyn Connection, work: impl Future<Output = T>) -> (T, Result<(), Fault>) {
    match select(Box::pin(work), connection.keep_alive()).await {
        Either::Left((done, _)) => (done, Ok(())),
        Either::Right((lost, work)) => (work.await, Err(lost)),
    }
}
