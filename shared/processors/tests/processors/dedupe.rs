use pontoon_core::{Class, Fault, Reason};
use pontoon_testkit::{Fate, Response, StoreCall, TestBridge, Trip};
use serde_json::json;

use crate::support::{SECOND, bridge, down, pass, routes};

const ORDER: &str = r#"{"id":1}"#;

async fn fate(bridge: &TestBridge, body: &str) -> Fate {
    let id = bridge.push(body.to_owned());
    bridge.poll().await[&id].fate
}

#[tokio::test(start_paused = true)]
async fn a_key_goes_through_once_in_its_window_on_any_copy() {
    let bridge = bridge("dedupe", "{ key: $.id, window: 1m }").await;
    assert_eq!([fate(&bridge, ORDER).await, fate(&bridge.copy(), ORDER).await], [Fate::Delivered, Fate::Duplicate]);
    bridge.advance(SECOND * 61).await;
    assert_eq!(fate(&bridge, ORDER).await, Fate::Delivered);
}

#[tokio::test(start_paused = true)]
async fn a_failed_send_marks_nothing() {
    let bridge = bridge("dedupe", "{ key: $.id }").await;
    bridge.destinations().respond_next("out", 1, down());
    assert_eq!([fate(&bridge, ORDER).await, fate(&bridge, ORDER).await], [Fate::Retried, Fate::Delivered]);
}

#[tokio::test(start_paused = true)]
async fn a_killed_claim_defers_its_duplicate_until_its_deadline_and_no_longer() {
    let bridge = bridge("dedupe", "{ key: $.id }").await;
    bridge.destinations().respond_next("out", 1, Response::Hang);
    bridge.push(ORDER);
    assert!(tokio::time::timeout(SECOND, bridge.copy().poll()).await.is_err());
    assert_eq!(pass(&bridge, ORDER).await.unwrap_err().reason, Reason::IN_PROGRESS);
    bridge.advance(SECOND * 61).await;
    bridge.poll().await;
    bridge.assert_sent("out", &[ORDER]);
}

#[tokio::test(start_paused = true)]
async fn a_redrive_is_never_swallowed() {
    let bridge = bridge("dedupe", "{ key: $.id }").await;
    bridge.destinations().respond_next("out", 1, Response::Fail(Fault::poison(Reason::REJECTED, "no")));
    assert_eq!([fate(&bridge, ORDER).await, fate(&bridge, ORDER).await], [Fate::DeadLettered, Fate::Delivered]);
    bridge.redrive(json!({ "action": "redrive" })).await.unwrap();
    bridge.assert_sent("out", &[ORDER, ORDER]);
}

#[tokio::test(start_paused = true)]
async fn messages_without_the_key_never_collide() {
    let (lenient, strict) =
        (bridge("dedupe", "{ key: $.id }").await, bridge("dedupe", "{ key: $.id, on_missing_key: dlq }").await);
    for body in ["{}", r#"{"id":null}"#, r#"{"id":""}"#] {
        assert_eq!([fate(&lenient, body).await, fate(&lenient, body).await], [Fate::Delivered; 2]);
        assert_eq!(pass(&strict, body).await.unwrap_err().reason, Reason::MISSING_KEY);
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_newer_version_of_a_key_goes_through() {
    let bridge = bridge("dedupe", "{ key: $.id, version: $.v }").await;
    for (version, expected) in [(9, Fate::Delivered), (9, Fate::Duplicate), (10, Fate::Delivered), (8, Fate::Duplicate)]
    {
        assert_eq!(fate(&bridge, &json!({ "id": 1, "v": version }).to_string()).await, expected, "{version}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_version_format_orders_its_own_forms() {
    for (format, older, newer) in [
        ("auto", "9", "10"),
        ("auto", "2026-03-01", "2026-03-02"),
        ("auto", "2026-03-01", "2026-03-01T00:00:00.5"),
        ("auto", "2026-03-01T11:00:00+02:00", "2026-03-01 10:00:00"),
        ("hex", "00FF", "100"),
        ("hex", "0x0a", "0B"),
        ("text", "10", "9"),
    ] {
        let bridge = bridge("dedupe", &format!("{{ key: $.id, version: $.v, version_format: {format} }}")).await;
        for (id, version, expected) in [
            (1, older, Fate::Delivered),
            (1, newer, Fate::Delivered),
            (2, newer, Fate::Delivered),
            (2, older, Fate::Duplicate),
        ] {
            let body = json!({ "id": id, "v": version }).to_string();
            assert_eq!(fate(&bridge, &body).await, expected, "{format}: {body}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_has_no_order_is_a_duplicate_only_of_itself() {
    let bridge = bridge("dedupe", "{ key: $.id, version: $.v }").await;
    for (version, expected) in [("v9", Fate::Delivered), ("v10", Fate::Delivered), ("v9", Fate::Duplicate)] {
        assert_eq!(fate(&bridge, &json!({ "id": 1, "v": version }).to_string()).await, expected, "{version}");
    }
}

#[tokio::test(start_paused = true)]
async fn keys_that_only_begin_alike_or_look_alike_once_read_are_not_duplicates() {
    let bridge = bridge("dedupe", "{ key: '$[*]' }").await;
    for expected in [Fate::Delivered, Fate::Duplicate] {
        for body in ["[1]", "[1, 2]", "[1, 3]", r#"["a\ud83d"]"#, r#"["a\ud83e"]"#] {
            assert_eq!(fate(&bridge, body).await, expected, "{body}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_versions_of_one_batch_take_turns_and_none_is_deferred() {
    let bridge = bridge("dedupe", "{ key: $.id, version: $.v }").await;
    let ids = [2, 1, 2, 3].map(|version| bridge.push(json!({ "id": 1, "v": version }).to_string()));
    let settled = bridge.poll().await;
    let expected = [Fate::Delivered, Fate::Duplicate, Fate::Duplicate, Fate::Delivered];
    assert_eq!(ids.map(|id| settled[&id].fate), expected);
}

#[tokio::test(start_paused = true)]
async fn every_stateful_processor_defers_while_its_store_is_down() {
    for (kind, options) in
        [("dedupe", "{}"), ("rate_limit", "{}"), ("tenant", "{ max_in_flight: 1 }"), ("circuit_breaker", "{}")]
    {
        let bridge = bridge(kind, options).await;
        for call in [StoreCall::ReadState, StoreCall::WriteState] {
            bridge.stores().always(call, Trip::Hangs);
        }
        assert_eq!(pass(&bridge, ORDER).await.unwrap_err().class, Class::Deferred, "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_first_processor_is_outermost_so_a_duplicate_uses_a_limit_only_if_that_comes_first() {
    for (order, third) in [("[p, limit]", Fate::Delivered), ("[limit, p]", Fate::Deferred)] {
        let limit = "---\nprocessors: [{ id: limit, type: rate_limit, options: { max_requests: 2 } }]";
        let bridge = TestBridge::new(&(routes("dedupe", "{ key: $ }").replace("[p]", order) + limit)).await;
        let fates = [fate(&bridge, "1").await, fate(&bridge, "1").await, fate(&bridge, "2").await];
        assert_eq!(fates, [Fate::Delivered, Fate::Duplicate, third], "{order}");
    }
}
