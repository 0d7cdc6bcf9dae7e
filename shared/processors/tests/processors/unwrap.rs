use pontoon_core::{Class, Header, Reason};
use pontoon_testkit::TestBridge;
use serde_json::json;

use crate::support::{SECOND, pass};

async fn receiving(receiver: &str) -> TestBridge {
    let rest = "senders: [{ id: out, transport: sqs }]\nroutes: [{ id: r, receiver_id: in, bindings: [out] }]";
    TestBridge::new(&format!("receivers: [{{ id: in, {receiver} }}]\n{rest}")).await
}

pub async fn unwrapping(wrapper: &str) -> TestBridge {
    receiving(&format!("transport: sqs, options: {{ queue: ingress, unwrap: {wrapper} }}")).await
}

#[tokio::test(start_paused = true)]
async fn sns_gives_the_message_its_subject_and_its_typed_attributes() {
    let attributes = json!({ "n": { "Type": "Number", "Value": "1.50" }, "b": { "Type": "Binary", "Value": "/w==" } });
    let body = json!({ "Type": "Notification", "Message": "hello", "Subject": "hi", "MessageAttributes": attributes });
    let sent = pass(&unwrapping("sns").await, body.to_string()).await.unwrap();
    assert_eq!((&sent.body[..], sent.subject.as_deref()), (&b"hello"[..], Some("hi")));
    assert_eq!([&sent.headers["n"], &sent.headers["b"]], [&Header::number("1.50"), &Header::binary(vec![0xff])]);
}

#[tokio::test(start_paused = true)]
async fn eventbridge_gives_the_detail_as_written_and_ends_a_loop() {
    let event = |hops| {
        format!(
            r#"{{"source":"s","detail-type":"t","resources":["arn:pontoon:bridge:::hops/{hops}"],"detail":{{"p": 1.50}}}}"#
        )
    };
    let bridge = unwrapping("eventbridge").await;
    let sent = pass(&bridge, event(7)).await.unwrap();
    assert_eq!((&sent.body[..], sent.hops()), (&br#"{"p": 1.50}"#[..], 8));
    assert_eq!(pass(&bridge, event(8)).await.unwrap_err().reason, Reason::MAX_HOPS);
}

#[tokio::test(start_paused = true)]
async fn s3_names_the_object_and_acknowledges_the_test_event() {
    let bridge = unwrapping("s3").await;
    let record =
        json!({ "eventName": "ObjectCreated:Put", "s3": { "bucket": { "name": "b" }, "object": { "key": "a+b%2B" } } });
    let sent = pass(&bridge, json!({ "Records": [record] }).to_string()).await.unwrap();
    assert_eq!(sent.header_text("s3.key"), Some("a b+"));
    assert_eq!(pass(&bridge, r#"{"Event":"s3:TestEvent"}"#).await.unwrap_err().class, Class::Filtered);
    bridge.assert_held(&[]);
}

#[tokio::test(start_paused = true)]
async fn a_cut_emoji_in_a_wrappers_own_text_stops_nothing() {
    for (wrapper, body) in [
        ("sns", r#"{"Type":"Notification","Subject":"a\ud83d","Message":"\ud83d"}"#),
        ("eventbridge", r#"{"source":"\ud83d","detail-type":"a\ud83d","detail":{}}"#),
    ] {
        assert_eq!(pass(&unwrapping(wrapper).await, body).await.unwrap().subject.as_deref(), Some("a\u{fffd}"));
    }
}

#[tokio::test(start_paused = true)]
async fn anything_else_is_a_dead_letter_as_it_arrived() {
    for wrapper in ["sns", "eventbridge", "s3"] {
        let bridge = unwrapping(wrapper).await;
        assert_eq!(pass(&bridge, "[]").await.unwrap_err().reason, Reason::UNWRAP_FAILED);
        assert_eq!(bridge.dead_letters().await[0].message.body.as_deref(), Some("[]"));
    }
}

#[tokio::test(start_paused = true)]
async fn mqtt_gives_exact_bytes_and_no_device_can_pose_as_another() {
    let bridge = receiving("transport: mqtt, topics: ['a/#']").await;
    let properties = json!([{ "MQTT.client-id": "forged" }, { "colour": "red" }]);
    for (data, bytes) in [("AP8=", &b"\0\xff"[..]), ("", b"")] {
        let publish = json!({ "receiver": "in", "topic": "a/b", "data": data, "client_id": "real", "user_properties": properties });
        let sent = pass(&bridge, publish.to_string()).await.unwrap();
        assert_eq!((&sent.body[..], sent.subject.as_deref()), (bytes, Some("a/b")));
        assert_eq!(
            ["mqtt.client-id", "MQTT.client-id", "colour"].map(|name| sent.header_text(name)),
            [Some("real"), None, Some("red")]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn facts_about_the_origin_are_fields_that_reach_the_drainer_and_yield_to_a_header() {
    let routes = "
receivers: [{ id: in, transport: sqs, options: { queue: ingress, unwrap: [sns, s3] } }]
senders: [{ id: out, transport: mqtt }]
bindings: [{ id: b, sender_id: out, address: '{meta.sns.message_id}/{meta.s3.sequencer}' }]
routes: [{ id: r, receiver_id: in, bindings: [b], delivery_mode: shared_outbox }]";
    let object = json!({ "key": "k", "sequencer": "0A" });
    let event = json!({ "Records": [{ "eventName": "e", "s3": { "bucket": { "name": "b" }, "object": object } }] });
    let mut body = json!({ "Type": "Notification", "MessageId": "n-1", "Message": event.to_string() });
    let bridge = TestBridge::new(routes).await;
    bridge.push(body.to_string());
    body["MessageAttributes"] = json!({ "meta.s3.sequencer": { "Type": "String", "Value": "theirs" } });
    bridge.push(body.to_string());
    bridge.run_for(SECOND).await;

    let accepted = bridge.destinations().accepted();
    let mut topics: Vec<_> = accepted.iter().map(|sent| sent.outgoing.address.as_ref().unwrap().to_string()).collect();
    topics.sort();
    assert_eq!(topics, ["n-1/0A", "n-1/theirs"]);
}
