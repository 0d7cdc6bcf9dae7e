//! The real engine, config and processors on a real backend. Only the queues and destinations are fakes.

use std::sync::Arc;
use std::time::Duration;

use pontoon_aws::Aws;
use pontoon_config::{Platform, Registry, RouteCompiler};
use pontoon_core::extension::StoreType;
use pontoon_core::port::config::Document;
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::StoreSpec;
use pontoon_core::route::Stack;
use pontoon_core::{Clock, Entropy, Envelope, Message, Timestamp};
use pontoon_engine::{Bridge, Drained, Parts, Settlement, Wake};
use pontoon_mqtt::SessionSenders;
use pontoon_streams::Kinesis;
use pontoon_testkit::{Attempt, Destinations, MemoryDocuments, MemoryResources, MemorySource};

use crate::clock::PatientClock;
use crate::quiet_broker::QuietBroker;

const BATCH_SIZE: usize = 100;
const INVOCATION: Duration = Duration::from_secs(600);

pub struct Rig {
    pub bridge: Bridge,
    pub destinations: Destinations,
    pub state: Arc<dyn StateStore>,
    pub clock: PatientClock,
    pub broker: QuietBroker,
    parts: Parts,
    documents: Arc<MemoryDocuments>,
}

impl Rig {
    /// Without `routes` it runs the config that the stores hold. `seed` is that of its tokens.
    pub fn new(backend: impl StoreType, clock: &PatientClock, routes: Option<&str>, seed: u64) -> Self {
        Self::timed_by(clock.without_backoffs(), backend, clock, routes, seed)
    }

    /// For failing stores, after which the drainer pauses. Here its short timeouts pass at once too.
    pub fn hurried(backend: impl StoreType, clock: &PatientClock, routes: Option<&str>, seed: u64) -> Self {
        Self::timed_by(clock.shared(), backend, clock, routes, seed)
    }

    fn timed_by(
        handlers: Arc<dyn Clock>,
        backend: impl StoreType,
        clock: &PatientClock,
        routes: Option<&str>,
        seed: u64,
    ) -> Self {
        let (spec, destinations) = (StoreSpec::new(backend.name()), Destinations::new(clock.shared()));
        let state = backend.open_state(&spec).unwrap();
        let registry = pontoon_aws::register(pontoon_processors::register(Registry::new()), &Aws::offline());
        let (broker, intercepting) = (QuietBroker::default(), destinations.clone());
        let registry = registry.with_receiver(Kinesis).with_session(broker.clone(), SessionSenders);
        let registry =
            registry.with_store(backend).wrap_senders(move |id, _, sender| intercepting.intercept(id, sender));
        let platform = Platform::new(Stack::offline(), spec, Arc::new(MemoryResources::default()));
        let compiler = Arc::new(RouteCompiler::new(registry, platform));

        let documents = Arc::new(MemoryDocuments::default());
        let mut parts = Parts::new(handlers, Arc::new(Entropy::seeded(seed)), state.clone(), compiler);
        if let Some(routes) = routes {
            documents.put(Document::new("routes", routes));
            parts.documents = Some(documents.clone());
        }
        Self { bridge: Bridge::new(parts.clone()), destinations, state, clock: clock.clone(), broker, parts, documents }
    }

    /// A cold copy on the same stores, which is given `routes`.
    pub fn with_routes(mut self, routes: &str) -> Self {
        self.documents.put(Document::new("routes", routes));
        self.parts.documents = Some(self.documents.clone());
        Self { bridge: Bridge::new(self.parts.clone()), ..self }
    }

    pub async fn set_routes(&self, routes: &str) {
        self.documents.put(Document::new("routes", routes));
        self.bridge.config(self.deadline()).await.unwrap();
    }

    pub fn deadline(&self) -> Timestamp {
        self.clock.now() + INVOCATION
    }

    /// Passes each envelope to ingress once, in batches.
    pub async fn ingest(&self, queue: &str, envelopes: impl IntoIterator<Item = Envelope>) -> Vec<Settlement> {
        self.ingest_within(INVOCATION, queue, envelopes).await
    }

    /// The handlers' time stands still, so a message that would wait for a limit must be given too little `time` to.
    pub async fn ingest_within(
        &self,
        time: Duration,
        queue: &str,
        envelopes: impl IntoIterator<Item = Envelope>,
    ) -> Vec<Settlement> {
        let (source, arn) =
            (MemorySource::new(self.clock.shared()), format!("arn:aws:sqs:us-east-1:000000000000:{queue}"));
        envelopes.into_iter().for_each(|envelope| source.send(Message { source: arn.clone(), envelope }));
        let mut settlements = Vec::new();
        for batch in source.receive(&arn, usize::MAX, INVOCATION).chunks(BATCH_SIZE) {
            settlements.extend(self.bridge.ingress(batch, &source, self.clock.now() + time).await.settlements);
        }
        settlements
    }

    pub async fn drain(&self) -> Drained {
        self.bridge.drain(Wake::Sweep, self.deadline()).await
    }

    /// What `sender`'s destination has accepted, in order.
    pub fn sent(&self, sender: &str) -> Vec<Attempt> {
        self.destinations.accepted().into_iter().filter(|sent| sent.sender == sender).collect()
    }
}
