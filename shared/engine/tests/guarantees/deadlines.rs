//! Whatever hangs, a handler answers in time, and running out of time is nobody's failure.

use pontoon_core::Reason;
use pontoon_engine::Wake;
use pontoon_testkit::{Fate, Response, StoreCall, Trip};
use serde_json::json;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_hung_destination_or_processor_holds_its_own_message_only() {
    for timeout in [SECOND * 3, MINUTE, MINUTE * 15] {
        let routes = routes("receiver_id: standard, processors: [moody], bindings: [a]");
        let bridge = builder(&routes).timeout(timeout).build().await.unwrap();
        respond_to(&bridge, "stuck", Response::Hang);
        let ids = ["stuck", "hang", "fine"].map(|body| bridge.push(body));

        let deadline = bridge.deadline();
        let settled = bridge.poll().await;
        assert!(bridge.now() < deadline);
        bridge.assert_sent("a", &["fine"]);
        for id in &ids[..2] {
            assert_eq!(
                (settled[id].fate, &settled[id].fault.as_ref().unwrap().reason),
                (Fate::Retried, &Reason::TIMED_OUT)
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn messages_that_there_was_no_time_for_are_held_and_spend_no_attempt() {
    let bridge = bridge("receiver_id: standard, bindings: [a], policy: { max_in_flight: 1 }").await;
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND * 20));
    (0..5).for_each(|_| drop(bridge.push("x")));
    let deadline = bridge.deadline();
    let fates: Vec<_> = bridge.poll().await.values().map(|settlement| settlement.fate).collect();
    assert!(bridge.now() < deadline);
    assert_eq!(fates, [Fate::Delivered, Fate::Delivered, Fate::Deferred, Fate::Deferred, Fate::Deferred]);
}

#[tokio::test(start_paused = true)]
async fn nothing_starts_at_the_deadline() {
    let bridge = bridge("receiver_id: standard, bindings: [a]").await;
    bridge.push("x");
    let arrivals = bridge.source().receive(&bridge.source().queues()[0], 10, HOUR);
    let ingested = bridge.handlers().ingress(&arrivals, bridge.source(), bridge.now()).await;
    assert_eq!((ingested.settlements[0].fate, tries_of(&bridge, "x")), (Fate::Deferred, 0));
}

#[tokio::test(start_paused = true)]
async fn the_drainer_hands_work_back_without_spending_attempts() {
    let policy = "policy: { max_in_flight: 1, max_replay_attempts: 1, replay_budget: 1ms }";
    let bridge =
        bridge(&format!("receiver_id: standard, delivery_mode: shared_outbox, partitions: 1, bindings: [a], {policy}"))
            .await;
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND * 20));
    (0..5).for_each(|n| drop(bridge.push(n.to_string())));
    bridge.poll().await;

    let deadline = bridge.deadline();
    let tally = bridge.drain().await.report.total();
    assert!(bridge.now() < deadline);
    assert_eq!((tally.count(Fate::Delivered), tally.received(), bridge.backlog().await), (2, 2, 3));
    assert_eq!(bridge.copy().drain().await.report.total().count(Fate::Delivered), 2, "the lease was released");
}

#[tokio::test(start_paused = true)]
async fn every_handler_answers_in_time_whichever_store_call_hangs() {
    for &call in StoreCall::ALL {
        let bridge =
            bridge("receiver_id: fifo, delivery_mode: shared_outbox, bindings: [a], archive: { retention: 1d }").await;
        respond_to(&bridge, "old", rejecting());
        push_grouped(&bridge, &["old"]);
        bridge.run_for(SECOND).await;
        bridge.destinations().recover();
        respond_to(&bridge, "bad", rejecting());
        respond_to(&bridge, "flaky", down());
        push_grouped(&bridge, &["good", "bad", "flaky"]);
        bridge.stores().always(call, Trip::Hangs);

        let deadline = bridge.deadline();
        bridge.poll().await;
        assert!(bridge.now() < deadline, "ingress, when {call:?} hangs");
        let deadline = bridge.deadline();
        bridge.handlers().drain(Wake::Schedule, deadline).await;
        assert!(bridge.now() < deadline, "the drainer, when {call:?} hangs");
        let old = json!({ "route": "r", "message_id": "m1" });
        for (action, filter) in [("redrive", json!({})), ("find", old.clone()), ("replay", old), ("tail", json!({}))] {
            let deadline = bridge.deadline();
            let _ = bridge.redrive(json!({ "action": action, "filter": filter })).await;
            assert!(bridge.now() < deadline, "{action}, when {call:?} hangs");
        }

        bridge.stores().recover();
        bridge.destinations().recover();
        bridge.run_for(HOUR).await;
        bridge.redrive(json!({ "action": "redrive" })).await.unwrap();
        bridge.run_for(MINUTE).await;
        let sent = bridge.sent("a");
        assert!(
            ["old", "good", "bad", "flaky"].iter().all(|body| sent.contains(&body.to_string())),
            "{call:?}: {sent:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_drainer_run_looks_at_the_config_again_and_uses_all_of_its_time() {
    let routes = routes("receiver_id: fifo, delivery_mode: shared_outbox, bindings: [a]");
    let bridge = builder(&routes).clustered(SECOND * 30).build().await.unwrap();
    push_grouped(&bridge, &["A"; 100]);
    bridge.poll().await;
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND));
    bridge.stores().slow(StoreCall::ReadState, SECOND / 100);
    bridge.documents().set_outage(Some("throttled"));
    let drained = bridge.copy().drain().await;
    assert_eq!((drained.fault, bridge.sent("a").len()), (None, 53));
}

#[tokio::test(start_paused = true)]
async fn stores_that_are_all_slow_spend_no_attempt() {
    let route = "receiver_id: standard, delivery_mode: shared_outbox, processors: [d, l], bindings: [a], policy: { send_timeout: 1s, max_outbox_depth: 9 }";
    let routes =
        routes_with(route, "processors: [{ id: d, type: dedupe }, { id: l, type: dedupe, options: { key: $ } }]");
    let bridge = builder(&routes).clustered(HOUR).build().await.unwrap();
    bridge.stores().slow(StoreCall::WriteState, SECOND * 4);
    bridge.stores().slow(StoreCall::Persist, MINUTE);
    bridge.stores().slow(StoreCall::ReadOutbox, SECOND * 4);
    let id = bridge.push("1");
    assert_eq!(bridge.poll().await[&id].fate, Fate::Deferred);
}
