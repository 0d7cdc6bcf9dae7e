//! The SQS Extended Client's pointers, written and read.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_aws::Payloads;
use pontoon_core::chain::Dispatch;
use pontoon_core::port::state::State;
use pontoon_core::{Class, Context, Entropy, Envelope, Fault, Header, Next, Outcome, Reason};
use pontoon_local::MemoryState;
use serde_json::{Value, json};

use crate::rig::{Kind, Rig, START, Senders, message, order, sized, sort};
use crate::stand_in::Refusal;

const CLASS: &str = "software.amazon.payloadoffloading.PayloadS3Pointer";
const SIZE: &str = "ExtendedPayloadSize";

#[derive(Default)]
struct Catch(Mutex<Option<Envelope>>);

#[async_trait]
impl Dispatch for Catch {
    async fn dispatch(&self, envelope: Envelope, _: Option<&str>) -> Result<Outcome, Fault> {
        *self.0.lock() = Some(envelope);
        Ok(Outcome::Delivered)
    }
}

/// What the rest of a route sees, when its receiver lists the bucket `payloads`.
pub async fn fetch(senders: &Senders, envelope: Envelope) -> Result<Envelope, Fault> {
    let (chain, catch) = ([Payloads::new(&senders.aws).fetcher(vec!["payloads".into()])], Catch::default());
    let state = State::new(Arc::new(MemoryState::new(senders.clock.clone())), Arc::new(Entropy::seeded(0)));
    Next::new(&chain, &catch, Context::new("route", START, &state, &*senders.clock)).run(envelope).await?;
    Ok(catch.0.into_inner().expect("it was dispatched"))
}

pub fn marked(body: impl Into<bytes::Bytes>) -> Envelope {
    Envelope::new("id", body, START).with_header(SIZE, Header::number(1))
}

fn pointer(class: &str, bucket: &str, key: &str) -> String {
    json!([class, { "s3BucketName": bucket, "s3Key": key }]).to_string()
}

#[tokio::test]
async fn a_body_over_the_limit_becomes_a_pointer_that_reads_back() {
    for (kind, limit) in [(Kind::Sqs, 1 << 20), (Kind::Sns, 256 << 10)] {
        let rig = Rig::with(kind, json!({ "payload_bucket": "payloads" })).await;
        assert_eq!(rig.deliver(message(sized(1, limit))).await.body.len(), limit);
        let sent = message(sized(1, limit + 1));
        let received = rig.deliver(sent.clone()).await;
        let location = json!({ "s3BucketName": "payloads", "s3Key": format!("pontoon/{}", sent.id) });
        assert_eq!(serde_json::from_slice::<Value>(&received.body).unwrap(), json!([CLASS, location]));
        assert_eq!(received.headers[SIZE], Header::number(limit + 1));

        let fetched = fetch(&rig.senders, marked(received.body)).await.unwrap();
        assert!(fetched.body == sent.envelope.body && fetched.headers.is_empty());
    }
}

#[tokio::test]
async fn no_pointer_is_sent_unless_its_object_was_written() {
    let rig = Rig::with(Kind::Sqs, json!({ "payload_bucket": "payloads", "offload_over": 10 })).await;
    for refusal in [Refusal::new(403, "AccessDenied"), Refusal::new(400, "InvalidArgument")] {
        rig.stand_in.world().s3_refusal = Some(refusal);
        assert_eq!(sort(&rig.fail(message(order(1))).await), (Class::Retryable, Reason::MISCONFIGURED));
    }
    assert!(rig.request_sizes().is_empty());
}

#[tokio::test]
async fn a_pointer_out_of_the_listed_buckets_is_poison_and_is_not_followed() {
    let rig = Rig::new(Kind::Sqs).await;
    let bodies = [
        pointer(CLASS, "private", "key"),
        pointer(CLASS, "payloads", "../private/key"),
        pointer(CLASS, "payloads", ""),
        pointer("another.Class", "payloads", "key"),
        order(1),
    ];
    for body in bodies {
        assert_eq!(sort(&fetch(&rig.senders, marked(body)).await.unwrap_err()), (Class::Poison, Reason::UNWRAP_FAILED));
    }
    let unmarked = Envelope::new("id", pointer(CLASS, "payloads", "key"), START);
    assert_eq!(fetch(&rig.senders, unmarked.clone()).await, Ok(unmarked));
    assert_eq!(rig.stand_in.world().object_requests, 0);
}

#[tokio::test]
async fn an_old_clients_pointer_is_read_too() {
    let rig = Rig::new(Kind::Sqs).await;
    rig.stand_in.world().objects.insert("/payloads/key".into(), "payload".into());
    let old = Envelope::new("id", pointer("com.amazon.sqs.javamessaging.MessageS3Pointer", "payloads", "key"), START);
    let fetched = fetch(&rig.senders, old.with_header("SQSLargePayloadSize", Header::number(7))).await;
    assert_eq!(fetched.unwrap().body, "payload");
}

#[tokio::test]
async fn a_missing_or_huge_payload_is_a_dead_letter_and_an_outage_is_not() {
    let rig = Rig::new(Kind::Sqs).await;
    let failure = async || sort(&fetch(&rig.senders, marked(pointer(CLASS, "payloads", "key"))).await.unwrap_err());
    assert_eq!(failure().await, (Class::InvalidForState, Reason::UNWRAP_FAILED));
    rig.stand_in.world().objects.insert("/payloads/key".into(), vec![0; (16 << 20) + 1].into());
    assert_eq!(failure().await, (Class::Poison, Reason::TOO_LARGE));
    rig.stand_in.world().s3_refusal = Some(Refusal::new(503, "SlowDown"));
    assert_eq!(failure().await, (Class::Retryable, Reason::THROTTLED));
}
