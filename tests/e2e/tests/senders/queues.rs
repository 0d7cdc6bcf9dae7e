//! SQS and SNS, which lay a message out in the same way.

use pontoon_core::headers::{DELIVERY_ID, HOPS};
use pontoon_core::{Class, Header, Reason};
use serde_json::{Value, json};

use crate::rig::{Dress, Kind, Rig, TOPIC_ARN, TRACE, message, order, sized, sort, template};
use crate::stand_in::{Refusal, Trouble};

async fn both(options: Value) -> [Rig; 2] {
    [Rig::with(Kind::Sqs, options.clone()).await, Rig::with(Kind::Sns, options).await]
}

async fn both_fifo() -> [Rig; 2] {
    let topic = json!({ "topic_arn": format!("{TOPIC_ARN}.fifo") });
    [Rig::with(Kind::Sqs, json!({ "queue_name": "orders.fifo" })).await, Rig::with(Kind::Sns, topic).await]
}

#[tokio::test]
async fn attributes_count_toward_a_requests_size() {
    for (rig, limit) in both(json!({})).await.into_iter().zip([1 << 20, 256 << 10]) {
        let note = "n".repeat(200);
        rig.deliver_all((0..4).map(|n| message(sized(n, limit / 4 - 150)).header("note", &note))).await;
        assert_eq!(rig.request_sizes(), [3, 1]);
    }
}

#[tokio::test]
async fn a_fifo_request_holds_one_message_of_each_group() {
    for rig in both_fifo().await {
        let keyed = |n| message(order(n)).edit(|envelope| envelope.ordering_key = Some(format!("key-{}", n % 3)));
        rig.deliver_all((0..7).map(keyed)).await;
        assert_eq!(rig.request_sizes(), [3, 3, 1]);
    }
}

#[tokio::test]
async fn a_fifo_message_is_deduplicated_by_its_delivery_id_and_grouped_by_its_key() {
    for rig in both_fifo().await {
        let group = async |key: Option<&str>, source_group: Option<&str>| {
            let sent = message(order(1)).edit(|envelope| {
                (envelope.ordering_key, envelope.group_id) = (key.map(Into::into), source_group.map(Into::into));
            });
            let received = rig.deliver(sent.clone()).await;
            assert_eq!(received.field("MessageDeduplicationId"), Some(&*sent.id));
            received.fields["MessageGroupId"].clone()
        };
        assert_eq!(group(Some("key"), Some("group")).await, "key");
        assert_eq!(group(None, Some("group")).await, "group");
        assert_eq!(group(None, None).await, message(order(1)).envelope.id);
        for illegal in ["two words", "é", &"k".repeat(129)] {
            assert_eq!(group(Some(illegal), None).await, group(Some(illegal), None).await);
            assert_ne!(group(Some(illegal), None).await, group(Some("other words"), None).await);
        }
    }
}

#[tokio::test]
async fn message_group_id_names_the_group_on_a_fifo_or_a_standard_destination() {
    let grouped = |name: &str, value: String| json!({ name: value, "message_group_id": "sku-{$.sku}" });
    for suffix in [".fifo", ""] {
        let queue = Rig::with(Kind::Sqs, grouped("queue_name", format!("orders{suffix}"))).await;
        for rig in [queue, Rig::with(Kind::Sns, grouped("topic_arn", format!("{TOPIC_ARN}{suffix}"))).await] {
            let keyed = message(r#"{"sku":7}"#).edit(|envelope| envelope.ordering_key = Some("key".into()));
            assert_eq!(rig.deliver(keyed).await.field("MessageGroupId"), Some("sku-7"));
            for keyless in ["{}", r#"{"sku":""}"#] {
                rig.assert_poison(message(keyless), Reason::MISSING_KEY).await;
            }
        }
    }
}

#[tokio::test]
async fn delay_seconds_is_sent_and_is_refused_where_sqs_would_refuse_it() {
    let rig = Rig::with(Kind::Sqs, json!({ "delay_seconds": 900 })).await;
    assert_eq!(rig.deliver(message("a")).await.field("DelaySeconds"), Some("900"));
    assert!(rig.sender.destination(Some(&template("{a}.fifo"))).unwrap_err().contains("FIFO"));
    assert_eq!(rig.senders.refused_option(Kind::Sqs, json!({ "delay_seconds": 901 })).await, "delay_seconds");
    let fifo = Rig::with(Kind::Sqs, json!({ "queue_name": "orders.fifo", "delay_seconds": 1 })).await;
    assert!(fifo.sender.destination(None).unwrap_err().contains("FIFO"));
}

#[tokio::test]
async fn a_delay_that_is_off_leaves_the_queues_own_in_force() {
    for off in [json!(0), json!("0"), json!(false), json!("Off"), json!("no")] {
        let rig = Rig::with(Kind::Sqs, json!({ "delay_seconds": off })).await;
        assert_eq!(rig.deliver(message("a")).await.field("DelaySeconds"), None);
        let fifo = Rig::with(Kind::Sqs, json!({ "queue_name": "orders.fifo", "delay_seconds": off })).await;
        assert!(fifo.sender.destination(None).is_ok());
    }
}

#[tokio::test]
async fn attributes_keep_their_types_and_values() {
    let typed = [
        ("big", Header::number("12345678901234567890123456789012345678")),
        ("count", Header::new("Number.int", "007")),
        ("image", Header::new("Binary.png", vec![0, 255, 10])),
        ("Text.1", Header::new("String.json", "{\"é\": 1}\n")),
    ];
    for rig in both(json!({})).await {
        let sent = typed.iter().fold(message(order(1)), |sent, (name, header)| sent.typed(name, header.clone()));
        assert_eq!(rig.deliver(sent.clone()).await.headers, sent.envelope.headers);
    }
}

#[tokio::test]
async fn the_users_attributes_come_first_and_then_the_hop_count() {
    for rig in both(json!({})).await {
        for (own, bridges) in [(8, &[HOPS, DELIVERY_ID][..]), (9, &[HOPS]), (10, &[])] {
            let names: Vec<_> = rig.deliver(message(order(1)).headers(own)).await.headers.into_keys().collect();
            assert_eq!(names.len(), 10);
            assert_eq!(names[own..], *bridges);
        }
    }
}

#[tokio::test]
async fn the_bridges_attributes_give_way_when_no_bytes_are_left() {
    let rig = Rig::new(Kind::Sqs).await;
    let full = |spare: usize| message(sized(1, (1 << 20) - "h0Stringv".len() - spare)).headers(1);
    assert!(rig.deliver(full(0)).await.headers.keys().eq(["h0"]));
    assert!(rig.deliver(full(25)).await.headers.keys().eq(["h0", HOPS]));
    rig.assert_poison(full(0).headers(2), Reason::TOO_LARGE).await;
}

#[tokio::test]
async fn an_attribute_that_cannot_travel_is_poison_unless_the_user_said_to_drop_it() {
    let illegal = [
        (":authority", Header::text("v")),
        ("aws.Thing", Header::text("v")),
        ("AMAZON.thing", Header::text("v")),
        ("a..b", Header::text("v")),
        (&"n".repeat(257), Header::text("v")),
        ("escape", Header::text("\u{1b}")),
        ("digits", Header::number("1".repeat(39))),
        ("word", Header::number("ten")),
        ("typed", Header::new("Boolean", "true")),
    ];
    let dropping = both(json!({ "on_header_overflow": "drop" })).await;
    for (strict, lenient) in both(json!({})).await.into_iter().zip(dropping) {
        for (name, header) in &illegal {
            let sent = message(order(1)).typed(name, header.clone());
            strict.assert_poison(sent.clone(), Reason::INVALID_HEADER).await;
            assert!(lenient.deliver(sent).await.headers.keys().eq([HOPS, DELIVERY_ID]), "{name}");
        }
        strict.assert_poison(message(order(1)).headers(11), Reason::INVALID_HEADER).await;
        assert_eq!(lenient.deliver(message(order(1)).headers(11)).await.headers.len(), 10);
    }
}

#[tokio::test]
async fn an_empty_header_is_left_out_and_uses_no_place() {
    for rig in both(json!({})).await {
        let received = rig.deliver(message(order(1)).headers(10).header("coupon", "")).await;
        assert!(received.headers.len() == 10 && !received.headers.contains_key("coupon"));
    }
}

#[tokio::test]
async fn forward_headers_is_an_allow_list_that_spares_the_bridges_own() {
    for rig in both(json!({ "forward_headers": ["h11", "h3"] })).await {
        let received = rig.deliver(message(order(1)).headers(12).header(":path", "/")).await;
        assert!(received.headers.keys().eq(["h11", "h3", HOPS, DELIVERY_ID]));
    }
}

#[tokio::test]
async fn a_body_that_is_not_text_is_encoded_and_marked_or_else_rejected() {
    let cases: [(&[u8], _, _); 4] = [
        (b"\xff\x00", "/wA=", "base64"),
        (b"a\x00", "YQA=", "base64"),
        ("\u{ffff}".as_bytes(), "77+/", "base64"),
        (b"", "-", "empty"),
    ];
    let rejecting = both(json!({ "on_binary_body": "reject" })).await;
    for (rig, rejecting) in both(json!({})).await.into_iter().zip(rejecting) {
        for (body, text, encoding) in cases {
            let received = rig.deliver(message(body)).await;
            assert_eq!((&received.body[..], received.header("x-body-encoding")), (text.as_bytes(), Some(encoding)));
            rejecting.assert_poison(message(body), Reason::INVALID_BODY).await;
        }
        rig.assert_poison(message(&b"\xff"[..]).headers(10), Reason::INVALID_HEADER).await;
    }
}

#[tokio::test]
async fn the_subject_is_an_attribute_and_snss_own_field_gets_it_when_legal() {
    let [sqs, sns] = both(json!({})).await;
    assert_eq!(sqs.deliver(message(order(1)).about("a/b")).await.header("Subject"), Some("a/b"));
    for (subject, fits) in [("a/b", true), ("two\nlines", false), (&"s".repeat(100), false)] {
        let received = sns.deliver(message(order(1)).about(subject)).await;
        assert_eq!((received.header("Subject"), received.field("Subject")), (Some(subject), fits.then_some(subject)));
    }
}

#[tokio::test]
async fn an_address_names_a_queue_beside_the_senders_and_nothing_else() {
    let rig = Rig::new(Kind::Sqs).await;
    let to = |address, value| message(order(1)).header("q", value).to(address);
    rig.deliver_all(["eu", "us", "eu"].map(|region| to("orders-{q}", region))).await;
    let mut queues: Vec<_> = rig.accepted().into_iter().map(|received| received.target).collect();
    queues.sort();
    assert_eq!(queues, ["orders-eu", "orders-eu", "orders-us"]);
    for value in ["..", "a b", "a?Action=PurgeQueue", "pontoon-mqtt"] {
        rig.assert_poison(to("{q}", value), Reason::INVALID_ADDRESS).await;
    }
    assert!(rig.sender.destination(Some(&template("a/{q}"))).is_err());
    let destination = rig.sender.destination(Some(&template("orders-{q}"))).unwrap();
    assert_eq!(destination.arn.unwrap(), "arn:aws:sqs:us-east-1:000000000000:orders-*");
}

#[tokio::test]
async fn a_queues_own_lower_limit_is_learned_from_its_refusal() {
    let rig = Rig::new(Kind::Sqs).await;
    rig.stand_in.world().queue_limit = Some(1024);
    let results = rig.send_all([100, 1024, 1025].map(|bytes| message(sized(0, bytes)))).await;
    let results: Vec<_> = results.iter().map(|result| result.as_ref().err().map(sort)).collect();
    assert_eq!(results, [None, None, Some((Class::Poison, Reason::TOO_LARGE))]);
    assert_eq!(rig.accepted().len(), 2);
}

#[tokio::test]
async fn a_key_or_a_destination_at_fault_keeps_the_message() {
    let [sqs, sns] = both(json!({})).await;
    let cases = [
        (&sqs, Refusal::new(400, "KMS.ThrottlingException"), Reason::THROTTLED),
        (&sqs, Refusal::new(400, "KmsDisabled"), Reason::MISCONFIGURED),
        (&sqs, Refusal::new(400, "AWS.SimpleQueueService.NonExistentQueue"), Reason::MISCONFIGURED),
        (&sqs, Refusal::new(400, "NeverSeenBefore"), Reason::UNAVAILABLE),
        (&sns, Refusal::new(400, "InvalidParameter").saying("Invalid parameter: TopicArn"), Reason::MISCONFIGURED),
    ];
    for (rig, refusal, reason) in cases {
        for trouble in [Trouble::Call, Trouble::Entry] {
            rig.trouble(order(1), trouble(refusal.clone()));
            assert_eq!(sort(&rig.fail(message(order(1))).await), (Class::Retryable, reason.clone()), "{refusal:?}");
        }
    }
}

#[tokio::test]
async fn on_sns_only_a_sampled_trace_costs_a_request_of_its_own() {
    let rig = Rig::new(Kind::Sns).await;
    let unsampled = |n| message(order(n)).traced(&format!("Root=1-5759e988-{n:024};Sampled=0"));
    rig.deliver_all([unsampled(0), message(order(1)).traced(TRACE), unsampled(2), message(order(3))]).await;
    assert_eq!(rig.request_sizes(), [3, 1]);
    for received in rig.accepted() {
        assert_eq!(received.field("TraceHeader"), (received.body == order(1)).then_some(TRACE));
    }
}

#[tokio::test]
async fn wrong_options_are_refused_by_name() {
    let senders = Rig::new(Kind::Sqs).await.senders;
    let cases = [
        (Kind::Sqs, "queue_name", json!("a/b")),
        (Kind::Sqs, "region", json!("example.com/eu-1")),
        (Kind::Sqs, "offload_over", json!(1)),
        (Kind::Sqs, "payload_bucket", json!("Not A Bucket")),
        (Kind::Sns, "topic_arn", json!("orders")),
        (Kind::Sns, "max_message_bytes", json!(1 << 21)),
        (Kind::EventBridge, "source", json!("aws.s3")),
        (Kind::EventBridge, "detail_type", json!("d".repeat(129))),
        (Kind::EventBridge, "event_bus_name", json!("two words")),
        (Kind::Mqtt, "qos", json!(2)),
        (Kind::Mqtt, "default_topic", json!("a/#")),
        (Kind::Mqtt, "endpoint", json!("tcp://localhost:1883")),
        (Kind::Mqtt, "endpoint", json!("http://example.com")),
        (Kind::Http, "url", json!("http://example.com")),
        (Kind::Http, "url", json!("https://user:password@example.com")),
        (Kind::Http, "method", json!("GET")),
        (Kind::Http, "headers", json!({ "Host": "example.com" })),
        (Kind::Http, "headers", json!({ "x-note": "a\r\nb: c" })),
        (Kind::Http, "hmac_secret", json!("in the clear")),
    ];
    for (kind, option, value) in cases {
        assert_eq!(senders.refused_option(kind, json!({ option: value })).await, option);
    }
}
