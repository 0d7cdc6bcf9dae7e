//! Routes, faults and processors that many tests use.

use std::sync::Arc;
use std::time::Duration;

use pontoon_config::{Platform, Registry, RouteCompiler};
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::port::config::Document;
use pontoon_core::port::sender::Sender;
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::route::Stack;
use pontoon_core::{Clock, Entropy, Envelope, Fault, Next, Outcome, Processor, Reason, async_trait};
use pontoon_engine::{Bridge, Parts};
use pontoon_local::{Memory, MemoryState};
use pontoon_testkit::{
    Builder, MemoryDocuments, MemoryResources, Response, TestBridge, Trip, stand_in_senders, stand_in_sources,
};

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const ONE_PARTITION: &str = "receiver_id: fifo, delivery_mode: shared_outbox, partitions: 1, bindings: [a]";

/// One route `r` with the keys `route`, beside the top-level keys `rest`. It can use the receivers
/// `standard` and `fifo`, the senders `a`, `b` and `c`, and the processor `moody`.
pub fn routes_with(route: &str, rest: &str) -> String {
    format!(
        "
receivers:
  - {{ id: standard, transport: sqs, options: {{ queue: ingress }} }}
  - {{ id: fifo, transport: sqs, options: {{ queue: ingress_fifo }} }}
senders: [{{ id: a, transport: sqs }}, {{ id: b, transport: sqs }}, {{ id: c, transport: sqs }}]
routes: [{{ id: r, {route} }}]
{rest}
---
processors: [{{ id: moody, type: moody }}]
"
    )
}

pub fn routes(route: &str) -> String {
    routes_with(route, "")
}

pub fn builder(routes: &str) -> Builder {
    TestBridge::builder().registry(|registry| registry.with_processor(Moody)).routes(routes)
}

pub async fn bridge_with(route: &str, rest: &str) -> TestBridge {
    builder(&routes_with(route, rest)).build().await.unwrap()
}

pub async fn bridge(route: &str) -> TestBridge {
    bridge_with(route, "").await
}

/// The test kit's own destinations take the place of any sender, so this is put together without it. Its route has the
/// keys `route`, reads `in`, `in.fifo` or a stream, and goes to `sender`, which has the keys `limits`.
pub fn bridge_on(sender: Arc<dyn Sender>, clock: &Arc<dyn Clock>, route: &str, limits: &str) -> Bridge {
    let documents = MemoryDocuments::default();
    let routes = format!(
        "stores:
  lease: {{ type: memory, options: {{ acknowledge_single_replica: true }} }}
  outbox: &volatile {{ type: memory, options: {{ acknowledge_volatile: true }} }}
  dlq: *volatile
receivers:
  - {{ id: in, transport: sqs, options: {{ queue_name: in }} }}
  - {{ id: fifo, transport: sqs, options: {{ queue_name: in.fifo }} }}
  - {{ id: stream, transport: kinesis, options: {{ stream_name: in }} }}
senders: [{{ id: out, transport: sqs, {limits} }}]
processors:
  - {{ id: moody, type: moody }}
  - {{ id: items, type: split, options: {{ path: $ }} }}
  - {{ id: paced, type: rate_limit, options: {{ max_requests: 9, window: 1s, key: none }} }}
  - {{ id: once, type: dedupe, options: {{ key: subject }} }}
routes: [{{ id: r, bindings: [out], {route} }}]"
    );
    documents.put(Document::new("routes", routes));
    let registry = stand_in_sources(stand_in_senders(pontoon_processors::register(Registry::new())))
        .with_processor(Moody)
        .with_store(Memory::new(clock.clone()))
        .wrap_senders(move |_, _, _| sender.clone());
    let platform = Platform::new(Stack::offline(), StoreSpec::new("memory"), Arc::new(MemoryResources::default()));
    let (state, compiler) = (MemoryState::new(clock.clone()), RouteCompiler::new(registry, platform));
    let mut parts = Parts::new(clock.clone(), Arc::new(Entropy::seeded(0)), Arc::new(state), Arc::new(compiler));
    parts.documents = Some(Arc::new(documents));
    Bridge::new(parts)
}

/// Sends each body in the FIFO group that its first letter names.
pub fn push_grouped(bridge: &TestBridge, bodies: &[&str]) -> Vec<String> {
    let push = |body: &&str| bridge.push_with(body.to_string(), |envelope| envelope.group_id = Some(body[..1].into()));
    bodies.iter().map(push).collect()
}

/// What `sender` sent of one such group.
pub fn sent_of_group(bridge: &TestBridge, sender: &str, group: &str) -> Vec<String> {
    bridge.sent(sender).into_iter().filter(|body| body.starts_with(group)).collect()
}

pub fn unavailable() -> Fault {
    Fault::retryable(Reason::UNAVAILABLE, "it is down")
}

pub fn down() -> Response {
    Response::Fail(unavailable())
}

pub fn rejecting() -> Response {
    Response::Fail(Fault::poison(Reason::REJECTED, "it is malformed"))
}

pub fn throttled() -> Trip {
    Trip::Refused(StoreError::Unavailable("throttled".into()))
}

/// Gives `response` to every send of `body`.
pub fn respond_to(bridge: &TestBridge, body: &'static str, response: Response) {
    bridge.destinations().respond(move |attempt| (attempt.body() == body).then(|| response.clone()));
}

pub fn tries_of(bridge: &TestBridge, body: &str) -> usize {
    bridge.destinations().attempts().iter().filter(|attempt| attempt.body() == body).count()
}

/// Does what the body tells it to.
struct Moody;

#[async_trait]
impl ProcessorType for Moody {
    type Options = serde_json::Value;

    fn name(&self) -> &'static str {
        "moody"
    }

    async fn build(&self, _: Self::Options, _: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        Ok(Arc::new(Self))
    }
}

#[async_trait]
impl Processor for Moody {
    fn name(&self) -> &str {
        "moody"
    }

    async fn process(&self, mut envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        match &envelope.body[..] {
            b"panic" => panic!("it was told to"),
            b"hang" => std::future::pending().await,
            b"poison" => return Err(Fault::poison(Reason::VALIDATION_FAILED, "it was told to")),
            b"too late" => return Err(Fault::invalid_for_state(Reason::new("order_closed"), "it was told to")),
            b"unwanted" => return Err(Fault::filtered("it was told to")),
            b"change" => envelope.body = "changed".into(),
            _ => {}
        }
        next.run(envelope).await
    }
}
