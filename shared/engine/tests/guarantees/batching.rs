//! Sends that are ready together share requests, whichever function makes them and whatever gates they pass.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use pontoon_config::{Platform, Registry, RouteCompiler};
use pontoon_core::batch::{BatchCall, Batcher};
use pontoon_core::port::config::Document;
use pontoon_core::port::sender::{Outgoing, Sender};
use pontoon_core::port::store::StoreSpec;
use pontoon_core::route::{QueueRef, Stack};
use pontoon_core::{Clock, Entropy, Envelope, Fault, Message, async_trait};
use pontoon_engine::{Bridge, Parts, Wake};
use pontoon_local::{Memory, MemoryState};
use pontoon_testkit::{MemoryDocuments, MemoryResources, MemorySource, TestClock, stand_in_senders};

use crate::support::MINUTE;

/// Counts its requests, and the messages in them.
#[derive(Clone, Default)]
struct Queue(Arc<[AtomicUsize; 2]>);

#[async_trait]
impl BatchCall for Queue {
    type Item = ();
    type Reply = ();

    fn max_items(&self) -> usize {
        10
    }

    fn fits(&self, _: &[()], (): &()) -> bool {
        true
    }

    async fn call(&self, batch: Vec<()>) -> Vec<()> {
        self.0[0].fetch_add(1, Ordering::Relaxed);
        self.0[1].fetch_add(batch.len(), Ordering::Relaxed);
        tokio::task::yield_now().await;
        batch
    }
}

struct Batching(Batcher<Queue>);

#[async_trait]
impl Sender for Batching {
    async fn send(&self, _: Outgoing) -> Result<(), Fault> {
        self.0.submit(()).await;
        Ok(())
    }

    fn preview(&self, _: &Outgoing) -> Result<serde_json::Value, Fault> {
        Ok(serde_json::Value::Null)
    }
}

/// The test kit's own destinations take the place of any sender, so this is put together without it.
fn bridge(clock: &Arc<dyn Clock>, queue: Queue, mode: &str, limits: &str) -> Bridge {
    let documents = MemoryDocuments::default();
    let routes = format!(
        "stores:
  lease: {{ type: memory, options: {{ acknowledge_single_replica: true }} }}
  outbox: &volatile {{ type: memory, options: {{ acknowledge_volatile: true }} }}
  dlq: *volatile
receivers: [{{ id: in, transport: sqs, options: {{ queue_name: in }} }}]
senders: [{{ id: out, transport: sqs, {limits} }}]
routes: [{{ id: r, receiver_id: in, delivery_mode: {mode}, bindings: [out] }}]"
    );
    documents.put(Document::new("routes", routes));
    let registry = stand_in_senders(Registry::new())
        .with_store(Memory::new(clock.clone()))
        .wrap_senders(move |_, _, _| Arc::new(Batching(Batcher::new(queue.clone()))));
    let platform = Platform::new(Stack::offline(), StoreSpec::new("memory"), Arc::new(MemoryResources::default()));
    let (state, compiler) = (MemoryState::new(clock.clone()), RouteCompiler::new(registry, platform));
    let mut parts = Parts::new(clock.clone(), Arc::new(Entropy::seeded(0)), Arc::new(state), Arc::new(compiler));
    parts.documents = Some(Arc::new(documents));
    Bridge::new(parts)
}

#[tokio::test(start_paused = true)]
async fn a_thousand_messages_take_150_requests_at_most() {
    let (clock, arn): (Arc<dyn Clock>, _) =
        (Arc::new(TestClock::new()), Stack::offline().queue_arn(&QueueRef::named("in")));
    for mode in ["direct_hold", "shared_outbox"] {
        for limits in ["", "rate_limit: { max_requests: 1000000, window: 1m }", "max_in_flight: 200"] {
            let (queue, source) = (Queue::default(), MemorySource::new(clock.clone()));
            let bridge = bridge(&clock, queue.clone(), mode, limits);
            for id in 0..1000 {
                source.send(Message { source: arn.clone(), envelope: Envelope::new(id.to_string(), "x", clock.now()) });
            }
            for batch in source.receive(&arn, 1000, MINUTE).chunks(100) {
                bridge.ingress(batch, &source, clock.now() + MINUTE).await;
            }
            assert_eq!(bridge.drain(Wake::Sweep, clock.now() + MINUTE).await.fault, None);
            let [requests, messages] = queue.0.each_ref().map(|count| count.load(Ordering::Relaxed));
            println!("{requests} requests in {mode}, with `{limits}`");
            assert!(messages == 1000 && requests <= 150);
        }
    }
}
