//! The dead-letter queue as an inlet.

use std::collections::BTreeSet;

use futures::future::join;
use pontoon_testkit::{Response, StoreCall, TestBridge};
use serde_json::{Value, json};

use crate::support::*;

const DIRECT: &str = "receiver_id: fifo, bindings: [a]";
const FAN_OUT: &str = "receiver_id: fifo, delivery_mode: shared_outbox, dispatch_mode: fan_out, bindings: [a, b]";

/// Has `a` reject each of `bodies`, and then recover.
async fn fail_at_a(bridge: &TestBridge, bodies: &[&str]) {
    bridge.destinations().respond_always("a", rejecting());
    push_grouped(bridge, bodies);
    bridge.run_for(SECOND).await;
    bridge.destinations().recover();
}

async fn with_dead_letters(route: &str, count: usize) -> TestBridge {
    let bridge = bridge(route).await;
    let bodies: Vec<_> = (0..count).map(|n| format!("{}-{n}", n % 10)).collect();
    fail_at_a(&bridge, &bodies.iter().map(String::as_str).collect::<Vec<_>>()).await;
    bridge
}

async fn redrive_all(bridge: &TestBridge) -> Value {
    bridge.redrive(json!({ "action": "redrive" })).await.unwrap()
}

/// Every reply to `request`, following its cursors.
async fn follow(bridge: &TestBridge, mut request: Value) -> Vec<Value> {
    let mut replies = Vec::new();
    loop {
        let deadline = bridge.deadline();
        let reply = bridge.redrive(request.clone()).await.unwrap();
        assert!(bridge.now() < deadline && replies.len() < 100);
        request["cursor"] = reply["cursor"].clone();
        replies.push(reply);
        if request["cursor"].is_null() {
            return replies;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_message_as_it_arrived_goes_through_todays_processors_with_its_age_reset() {
    for mode in ["direct_hold", "shared_outbox"] {
        let route = format!("{DIRECT}, delivery_mode: {mode}, policy: {{ message_ttl: 1m }}");
        let bridge = bridge(&format!("{route}, processors: [moody]")).await;
        fail_at_a(&bridge, &["change"]).await;
        bridge.set_routes(&routes(&route));
        bridge.advance(HOUR / 2).await;

        let reply = redrive_all(&bridge).await;
        assert_eq!(
            reply,
            json!({ "matched": 1, "redriven": 1, "failed": 0, "deferred": 0, "cursor": null, "busy": false, "error": null })
        );
        bridge.drain().await;
        bridge.assert_sent("a", &["change"]);
        bridge.assert_dead_lettered(&[]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_failed_in_a_fan_out_goes_to_that_destination_only_under_a_new_id() {
    let bridge = with_dead_letters(FAN_OUT, 1).await;
    redrive_all(&bridge).await;
    bridge.drain().await;
    assert_eq!((bridge.sent("a").len(), bridge.sent("b").len()), (1, 1));
    let ids: BTreeSet<_> = bridge.destinations().attempts().into_iter().map(|attempt| attempt.outgoing.id).collect();
    assert_eq!(ids.len(), 3);
    assert!(
        bridge.destinations().accepted().iter().all(|sent| sent.outgoing.envelope.ordering_key.as_deref() == Some("0"))
    );
}

#[tokio::test(start_paused = true)]
async fn a_second_failure_updates_the_same_entry_and_counts_the_redrive() {
    for route in [DIRECT, FAN_OUT] {
        let bridge = with_dead_letters(route, 1).await;
        let id = bridge.dead_letters().await.remove(0).id;
        bridge.destinations().respond_always("a", rejecting());
        for _ in 0..2 {
            redrive_all(&bridge).await;
            bridge.drain().await;
        }
        let entries: Vec<_> = bridge.dead_letters().await.into_iter().map(|entry| (entry.id, entry.redrives)).collect();
        assert_eq!(entries, [(id, 2)]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_entry_is_removed_only_after_its_message_has_gone_through() {
    let bridge = with_dead_letters(FAN_OUT, 1).await;
    bridge.stores().always(StoreCall::Persist, throttled());
    assert_eq!(redrive_all(&bridge).await["deferred"], 1);
    assert_eq!(bridge.dead_letters().await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn entries_of_one_key_go_back_in_order_and_stop_at_one_that_may_yet_go() {
    let bridge = with_dead_letters(DIRECT, 250).await;
    respond_to(&bridge, "3-13", down());
    let replies = follow(&bridge, json!({ "action": "redrive", "limit": 60 })).await;
    let total = |key: &str| replies.iter().map(|reply| reply[key].as_u64().unwrap()).sum::<u64>();
    assert_eq!(["matched", "redriven", "failed", "deferred"].map(total), [250, 226, 1, 23]);
    assert_eq!(sent_of_group(&bridge, "a", "3"), ["3-3"]);

    bridge.destinations().recover();
    redrive_all(&bridge).await;
    assert_eq!(sent_of_group(&bridge, "a", "3"), (3..250).step_by(10).map(|n| format!("3-{n}")).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn racing_redrives_do_not_send_an_entry_twice() {
    let bridge = with_dead_letters(DIRECT, 250).await;
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND / 10));
    let (first, second) = join(redrive_all(&bridge), redrive_all(&bridge.copy())).await;
    assert_eq!((&first["busy"], &second["busy"], bridge.sent("a").len()), (&json!(false), &json!(true), 250));
}

#[tokio::test(start_paused = true)]
async fn a_killed_redrive_repeats_only_the_sends_in_flight_and_under_the_same_ids() {
    let bridge = with_dead_letters(DIRECT, 250).await;
    bridge.stores().always(StoreCall::RemoveDeadLetter, pontoon_testkit::Trip::Hangs);
    assert!(tokio::time::timeout(SECOND, redrive_all(&bridge)).await.is_err());
    bridge.stores().recover();
    bridge.advance(MINUTE).await;
    redrive_all(&bridge).await;
    let ids: Vec<_> = bridge.destinations().accepted().into_iter().map(|sent| sent.outgoing.id).collect();
    assert_eq!((ids.len(), ids.iter().collect::<BTreeSet<_>>().len()), (260, 250));
}

#[tokio::test(start_paused = true)]
async fn rate_paces_the_sends_and_the_deadline_gives_a_cursor() {
    let bridge = with_dead_letters(DIRECT, 250).await;
    let replies = follow(&bridge, json!({ "action": "redrive", "rate": 2 })).await;
    let sent = bridge.destinations().accepted();
    assert_eq!((replies.len(), sent.len()), (3, 250));
    let within_a_second = |first: usize| sent[first..].iter().take_while(|it| it.at < sent[first].at + SECOND).count();
    assert!((0..250).all(|first| within_a_second(first) <= 3));
}

#[tokio::test(start_paused = true)]
async fn a_filter_selects_exactly_and_a_dry_run_changes_nothing() {
    let bridge = bridge(&format!("{FAN_OUT}, processors: [moody]")).await;
    fail_at_a(&bridge, &["old", "poison"]).await;
    bridge.advance(HOUR * 3).await;
    fail_at_a(&bridge, &["new"]).await;
    let before = bridge.dead_letters().await;

    for (filter, matched) in [
        (json!({}), 3),
        (json!({ "route": "other" }), 0),
        (json!({ "route": "r", "binding": "a" }), 2),
        (json!({ "reason": "validation_failed" }), 1),
        (json!({ "since": "2h" }), 1),
        (json!({ "before": "2030-01-01T01:00:00Z" }), 2),
        (json!({ "ids": [before[0].id, "r:unknown"] }), 1),
        (json!({ "ids": [] }), 0),
    ] {
        for action in ["redrive", "purge"] {
            let reply = bridge.redrive(json!({ "action": action, "filter": filter, "dry_run": true })).await.unwrap();
            assert_eq!(reply["matched"], matched, "{action} {filter}");
        }
    }
    assert_eq!((bridge.dead_letters().await, bridge.backlog().await), (before, 0));

    let summary = bridge.redrive(json!({})).await.unwrap();
    assert_eq!(
        (&summary["total"], &summary["groups"][0]["reason"], &summary["groups"][0]["count"]),
        (&json!(3), &json!("rejected"), &json!(2))
    );
    bridge.redrive(json!({ "action": "purge", "filter": { "reason": "rejected" } })).await.unwrap();
    bridge.assert_dead_lettered(&[("m2", "validation_failed")]).await;
}

#[tokio::test(start_paused = true)]
async fn one_entry_can_take_a_new_body_and_another_binding() {
    let bridge = with_dead_letters(FAN_OUT, 1).await;
    let filter = json!({ "ids": [bridge.dead_letters().await[0].id] });
    bridge
        .redrive(json!({ "action": "redrive", "filter": filter, "body": "mended", "to_binding": "b" }))
        .await
        .unwrap();
    bridge.drain().await;
    bridge.assert_sent("a", &[]);
    bridge.assert_sent("b", &["0-0", "mended"]);
}

#[tokio::test(start_paused = true)]
async fn a_wrong_request_names_its_fault_and_changes_nothing() {
    let bridge = with_dead_letters(DIRECT, 1).await;
    for (request, cause) in [
        (json!({ "action": "purge" }), "confirm"),
        (json!({ "action": "purge", "filter": { "route": null } }), "confirm"),
        (json!({ "action": "purge", "filtre": { "route": "x" } }), "filtre"),
        (json!({ "action": "purge", "filter": { "rout": "x" } }), "rout"),
        (json!({ "action": "purge", "filter": { "since": "yesterday" } }), "since"),
        (json!({ "action": "resend" }), "redrive"),
        (json!({ "action": "redrive", "rate": 0 }), "rate"),
        (json!({ "action": "redrive", "rate": 2e9 }), "to a billion"),
        (json!({ "action": "list", "to_binding": "b" }), "a `redrive` or a `replay`"),
        (json!({ "action": "redrive", "body": "x" }), "exactly one"),
        (json!({ "action": "redrive", "cursor": "made up" }), "cursor"),
    ] {
        let error = bridge.redrive(request).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(bridge.dead_letters().await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_listing_stays_under_lambdas_reply_limit() {
    let bridge = bridge(DIRECT).await;
    fail_at_a(&bridge, &["\"".repeat(1 << 20).as_str(); 5]).await;
    let replies = follow(&bridge, json!({ "action": "list" })).await;
    assert!(replies.iter().all(|reply| reply.to_string().len() < 6_000_000));
    assert_eq!(replies.iter().map(|reply| reply["entries"].as_array().unwrap().len()).sum::<usize>(), 5);
}

#[tokio::test(start_paused = true)]
async fn a_scan_that_was_cut_short_says_so() {
    let bridge = bridge_with(DIRECT, "stores: { dlq: { type: dynamodb, options: { max_scan_pages: 1 } } }").await;
    fail_at_a(&bridge, &["x"; 1001]).await;
    let replies = follow(&bridge, json!({})).await;
    assert_eq!((&replies[0]["truncated"], &replies[1]["truncated"]), (&json!(true), &json!(false)));
}

#[tokio::test(start_paused = true)]
async fn an_entry_that_waits_for_one_binding_holds_back_no_other_bindings_entries_of_its_key() {
    let bridge = bridge(FAN_OUT).await;
    bridge.destinations().respond_always("b", rejecting());
    fail_at_a(&bridge, &["A1", "A2", "A3"]).await;
    bridge.set_routes(&routes(&FAN_OUT.replace("[a, b]", "[b]")));
    follow(&bridge, json!({ "action": "redrive", "limit": 2 })).await;
    bridge.drain().await;
    bridge.assert_sent("b", &["A1", "A2", "A3"]);
    assert_eq!(bridge.dead_letters().await.len(), 3);
}
