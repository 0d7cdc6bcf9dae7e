//! What is particular to the `kinesis` and `firehose` senders.

use pontoon_core::{Class, Reason};
use serde_json::json;

use crate::rig::{Dress, Kind, Rig, message, order, sized, sort};
use crate::stand_in::{Refusal, Trouble};

#[tokio::test]
async fn the_partition_key_is_the_template_then_the_ordering_key_then_the_id() {
    let (plain, keyed) =
        (Rig::new(Kind::Kinesis).await, Rig::with(Kind::Kinesis, json!({ "partition_key": "k-{$.n}" })).await);
    let ordered = |key: &str| message(order(1)).edit(|envelope| envelope.ordering_key = Some(key.into()));
    for (rig, sent, key) in [
        (&plain, message(order(1)), message(order(1)).envelope.id),
        (&plain, ordered("é 🙂"), "é 🙂".into()),
        (&plain, ordered(&"k".repeat(257)), pontoon_core::digest::digest(["k".repeat(257)])),
        (&keyed, ordered("other"), "k-1".into()),
    ] {
        assert_eq!(rig.deliver(sent).await.field("PartitionKey"), Some(&*key));
    }
    keyed.assert_poison(message("{}"), Reason::MISSING_KEY).await;
}

#[tokio::test]
async fn a_request_holds_one_record_of_a_key_and_stays_within_its_bytes() {
    let rig = Rig::with(Kind::Kinesis, json!({ "partition_key": "{k}" })).await;
    rig.deliver_all((0..6).map(|number| message(order(number)).header("k", ["a", "b", "c"][number % 3]))).await;
    assert_eq!(rig.request_sizes(), [3, 3]);
    for (kind, sizes) in [(Kind::Kinesis, vec![10, 1]), (Kind::Firehose, vec![3, 3, 3, 2])] {
        let rig = Rig::new(kind).await;
        rig.deliver_all((0..11).map(|number| message(sized(number, 1_000_000)))).await;
        assert_eq!(rig.request_sizes(), sizes);
    }
}

#[tokio::test]
async fn any_bytes_go_to_a_stream_and_a_firehose_record_ends_in_one_newline() {
    let (kinesis, firehose) = (Rig::new(Kind::Kinesis).await, Rig::new(Kind::Firehose).await);
    for body in [&b""[..], b"\xff\0"] {
        assert_eq!(kinesis.deliver(message(body)).await.body, body);
        assert_eq!(firehose.deliver(message(body)).await.body, body);
    }
    let ended = firehose.deliver(message("a\n")).await;
    assert_eq!((&ended.body[..], ended.field("Delimiter")), (&b"a"[..], Some("\n")));
    let bare = Rig::with(Kind::Firehose, json!({ "delimiter": "none" })).await;
    assert_eq!(bare.deliver(message("a")).await.field("Delimiter"), None);
}

#[tokio::test]
async fn a_stream_that_takes_no_records_blames_no_message() {
    let rig = Rig::new(Kind::Firehose).await;
    let words = "This operation is not permitted on KinesisStreamAsSource delivery stream type.";
    rig.trouble(order(1), Trouble::Call(Refusal::new(400, "InvalidArgumentException").saying(words)));
    assert_eq!(sort(&rig.fail(message(order(1))).await), (Class::Retryable, Reason::MISCONFIGURED));
}

#[tokio::test]
async fn a_stream_is_named_once_and_soundly() {
    let (senders, arn) = (Rig::new(Kind::Kinesis).await.senders, "arn:aws:kinesis:eu-west-1:111111111111:stream/a");
    let by_arn = senders.sender(Kind::Kinesis, json!({ "stream_name": null, "stream_arn": arn })).await;
    assert_eq!(by_arn.destination(None).unwrap().arn.as_deref(), Some(arn));
    for (kind, options, option) in [
        (Kind::Kinesis, json!({ "stream_arn": arn }), ""),
        (Kind::Kinesis, json!({ "stream_name": "a b" }), "stream_name"),
        (Kind::Kinesis, json!({ "stream_name": arn, "region": "us-east-1" }), "region"),
        (Kind::Kinesis, json!({ "max_record_bytes": 5 }), "max_record_bytes"),
        (Kind::Firehose, json!({ "delivery_stream_name": arn }), "delivery_stream_name"),
    ] {
        assert_eq!(senders.refused_option(kind, options).await, option);
    }
}
