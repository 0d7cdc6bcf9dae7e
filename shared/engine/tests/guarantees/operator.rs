//! Pausing, status and tracing.

use pontoon_engine::operator::Place;
use pontoon_testkit::{StoreCall, TestBridge};
use serde_json::json;

use crate::support::*;

const FAN_OUT: &str =
    "receiver_id: standard, delivery_mode: shared_outbox, dispatch_mode: fan_out, bindings: [a, b, c]";
const DIRECT: &str = "receiver_id: standard, bindings: [a]";
const STORED: &str = "receiver_id: standard, delivery_mode: shared_outbox, bindings: [a]";

async fn places(bridge: &TestBridge, id: &str) -> Vec<Place> {
    bridge.handlers().trace(id).await.unwrap().iter().map(|seen| seen.place).collect()
}

#[tokio::test(start_paused = true)]
async fn a_pause_holds_messages_where_they_are_and_survives_an_edit() {
    let bridge = bridge(FAN_OUT).await;
    bridge.push("stored");
    bridge.poll().await;
    bridge.handlers().set_paused("r", true).await.unwrap();
    bridge.set_routes(&routes(&format!("{FAN_OUT}, paused: false")));
    let id = bridge.push("at the source");
    bridge.run_for(HOUR * 5).await;
    bridge.assert_held(&[&id]);
    assert_eq!((bridge.destinations().attempts().len(), bridge.backlog().await), (0, 3));

    bridge.handlers().set_paused("r", false).await.unwrap();
    bridge.run_for(HOUR).await;
    bridge.assert_sent("a", &["stored", "at the source"]);
}

#[tokio::test(start_paused = true)]
async fn pausing_a_route_that_does_not_exist_lists_those_that_do() {
    let error = bridge(FAN_OUT).await.handlers().set_paused("typo", true).await.unwrap_err();
    assert!(error.to_string().ends_with("the routes are: r"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn status_and_trace_show_where_each_destination_stands() {
    let bridge = bridge(FAN_OUT).await;
    bridge.destinations().respond_always("a", down());
    bridge.destinations().respond_always("b", rejecting());
    let id = bridge.push("x");
    bridge.run_for(MINUTE).await;

    let durables = bridge.handlers().status().await.unwrap().routes.remove(0).durables;
    let depths: Vec<_> = durables.iter().map(|it| (&*it.binding, it.backlog, it.oldest_age_seconds)).collect();
    assert_eq!(depths, [("a", 1, Some(60)), ("b", 0, None), ("c", 0, None)]);
    let sightings = bridge.handlers().trace(&id).await.unwrap();
    let places: Vec<_> = sightings.iter().map(|seen| (seen.binding.as_deref().unwrap(), seen.place)).collect();
    assert_eq!(
        places,
        [("b", Place::DeadLetter), ("a", Place::Outbox), ("b", Place::LeftOutbox), ("c", Place::LeftOutbox)]
    );
    assert_eq!(bridge.handlers().trace("unknown").await.unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn a_paused_binding_waits_while_the_others_deliver() {
    let direct_first = "bindings: [{ id: a, sender_id: a, durable: { prefetch: false } }]";
    for (route, rest, others) in [(FAN_OUT, "", &["x"][..]), (FAN_OUT, direct_first, &["x"]), (DIRECT, "", &[])] {
        let bridge = bridge_with(route, rest).await;
        bridge.handlers().set_binding_paused("r", "a", true).await.unwrap();
        bridge.push("x");
        bridge.run_for(HOUR * 5).await;
        bridge.assert_sent("a", &[]);
        bridge.assert_sent("b", others);
        let status = bridge.handlers().status().await.unwrap().routes.remove(0);
        assert!(!status.paused && status.destinations[0].paused && status.oldest_age_seconds == Some(5 * 3600));

        assert!(!bridge.handlers().set_binding_paused("r", "a", false).await.unwrap());
        bridge.run_for(HOUR).await;
        bridge.assert_sent("a", &["x"]);
        assert!(bridge.handlers().set_binding_paused("r", "z", true).await.is_err());
    }
}

#[tokio::test(start_paused = true)]
async fn status_shows_an_outage_for_as_long_as_it_lasts_and_its_error_afterwards() {
    for route in [DIRECT, STORED] {
        let bridge = bridge(&format!("{route}, policy: {{ replay_budget: 1h }}")).await;
        let status = async || bridge.copy().handlers().status().await.unwrap().routes.remove(0);
        let until = bridge.now() + MINUTE * 10;
        bridge.destinations().respond(move |attempt| (attempt.at <= until).then(down));
        bridge.push("x");
        for minutes in 1..=10 {
            bridge.run_for(MINUTE).await;
            let status = status().await;
            assert!(status.destinations[0].failing && status.oldest_age_seconds == Some(minutes * 60), "{status:?}");
        }

        bridge.run_for(MINUTE).await;
        let status = status().await;
        assert!(!status.destinations[0].failing && status.oldest_age_seconds.is_none(), "{status:?}");
        assert_eq!(status.destinations[0].last_error.as_deref(), Some("unavailable: it is down"));
    }
}

#[tokio::test(start_paused = true)]
async fn status_stops_saying_holding_once_a_deferred_message_has_gone_through() {
    let bridge = bridge(DIRECT).await;
    let destinations = async || bridge.copy().handlers().status().await.unwrap().routes.remove(0).destinations;
    bridge.handlers().set_binding_paused("r", "a", true).await.unwrap();
    bridge.push("x");
    bridge.run_for(MINUTE * 10).await;
    assert!(destinations().await[0].holding);
    bridge.handlers().set_binding_paused("r", "a", false).await.unwrap();
    for _ in 0..1800 {
        if bridge.destinations().attempts().is_empty() {
            bridge.run_for(SECOND).await;
        }
    }
    bridge.assert_sent("a", &["x"]);
    assert!(destinations().await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn notes_cost_a_healthy_route_nothing_and_a_failing_one_little() {
    let bridge = bridge(DIRECT).await;
    let writes_for_100 = async || {
        bridge.stores().take_calls();
        for _ in 0..100 {
            bridge.push("x");
            bridge.poll().await;
        }
        bridge.stores().take_calls().iter().filter(|call| **call == StoreCall::WriteState).count()
    };
    assert_eq!(writes_for_100().await, 0);
    bridge.destinations().respond_always("a", rejecting());
    assert_eq!(writes_for_100().await, 1);
}

#[tokio::test(start_paused = true)]
async fn trace_does_not_call_a_message_failed_once_it_has_gone_through() {
    let bridge = bridge(DIRECT).await;
    bridge.destinations().respond_next("a", 2, down());
    let id = bridge.push("x");
    bridge.poll().await;
    assert_eq!(places(&bridge, &id).await, [Place::FailedAtSource]);
    bridge.run_for(MINUTE).await;
    assert_eq!(places(&bridge, &id).await, [Place::Delivered]);
}

#[tokio::test(start_paused = true)]
async fn trace_tells_a_purged_a_redriven_and_a_dropped_message_from_a_delivered_one() {
    for (route, left) in [(DIRECT, &[][..]), (STORED, &[Place::LeftOutbox])] {
        let bridge = bridge(route).await;
        for (action, place) in [("purge", Place::Purged), ("redrive", Place::Redriven)] {
            bridge.destinations().respond_next("a", 1, down());
            bridge.destinations().respond_next("a", 1, rejecting());
            let id = bridge.push("x");
            bridge.run_for(MINUTE).await;
            assert_eq!(places(&bridge, &id).await, [&[Place::DeadLetter], left].concat());
            bridge.redrive(json!({ "action": action, "confirm": true })).await.unwrap();
            bridge.run_for(MINUTE).await;
            assert_eq!(places(&bridge, &id).await, [left, &[place]].concat());
        }

        bridge.set_routes(&routes(&format!("{route}, policy: {{ on_permanent_failure: drop }}")));
        bridge.destinations().respond_next("a", 1, down());
        bridge.destinations().respond_next("a", 1, rejecting());
        let id = bridge.push("x");
        bridge.run_for(MINUTE).await;
        assert_eq!(places(&bridge, &id).await, [left, &[Place::Discarded]].concat());
    }
}

#[tokio::test(start_paused = true)]
async fn a_filter_that_names_nothing_is_told_the_nearest() {
    let bridge = bridge("receiver_id: standard, processors: [moody], bindings: [a]").await;
    bridge.push("too late");
    bridge.poll().await;
    let cases = [
        (
            json!({ "reason": "retry_exhausted" }),
            json!(["there is no reason `retry_exhausted`; did you mean `retries_exhausted`?"]),
        ),
        (json!({ "reason": "order_close" }), json!(["there is no reason `order_close`; did you mean `order_closed`?"])),
        (json!({ "binding": "zzz" }), json!(["there is no binding `zzz`; the bindings are: a"])),
        (
            json!({ "route": "r", "binding": "b" }),
            json!(["in the route `r`, there is no binding `b`; the bindings are: a"]),
        ),
        (
            json!({ "ids": ["nope"] }),
            json!(["no dead letter matches by id; that is the id that `list` gives, and not the message's"]),
        ),
        (json!({ "route": "rr" }), json!(["there is no route `rr`; did you mean `r`?"])),
        (json!({ "route": "r", "reason": "rejected" }), json!(null)),
    ];
    for (filter, hints) in cases {
        for action in ["summary", "list", "redrive", "purge"] {
            let reply = bridge.redrive(json!({ "action": action, "filter": filter })).await.unwrap();
            assert_eq!(reply["hints"], hints, "{action}");
        }
    }
}
