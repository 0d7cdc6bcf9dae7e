//! Holding messages in their queue.

use std::time::Duration;

use futures::future::join_all;
use pontoon_aws::SqsSource;
use pontoon_core::port::source::{Receipt, Source};
use serde_json::json;

use crate::rig::{Kind, Rig};
use crate::stand_in::Refusal;

const QUEUE: &str = "arn:aws:sqs:us-east-1:000000000000:in";

#[tokio::test]
async fn delays_share_a_request_are_rounded_up_and_fail_one_by_one() {
    let rig = Rig::new(Kind::Sqs).await;
    let failed = json!({ "Id": "1", "Code": "ReceiptHandleIsInvalid", "SenderFault": true });
    rig.reply(Ok(json!({ "Successful": [{ "Id": "0" }, { "Id": "2" }], "Failed": [failed] })));
    let source = SqsSource::new(&rig.senders.aws);
    let receipt = Receipt { queue: QUEUE.into(), handle: "handle".into(), receive_count: 1 };
    let delays = [Duration::from_millis(1001), Duration::ZERO, Duration::MAX];
    let results = join_all(delays.map(|delay| source.delay(&receipt, delay))).await;
    assert!(results.iter().map(Result::is_ok).eq([true, false, true]));

    let calls = rig.stand_in.world().calls.clone();
    let [(_, request)] = &calls[..] else { panic!("one request was expected: {calls:?}") };
    assert_eq!(request["QueueUrl"], format!("{}/000000000000/in", rig.stand_in.url));
    assert!((0..3).map(|n| &request["Entries"][n]["VisibilityTimeout"]).eq(&[json!(2), json!(0), json!(41_400)]));
}

#[tokio::test]
async fn retention_is_asked_for_rarely_and_the_last_answer_outlasts_a_failure() {
    let rig = Rig::new(Kind::Sqs).await;
    let source = SqsSource::new(&rig.senders.aws);
    rig.reply(Ok(json!({ "Attributes": { "MessageRetentionPeriod": "60" } })));
    rig.reply(Err(Refusal::new(400, "RequestThrottled")));
    for calls in [1, 1, 2] {
        assert_eq!(source.retention(QUEUE).await, Some(Duration::from_secs(60)));
        assert_eq!(rig.stand_in.world().calls.len(), calls);
        rig.senders.clock.advance(Duration::from_secs(200));
    }
}
