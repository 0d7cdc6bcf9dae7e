//! Sends that are ready together share requests, whichever function makes them and whatever gates they pass.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use pontoon_core::batch::{BatchCall, Batcher};
use pontoon_core::port::sender::{Outgoing, Sender};
use pontoon_core::route::{QueueRef, Stack};
use pontoon_core::{Clock, Envelope, Fault, Message, async_trait};
use pontoon_engine::Wake;
use pontoon_testkit::{MemorySource, TestClock};

use crate::support::{MINUTE, bridge_on};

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

#[tokio::test(start_paused = true)]
async fn a_thousand_messages_take_150_requests_at_most() {
    let (clock, arn): (Arc<dyn Clock>, _) =
        (Arc::new(TestClock::new()), Stack::offline().queue_arn(&QueueRef::named("in")));
    for mode in ["direct_hold", "shared_outbox"] {
        for limits in ["", "rate_limit: { max_requests: 1000000, window: 1m }", "max_in_flight: 200"] {
            let (queue, source) = (Queue::default(), MemorySource::new(clock.clone()));
            let sender = Arc::new(Batching(Batcher::new(queue.clone())));
            let bridge = bridge_on(sender, &clock, &format!("receiver_id: in, delivery_mode: {mode}"), limits);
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
