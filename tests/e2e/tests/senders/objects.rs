//! What is particular to the `s3` sender.

use std::time::Duration;

use pontoon_core::{Class, Header, Reason};
use pontoon_e2e::objects::json_lines;
use serde_json::json;

use crate::rig::{Dress, Kind, Rig, message, order, sort};
use crate::stand_in::{Refusal, Trouble};

fn keys(rig: &Rig) -> Vec<String> {
    rig.stand_in.world().objects.keys().cloned().collect()
}

#[tokio::test]
async fn any_body_survives_in_one_line_of_one_object() {
    let (rig, bodies) =
        (Rig::new(Kind::S3).await, [&b"{\r\n \"a\": 1.10\n}\n"[..], b"", b"\xff\0\n", b"a\xe2\x80\xa8b"]);
    rig.deliver_all(bodies.map(message)).await;
    assert!(rig.accepted().iter().map(|line| &line.body).eq(&bodies));
    let [key] = &keys(&rig)[..] else { panic!("{:?}", keys(&rig)) };
    assert!(key.starts_with("/lake/out/dt%3D2021-02-25/20210225T150210000Z-") && key.ends_with(".jsonl.gz"), "{key}");
}

/// Users' tables depend on these names, and on the layout.
#[tokio::test]
async fn a_record_is_as_the_manual_shows_it() {
    let rig = Rig::with(Kind::S3, json!({ "compression": "none", "time_partition": "hour", "prefix": "/a/b" })).await;
    let sent = message("{}").about("new").typed("n", Header::number(2)).edit(|it| it.ordering_key = Some("k".into()));
    rig.deliver(sent.clone()).await;
    let (key, content) = rig.stand_in.world().objects.pop_first().unwrap();
    assert!(key.starts_with("/lake/a/b/dt%3D2021-02-25/hour%3D15/") && key.ends_with(".jsonl"), "{key}");
    let record = json!({
        "id": sent.envelope.id, "delivery_id": sent.id, "sent_at": "2021-02-25T15:02:10.000Z", "subject": "new",
        "ordering_key": "k", "headers": { "n": "2", "x-bridge.hops": "3" }, "body": "{}",
    });
    assert_eq!(json_lines(&key, &content), [record]);
}

#[tokio::test]
async fn with_format_body_a_line_is_the_json_alone() {
    let rig = Rig::with(Kind::S3, json!({ "format": "body", "compression": "none" })).await;
    rig.deliver_all([message("\u{feff}{\r\n\"a\": 1.10, \"b\": \"x\\ny\"\n}\n"), message("[]")]).await;
    assert_eq!(rig.stand_in.world().objects.pop_first().unwrap().1, "{\"a\": 1.10, \"b\": \"x\\ny\"}\n[]\n");
    rig.assert_poison(message("text"), Reason::INVALID_BODY).await;
}

#[tokio::test]
async fn a_value_stays_within_its_level_of_the_prefix() {
    let rig = Rig::with(Kind::S3, json!({ "prefix": "orders/{shop}", "time_partition": "none" })).await;
    let from = |shop: &str| message(order(1)).header("shop", shop);
    assert_eq!(rig.sender.preview(&from("../a b")).unwrap()["key"], "orders/..%2Fa%20b/*.jsonl.gz");
    rig.assert_poison(from(".."), Reason::INVALID_ADDRESS).await;
    rig.assert_poison(from(&"é".repeat(200)), Reason::INVALID_ADDRESS).await;
    rig.assert_poison(from(""), Reason::MISSING_KEY).await;
    rig.deliver_all(["a", "b", "a"].map(from)).await;
    assert_eq!(rig.request_sizes(), [2, 1]);
    assert_eq!(rig.sender.send_in_order(&from("a"), &[&from("a"), &from("b"), &from("a")]).await, Ok(1));
    assert_eq!(rig.sender.destination(None).unwrap().arn.unwrap(), "arn:aws:s3:::lake/orders/*/*");
}

#[tokio::test]
async fn no_object_takes_the_place_of_another_and_one_keys_objects_sort_in_order() {
    let options = json!({ "format": "body", "compression": "none" });
    let rig = Rig::with(Kind::S3, options.clone()).await;
    let other_copy = rig.senders.sender(Kind::S3, options.clone()).await;
    let mut twin = message("1");
    twin.id = "another delivery of the same body, in the same millisecond".into();
    rig.deliver(message("1")).await;
    other_copy.send(twin).await.unwrap();
    // A third copy repeats the first one's very write, and S3 answers 412.
    rig.senders.sender(Kind::S3, options).await.send(message("1")).await.unwrap();
    for body in ["2", "3", "4", "5"] {
        rig.deliver(message(body)).await;
    }
    let contents = Vec::from_iter(rig.stand_in.world().objects.values().cloned());
    assert_eq!(contents, ["1\n", "1\n", "2\n", "3\n", "4\n", "5\n"]);

    rig.senders.clock.advance(Duration::from_secs(1));
    rig.trouble("6", Trouble::Call(Refusal::new(409, "ConditionalRequestConflict")));
    assert_eq!(sort(&rig.fail(message("6")).await).0, Class::Retryable);
}

#[tokio::test]
async fn a_bucket_and_a_prefix_are_checked_at_load() {
    let senders = Rig::new(Kind::S3).await.senders;
    for (option, value) in [("bucket", "s3://lake/a"), ("prefix", "a//b"), ("prefix", "a/../b"), ("region", "EU")] {
        assert_eq!(senders.refused_option(Kind::S3, json!({ option: value })).await, option);
    }
}
