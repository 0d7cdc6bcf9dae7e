//! One copy of the real handlers, and the world that it runs in.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use indexmap::IndexMap;
use parking_lot::Mutex;
use pontoon_core::port::config::Document;
use pontoon_core::route::Stack;
use pontoon_core::{Envelope, Message, Timestamp};
use pontoon_engine::redrive::{Error, Request};
use pontoon_engine::{Bridge, Drained, Parts, Settlement, Wake};
use serde_json::Value;

use crate::builder::ROUTES;
use crate::{Builder, Destinations, Lookups, MemoryDocuments, MemorySource, StoreFaults};

const BATCH_SIZE: usize = 100;

/// The real handlers, with nothing outside the process behind them. It needs paused time: see
/// [`run`](crate::run).
pub struct TestBridge {
    bridge: Bridge,
    surroundings: Arc<Surroundings>,
}

/// What every copy shares.
pub(crate) struct Surroundings {
    pub parts: Parts,
    pub timeout: Duration,
    pub source: MemorySource,
    pub destinations: Destinations,
    pub lookups: Lookups,
    pub stores: Arc<StoreFaults>,
    pub documents: Arc<MemoryDocuments>,
    pub messages: AtomicU64,
    /// The ARN of each route's queue, in the config's order.
    pub queues: Mutex<IndexMap<String, String>>,
}

impl TestBridge {
    /// A bridge with this route document. Panics if the document is refused.
    pub async fn new(routes: &str) -> Self {
        Self::builder()
            .routes(routes)
            .build()
            .await
            .unwrap_or_else(|errors| panic!("the routes were refused:\n{errors}"))
    }

    pub fn builder() -> Builder {
        Builder::default()
    }

    pub(crate) fn within(surroundings: Arc<Surroundings>) -> Self {
        Self { bridge: Bridge::new(surroundings.parts.clone()), surroundings }
    }

    pub(crate) fn surroundings(&self) -> &Surroundings {
        &self.surroundings
    }

    /// A cold copy on the same source, stores and destinations.
    #[must_use]
    pub fn copy(&self) -> Self {
        Self::within(self.surroundings.clone())
    }

    /// The handlers themselves, for the operator's calls and for invocations made by hand.
    pub fn handlers(&self) -> &Bridge {
        &self.bridge
    }

    pub fn lookups(&self) -> &Lookups {
        &self.surroundings.lookups
    }

    pub fn source(&self) -> &MemorySource {
        &self.surroundings.source
    }

    pub fn destinations(&self) -> &Destinations {
        &self.surroundings.destinations
    }

    pub fn stores(&self) -> &StoreFaults {
        &self.surroundings.stores
    }

    pub fn documents(&self) -> &MemoryDocuments {
        &self.surroundings.documents
    }

    pub fn now(&self) -> Timestamp {
        self.surroundings.parts.clock.now()
    }

    /// When an invocation that starts now must have answered.
    pub fn deadline(&self) -> Timestamp {
        self.now() + self.surroundings.timeout
    }

    /// Lets time pass with nothing running.
    pub async fn advance(&self, time: Duration) {
        self.surroundings.parts.clock.sleep(time).await;
    }

    /// Replaces the route document. Copies see it at their next look.
    pub fn set_routes(&self, text: &str) {
        self.documents().put(Document::new(ROUTES, text));
    }

    /// Looks at the config if that is due, so that [`Self::send`] knows today's routes.
    pub async fn reload(&self) -> Result<(), String> {
        let (config, stack) = (self.bridge.config(self.deadline()).await?, Stack::offline());
        let queues = config.routes.iter().map(|route| (route.id.clone(), stack.queue_arn(&route.receiver.queue)));
        *self.surroundings.queues.lock() = queues.collect();
        Ok(())
    }

    /// An envelope that is sent now, with the next of the ids `m1`, `m2` and so on.
    pub fn envelope(&self, body: impl Into<Bytes>) -> Envelope {
        let number = self.surroundings.messages.fetch_add(1, Ordering::Relaxed) + 1;
        Envelope::new(format!("m{number}"), body, self.now())
    }

    /// Puts `envelope` on the queue that `route` reads, and returns its id. Panics if there is no
    /// such route.
    pub fn send(&self, route: &str, envelope: Envelope) -> String {
        let source = self.surroundings.queues.lock().get(route).cloned();
        let (source, id) = (source.unwrap_or_else(|| panic!("there is no route `{route}`")), envelope.id.clone());
        self.source().send(Message { source, envelope });
        id
    }

    /// Sends `body` to the first route, and returns the message's id.
    pub fn push(&self, body: impl Into<Bytes>) -> String {
        self.push_with(body, |_| ())
    }

    /// Like [`Self::push`], after `edit` has set the headers, group or subject.
    pub fn push_with(&self, body: impl Into<Bytes>, edit: impl FnOnce(&mut Envelope)) -> String {
        let route = self.surroundings.queues.lock().keys().next().cloned().expect("the config has a route");
        let mut envelope = self.envelope(body);
        edit(&mut envelope);
        self.send(&route, envelope)
    }

    /// Invokes ingress once for each queue that has visible messages, with up to 100 of them, and
    /// acknowledges what Lambda would. Returns how each ended, by message id.
    pub async fn poll(&self) -> IndexMap<String, Settlement> {
        let (source, mut settled) = (self.source(), IndexMap::new());
        for queue in source.queues() {
            let arrivals = source.receive(&queue, BATCH_SIZE, self.surroundings.timeout * 6);
            if arrivals.is_empty() {
                continue;
            }
            let ingested = self.bridge.ingress(&arrivals, source, self.deadline()).await;
            for (arrival, settlement) in arrivals.into_iter().zip(ingested.settlements) {
                if !settlement.fate.is_held() {
                    source.delete(&arrival.receipt);
                }
                settled.insert(arrival.message.envelope.id, settlement);
            }
        }
        settled
    }

    /// Invokes the drainer once, as `{}` does.
    pub async fn drain(&self) -> Drained {
        self.bridge.drain(Wake::Sweep, self.deadline()).await
    }

    /// Polls and drains whenever something falls due, until `time` has passed. Returns how each
    /// message's last visit to ingress ended.
    pub async fn run_for(&self, time: Duration) -> IndexMap<String, Settlement> {
        let (end, mut settled) = (self.now() + time, IndexMap::new());
        loop {
            let polled = self.poll().await;
            let drained = self.drain().await;
            let at_once = (!polled.is_empty()).then(|| self.now());
            settled.extend(polled);
            let next = [at_once, self.source().next_visible(), drained.next_due, drained.busy_until];
            let next = next.into_iter().flatten().min().filter(|next| (*next).max(self.now()) <= end);
            self.advance(next.unwrap_or(end).since(self.now())).await;
            if next.is_none() {
                return settled;
            }
        }
    }

    /// Invokes the redrive function once.
    pub async fn redrive(&self, request: Value) -> Result<Value, Error> {
        let (reply, _) = self.bridge.redrive(&Request::from_json(request)?, self.deadline()).await?;
        Ok(serde_json::to_value(reply).expect("a reply is JSON"))
    }
}
