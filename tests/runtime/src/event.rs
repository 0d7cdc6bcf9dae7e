//! SQS events, for a test that invokes ingress itself.

use std::sync::atomic::{AtomicU64, Ordering};

use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use serde_json::{Value, json};

use crate::orders::uuid;

/// A new message from the queue with this ARN.
pub fn record(queue: &str, body: impl ToString) -> Value {
    static MADE: AtomicU64 = AtomicU64::new(0);
    let id = uuid(&mut fastrand::Rng::with_seed(!MADE.fetch_add(1, Ordering::Relaxed)));
    json!({
        "messageId": id,
        "receiptHandle": format!("{id:-<400}"),
        "body": body.to_string(),
        "attributes": {
            "ApproximateReceiveCount": "1",
            "SentTimestamp": SystemClock.now().as_millis().to_string(),
            "SenderId": "000000000000",
            "ApproximateFirstReceiveTimestamp": SystemClock.now().as_millis().to_string(),
        },
        "messageAttributes": {},
        "md5OfBody": "0".repeat(32),
        "eventSource": "aws:sqs",
        "eventSourceARN": queue,
        "awsRegion": "us-east-1",
    })
}

pub fn event(records: impl IntoIterator<Item = Value>) -> Value {
    json!({ "Records": Value::from_iter(records) })
}

/// The ids that ingress's reply holds.
pub fn held(reply: &Value) -> Vec<&str> {
    let failures = reply["batchItemFailures"].as_array().expect("a partial batch response");
    failures.iter().map(|failure| failure["itemIdentifier"].as_str().expect("an id")).collect()
}
