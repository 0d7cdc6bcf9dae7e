//! What is special to EventBridge.

use std::time::Duration;

use pontoon_core::{Class, Reason};
use serde_json::json;

use crate::rig::{Dress, Kind, Rig, message, order, sort};
use crate::stand_in::Refusal;

#[tokio::test]
async fn nothing_is_put_on_a_bus_until_it_is_known_to_exist() {
    for code in ["ResourceNotFoundException", "AccessDeniedException", "ValidationException"] {
        let rig = Rig::with(Kind::EventBridge, json!({ "event_bus_name": "ordres" })).await;
        rig.reply(Err(Refusal::new(400, code)));
        for result in rig.send_all((0..5).map(order).map(message)).await {
            assert_eq!(sort(&result.unwrap_err()), (Class::Retryable, Reason::MISCONFIGURED));
        }
        assert!(rig.request_sizes().is_empty());
        assert_eq!(rig.stand_in.world().calls, [("DescribeEventBus".into(), json!({ "Name": "ordres" }))]);

        rig.senders.clock.advance(Duration::from_secs(1));
        assert_eq!(rig.deliver(message(order(1))).await.target, "ordres");
    }
}

#[tokio::test]
async fn a_bus_that_is_deleted_is_missed_within_ten_seconds() {
    let rig = Rig::new(Kind::EventBridge).await;
    rig.deliver(message(order(1))).await;
    rig.reply(Err(Refusal::new(400, "ResourceNotFoundException")));
    rig.senders.clock.advance(Duration::from_secs(10));
    assert_eq!(rig.fail(message(order(2))).await.reason, Reason::MISCONFIGURED);
}

#[tokio::test]
async fn the_check_of_the_bus_does_not_break_up_the_batch_that_waits_for_it() {
    let rig = Rig::new(Kind::EventBridge).await;
    rig.deliver_all((0..40).map(order).map(message)).await;
    assert_eq!(rig.request_sizes(), [10; 4]);
}

#[tokio::test]
async fn a_body_that_is_not_a_json_object_is_poison() {
    let rig = Rig::new(Kind::EventBridge).await;
    for body in [&b""[..], b"[]", b"1", b"{", b"{} {}", b"text", b"{\"a\":\"\xff\"}"] {
        rig.assert_poison(message(body), Reason::INVALID_BODY).await;
    }
}

#[tokio::test]
async fn the_detail_type_takes_fields_and_is_checked_for_each_message() {
    let rig = Rig::with(Kind::EventBridge, json!({ "detail_type": "{kind}" })).await;
    let longest = "é".repeat(128);
    let received = rig.deliver(message(order(1)).header("kind", &longest)).await;
    assert_eq!((received.field("Source"), received.field("DetailType")), (Some("shop"), Some(&*longest)));
    rig.assert_poison(message(order(1)).header("kind", &"k".repeat(129)), Reason::INVALID_ADDRESS).await;
    rig.assert_poison(message(order(1)), Reason::INVALID_ADDRESS).await;
}

#[tokio::test]
async fn headers_are_left_behind_unless_the_user_calls_that_an_error() {
    assert_eq!(Rig::new(Kind::EventBridge).await.deliver(message(order(1)).headers(1)).await.body, order(1));
    let strict = Rig::with(Kind::EventBridge, json!({ "on_header_overflow": "reject" })).await;
    strict.assert_poison(message(order(1)).headers(1), Reason::INVALID_HEADER).await;
}

#[tokio::test]
async fn a_bus_that_cannot_be_described_can_be_trusted_to_exist() {
    let rig = Rig::with(Kind::EventBridge, json!({ "verify_bus": false })).await;
    rig.reply(Err(Refusal::new(400, "AccessDeniedException")));
    assert_eq!(rig.deliver(message(order(1))).await.body, order(1));
    assert_eq!(rig.sender.destination(None).unwrap().actions, ["events:PutEvents"]);
}
