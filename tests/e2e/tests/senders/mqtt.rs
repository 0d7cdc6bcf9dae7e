//! What is special to IoT Core.

use std::time::Duration;

use pontoon_aws::SignedClient;
use pontoon_core::{Class, Header, Reason};
use serde_json::json;

use crate::rig::{Dress, Kind, Rig, Senders, TRACE, message, order, sort, template};
use crate::stand_in::{Refusal, StandIn, Trouble};

#[tokio::test]
async fn a_publish_is_qos_1_and_not_retained_unless_the_options_say_so() {
    for (options, qos, retain) in [(json!({}), "1", "false"), (json!({ "qos": 0, "retain": true }), "0", "true")] {
        let received = Rig::with(Kind::Mqtt, options).await.deliver(message(order(1))).await;
        assert_eq!((received.field("qos"), received.field("retain")), (Some(qos), Some(retain)));
    }
}

#[tokio::test]
async fn binary_and_empty_payloads_go_as_they_are() {
    let rig = Rig::new(Kind::Mqtt).await;
    for body in [&b"\xff\x00"[..], b""] {
        assert_eq!(rig.deliver(message(body)).await.body, body);
    }
}

#[tokio::test]
async fn headers_become_user_properties_within_8_kb() {
    let rig = Rig::new(Kind::Mqtt).await;
    let received = rig.deliver(message(order(1)).header("é \"", "🙂").typed("raw", Header::binary(vec![255]))).await;
    assert_eq!((received.header("é \""), received.header("raw")), (Some("🙂"), Some("/w==")));

    let filled = |bytes: usize| message(order(1)).traced(TRACE).header("h", &"v".repeat(bytes - 1));
    assert!(rig.deliver(filled(8192)).await.headers.keys().eq(["h"]));
    rig.assert_poison(filled(8193), Reason::TOO_LARGE).await;
    rig.assert_poison(message(order(1)).header("h", "\0"), Reason::INVALID_HEADER).await;
}

#[tokio::test]
async fn a_value_stays_one_level_of_the_topic() {
    let rig = Rig::new(Kind::Mqtt).await;
    for value in ["a b", "a?qos=0", "a%2Fb", "..", "é"] {
        let received = rig.deliver(message(order(1)).header("key", value).to("devices/{key}/in")).await;
        assert_eq!(received.target, format!("devices/{value}/in"));
    }
    for value in ["a/b", "+", "#", "$aws", "", "a\n"] {
        let fault = template("{key}/in").address(&message(order(1)).header("key", value).envelope).unwrap_err();
        assert_eq!(sort(&fault), (Class::Poison, Reason::INVALID_ADDRESS));
    }
    for value in ["..", &"t".repeat(257)] {
        rig.assert_poison(message(order(1)).header("key", value).to("{key}"), Reason::INVALID_ADDRESS).await;
    }
}

#[tokio::test]
async fn the_subject_is_the_topic_of_last_resort_and_cannot_reach_awss_own() {
    let rig = Rig::with(Kind::Mqtt, json!({ "default_topic": null })).await;
    assert_eq!(rig.deliver(message(order(1)).about("1/2/3/4/5/6/7/8")).await.target, "1/2/3/4/5/6/7/8");
    for subject in ["1/2/3/4/5/6/7/8/9", "a/+", "$aws/things/lamp/shadow/update", ""] {
        rig.assert_poison(message(order(1)).about(subject), Reason::INVALID_ADDRESS).await;
    }
    rig.assert_poison(message(order(1)), Reason::INVALID_ADDRESS).await;
    let shadow = message(order(1)).header("key", "lamp").to("$aws/things/{key}/shadow/update");
    assert_eq!(rig.deliver(shadow).await.target, "$aws/things/lamp/shadow/update");
}

#[tokio::test]
async fn a_topic_gets_one_retained_message_a_second_and_waiting_is_no_failure() {
    let rig = Rig::with(Kind::Mqtt, json!({ "retain": true })).await;
    rig.deliver(message(order(1))).await;
    rig.deliver(message(order(2)).to("another")).await;
    rig.senders.clock.advance(Duration::from_millis(400));
    let fault = rig.fail(message(order(3))).await;
    assert_eq!((fault.class, fault.retry_after), (Class::Deferred, Some(Duration::from_millis(600))));

    rig.senders.clock.advance(Duration::from_millis(600));
    rig.trouble(order(3), Trouble::Call(Refusal::new(429, "ThrottlingException")));
    assert_eq!(sort(&rig.fail(message(order(3))).await), (Class::Deferred, Reason::THROTTLED));
    assert_eq!(rig.request_sizes().len(), 3);
}

#[tokio::test]
async fn an_empty_retained_message_is_poison_since_it_would_delete() {
    let rig = Rig::with(Kind::Mqtt, json!({ "retain": true })).await;
    rig.assert_poison(message(""), Reason::INVALID_BODY).await;
    assert_eq!(rig.sender.destination(None).unwrap().actions, ["iot:Publish", "iot:RetainPublish"]);
}

#[tokio::test]
async fn the_endpoint_option_chooses_the_data_plane() {
    let plane = StandIn::start().await;
    let rig = Rig::with(Kind::Mqtt, json!({ "endpoint": plane.url })).await;
    rig.deliver_all([message(order(1))]).await;
    assert_eq!((plane.world().accepted.len(), rig.accepted().len()), (1, 0));
}

#[tokio::test]
async fn the_accounts_data_host_is_read_from_the_control_plane() {
    let stand_in = StandIn::start().await;
    let control = SignedClient::iot(&Senders::at(&stand_in.url).await.aws, "us-east-1");
    assert_eq!(control.iot_data_host().await.unwrap_err().class, Class::Retryable);
    stand_in.world().objects.insert("/endpoint".into(), r#"{"endpointAddress":"x-ats.iot.localhost"}"#.into());
    assert_eq!(control.iot_data_host().await.unwrap(), "x-ats.iot.localhost");
}
