//! A config change never strands records or breaks order.

use pontoon_core::Header;
use pontoon_testkit::{StoreCall, TestBridge};

use crate::support::*;

const OUTBOX: &str = "receiver_id: fifo, delivery_mode: shared_outbox";

/// A bridge whose destination `a` is down, with `A1` and `A2` in its outbox.
async fn with_backlog() -> TestBridge {
    let bridge = builder(&routes(&format!("{OUTBOX}, bindings: [a]"))).clustered(SECOND * 30).build().await.unwrap();
    respond_to(&bridge, "A1", down());
    push_grouped(&bridge, &["A1", "A2"]);
    bridge.run_for(MINUTE).await;
    bridge
}

#[tokio::test(start_paused = true)]
async fn a_key_keeps_its_order_across_any_change_of_layout() {
    let other_table = "stores: { outbox: { type: dynamodb, options: { table_name: other } } }";
    for changed in [
        routes(&format!("{OUTBOX}, bindings: [a], partitions: 7")),
        routes("receiver_id: fifo, bindings: [a]"),
        routes_with(&format!("{OUTBOX}, bindings: [a]"), other_table),
        routes_with(
            &format!("{OUTBOX}, bindings: [a]"),
            "bindings: [{ id: a, sender_id: a, durable: { prefetch: false } }]",
        ),
    ] {
        let bridge = with_backlog().await;
        bridge.set_routes(&changed);
        bridge.advance(MINUTE).await;
        push_grouped(&bridge, &["A3", "B1"]);
        bridge.run_for(MINUTE * 3).await;
        assert_eq!(bridge.sent("a"), ["B1"], "other keys go on under {changed}");

        bridge.destinations().recover();
        bridge.run_for(MINUTE * 10).await;
        assert_eq!(bridge.sent("a"), ["B1", "A1", "A2", "A3"], "under {changed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_copy_on_the_former_config_cannot_overtake_one_on_the_new() {
    let stale = builder(&routes("receiver_id: fifo, bindings: [a]")).clustered(SECOND * 30).build().await.unwrap();
    stale.set_routes(&routes(&format!("{OUTBOX}, bindings: [a]")));
    let fresh = stale.copy();
    push_grouped(&stale, &["A1"]);
    fresh.poll().await;
    push_grouped(&stale, &["A2"]);
    stale.poll().await;
    stale.run_for(MINUTE * 5).await;
    stale.assert_sent("a", &["A1", "A2"]);
}

#[tokio::test(start_paused = true)]
async fn the_backlog_of_what_was_removed_is_dead_lettered_with_that_reason_whatever_the_policy() {
    let dropping = "policy: { on_permanent_failure: drop }";
    for (changed, reason) in [
        (routes(&format!("{OUTBOX}, bindings: [b], {dropping}")), "binding_removed"),
        (routes(&format!("{OUTBOX}, bindings: [a]")).replace("id: r,", "id: renamed,"), "route_removed"),
    ] {
        let bridge = with_backlog().await;
        bridge.set_routes(&changed);
        bridge.advance(MINUTE).await;
        bridge.run_for(MINUTE).await;
        bridge.assert_dead_lettered(&[("m1", reason), ("m2", reason)]).await;
        assert_eq!(bridge.backlog().await, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_mended_binding_mends_its_backlog() {
    let bridge = with_backlog().await;
    bridge.destinations().recover();
    bridge.set_routes(&routes_with(&format!("{OUTBOX}, bindings: [a]"), "bindings: [{ id: a, sender_id: b }]"));
    bridge.advance(MINUTE).await;
    bridge.run_for(MINUTE).await;
    bridge.assert_sent("b", &["A1", "A2"]);
}

#[tokio::test(start_paused = true)]
async fn a_drainer_on_an_older_config_reloads_before_it_touches_a_newer_record() {
    let route = "receiver_id: standard, delivery_mode: shared_outbox, bindings: [out]";
    let stale =
        builder(&routes_with(route, "bindings: [{ id: out, sender_id: a }]")).clustered(HOUR).build().await.unwrap();
    stale.set_routes(&routes_with(route, "bindings: [{ id: out, sender_id: b }]"));
    stale.push("x");
    stale.copy().poll().await;
    stale.drain().await;
    stale.assert_sent("a", &[]);
    stale.assert_sent("b", &["x"]);
}

#[tokio::test(start_paused = true)]
async fn an_empty_former_layout_is_forgotten() {
    let bridge = with_backlog().await;
    bridge.set_routes(&routes("receiver_id: fifo, bindings: [a]"));
    bridge.advance(MINUTE).await;
    bridge.destinations().recover();
    bridge.run_for(HOUR * 3).await;
    bridge.drain().await;
    assert!(bridge.handlers().status().await.unwrap().routes[0].durables.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_blocked_in_a_former_outbox_can_be_unblocked() {
    let route = format!("{OUTBOX}, bindings: [a], policy: {{ on_permanent_failure: block }}");
    let bridge = bridge(&route).await;
    respond_to(&bridge, "A1", rejecting());
    push_grouped(&bridge, &["A1", "A2"]);
    bridge.run_for(MINUTE).await;
    bridge.set_routes(&routes_with(&route, "stores: { outbox: { type: dynamodb, options: { table_name: other } } }"));
    assert_eq!(bridge.handlers().unblock("r", "A").await.unwrap().dead_lettered, 1);
    bridge.run_for(MINUTE).await;
    bridge.assert_sent("a", &["A2"]);
}

#[tokio::test(start_paused = true)]
async fn an_edit_of_the_ordering_key_keeps_messages_behind_their_backlog() {
    let keyed = |key: &str| routes(&format!("{OUTBOX}, bindings: [a], ordering_key: {key}"));
    let push = |bridge: &TestBridge, body: &'static str| {
        bridge.push_with(body, |envelope| {
            envelope.group_id = Some(body[..1].into());
            envelope
                .headers
                .extend(["old", "new"].map(|name| (name.into(), Header::text(format!("{name}{}", &body[..1])))));
        })
    };
    for (old, new) in [("null", "new"), ("old", "new"), ("old", "null")] {
        let bridge = builder(&keyed(old)).clustered(SECOND * 30).build().await.unwrap();
        respond_to(&bridge, "A1", down());
        drop(["A1", "A2"].map(|body| push(&bridge, body)));
        bridge.run_for(MINUTE).await;
        bridge.set_routes(&keyed(new));
        bridge.advance(MINUTE).await;
        drop(["A3", "B1"].map(|body| push(&bridge, body)));
        bridge.run_for(MINUTE * 3).await;
        assert_eq!(bridge.sent("a"), ["B1"], "from {old} to {new}");

        bridge.destinations().recover();
        bridge.run_for(HOUR * 3).await;
        assert_eq!(bridge.sent("a"), ["B1", "A1", "A2", "A3"], "from {old} to {new}");
        bridge.drain().await;
        bridge.stores().take_calls();
        push(&bridge, "A4");
        bridge.poll().await;
        assert!(!bridge.stores().take_calls().contains(&StoreCall::ReadOutbox), "the former key is forgotten");
    }
}
