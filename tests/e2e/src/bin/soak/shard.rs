//! One shard of a stream, with a poller that follows Lambda's contract. The emulator's own ignores reported failures.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use aws_sdk_lambda::primitives::Blob;
use parking_lot::Mutex;
use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use pontoon_e2e::event::{event, held};
use pontoon_e2e::stream_events::kinesis_record;
use serde_json::Value;

use crate::ledger::Message;

const BATCH_SIZE: usize = 100;

/// The records after the checkpoint.
#[derive(Default)]
pub struct Shard(Mutex<VecDeque<Value>>);

impl Shard {
    pub fn put(&self, message: Message) {
        self.0.lock().push_back(kinesis_record(message.0, &message.key().to_string(), message.body().to_string()));
    }

    pub fn lag(&self) -> usize {
        self.0.lock().len()
    }

    /// Everything from the first reported record on comes again, and so does the whole of a batch that fails.
    pub async fn poll(self: Arc<Self>, lambda: aws_sdk_lambda::Client, ingress: String) {
        loop {
            SystemClock.sleep(Duration::from_millis(250)).await;
            let batch = Vec::from_iter(self.0.lock().iter().take(BATCH_SIZE).cloned());
            if batch.is_empty() {
                continue;
            }
            let call = lambda.invoke().function_name(&ingress).payload(Blob::new(event(batch.clone()).to_string()));
            let Some(ended) = call.send().await.ok().filter(|ended| ended.function_error().is_none()) else { continue };
            let reply = serde_json::from_slice(ended.payload().expect("a reply").as_ref()).expect("a JSON reply");
            let is_held = |record: &Value| held(&reply).iter().any(|id| record["kinesis"]["sequenceNumber"] == *id);
            self.0.lock().drain(..batch.iter().position(is_held).unwrap_or(batch.len()));
        }
    }
}
