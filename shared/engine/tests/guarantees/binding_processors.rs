//! A binding's own `processors`, which shape a message for one destination and affect no other.

use pontoon_testkit::{Fate, StoreCall, TestBridge};
use serde_json::json;

use crate::support::*;

const FAN_OUT: &str = "receiver_id: fifo, delivery_mode: shared_outbox, dispatch_mode: fan_out, bindings: [x, y, c]";

fn definitions(of_x: &str, of_y: &str) -> String {
    format!(
        r#"
bindings: [{{ id: x, sender_id: a, processors: [{of_x}] }}, {{ id: y, sender_id: b, processors: [{of_y}] }}]
processors:
  - {{ id: name, type: jq, options: {{ program: ".name | ascii_upcase", raw: true }} }}
  - {{ id: tags, type: split, options: {{ path: $.tags, raw: true }} }}
  - {{ id: big, type: filter, options: {{ action: pass, conditions: [{{ field: $.n, operator: gt, value: 9 }}] }} }}
  - {{ id: once, type: dedupe }}
"#
    )
}

async fn fan_out(of_x: &str, of_y: &str) -> TestBridge {
    bridge_with(FAN_OUT, &definitions(of_x, of_y)).await
}

#[tokio::test(start_paused = true)]
async fn each_binding_gets_its_own_shape() {
    let (bridge, body) = (fan_out("name", "tags").await, r#"{"name":"ada","tags":["p","q"]}"#);
    push_grouped(&bridge, &[body]);
    bridge.run_for(MINUTE).await;
    bridge.assert_sent("a", &["ADA"]);
    bridge.assert_sent("b", &["p", "q"]);
    bridge.assert_sent("c", &[body]);
}

#[tokio::test(start_paused = true)]
async fn on_direct_hold_only_the_chosen_bindings_processors_run() {
    let bridge =
        bridge_with("receiver_id: standard, bindings: [x, y], resolver: { type: static }", &definitions("name", "big"))
            .await;
    bridge.destinations().respond_next("a", 1, rejecting());
    bridge.push(r#"{"name":"ada"}"#);
    bridge.poll().await;
    bridge.redrive(json!({ "action": "redrive" })).await.unwrap();
    bridge.assert_sent("a", &["ADA"]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_at_one_binding_is_a_dead_letter_for_that_binding_alone() {
    let (bridge, body) = (fan_out("name", "big").await, r#"{"name":7,"n":1}"#);
    push_grouped(&bridge, &[body]);
    assert_eq!(bridge.run_for(MINUTE).await[0].fate, Fate::DeadLettered);
    let letters = bridge.dead_letters().await;
    assert_eq!((letters.len(), letters[0].binding.as_deref(), &*letters[0].reason), (1, Some("x"), "transform_failed"));

    bridge.set_routes(&routes_with(FAN_OUT, &definitions("", "")));
    bridge.redrive(json!({ "action": "redrive" })).await.unwrap();
    bridge.run_for(MINUTE).await;
    bridge.assert_sent("a", &[body]);
    bridge.assert_sent("b", &[]);
    bridge.assert_sent("c", &[body]);
}

#[tokio::test(start_paused = true)]
async fn what_one_binding_cannot_read_does_not_stop_the_others() {
    let bridge = fan_out("big", "once").await;
    push_grouped(&bridge, &["{ damaged"]);
    bridge.run_for(MINUTE).await;
    bridge.assert_dead_lettered(&[("m1", "invalid_json")]).await;
    bridge.assert_sent("b", &["{ damaged"]);
}

#[tokio::test(start_paused = true)]
async fn two_bindings_that_share_a_dedupe_do_not_swallow_each_others_message() {
    let bridge = fan_out("once", "once").await;
    bridge.stores().next(StoreCall::Persist, 1, throttled());
    push_grouped(&bridge, &["hello"]);
    bridge.run_for(MINUTE).await;
    ["a", "b", "c"].into_iter().for_each(|sender| bridge.assert_sent(sender, &["hello"]));
}

#[tokio::test(start_paused = true)]
async fn parts_that_two_bindings_make_have_their_own_dead_letters_and_go_back_to_their_own_binding() {
    let bridge = fan_out("tags, moody", "tags, moody").await;
    push_grouped(&bridge, &[r#"{"tags":["p","poison"]}"#]);
    bridge.run_for(MINUTE).await;
    bridge.assert_dead_lettered(&[("m1#2of2@x", "validation_failed"), ("m1#2of2@y", "validation_failed")]).await;

    bridge.set_routes(&routes_with(FAN_OUT, &definitions("tags", "tags, moody")));
    bridge.redrive(json!({ "action": "redrive" })).await.unwrap();
    bridge.run_for(MINUTE).await;
    bridge.assert_sent("a", &["p", "poison"]);
    bridge.assert_sent("b", &["p"]);
    assert_eq!((bridge.sent("c").len(), bridge.dead_letters().await.len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn parts_of_two_bindings_that_are_sent_to_a_third_stay_apart_and_skip_none_of_its_processors() {
    let bridge = fan_out("tags, moody", "big, tags, moody").await;
    push_grouped(&bridge, &[r#"{"n":10,"tags":["poison"]}"#]);
    bridge.run_for(MINUTE).await;

    let reply =
        bridge.redrive(json!({ "action": "redrive", "filter": { "binding": "x" }, "to_binding": "y" })).await.unwrap();
    assert!(reply["error"].as_str().unwrap().contains("would miss the processors"), "{reply}");
    bridge.redrive(json!({ "action": "redrive", "to_binding": "c" })).await.unwrap();
    bridge.run_for(MINUTE).await;
    assert_eq!(bridge.sent("c")[1..], ["poison", "poison"]);
}

#[tokio::test(start_paused = true)]
async fn a_binding_that_fails_again_does_not_take_the_entry_from_one_that_still_needs_it() {
    let only_x = "receiver_id: fifo, delivery_mode: shared_outbox, bindings: [x]";
    let bridge = bridge_with(only_x, &definitions("name", "")).await;
    push_grouped(&bridge, &["{}"]);
    bridge.run_for(MINUTE).await;

    bridge.set_routes(&routes_with(FAN_OUT, &definitions("name", "")));
    bridge.stores().next(StoreCall::Persist, 1, throttled());
    for _ in 0..2 {
        bridge.redrive(json!({ "action": "redrive" })).await.unwrap();
        bridge.run_for(MINUTE).await;
    }
    assert_eq!([bridge.sent("b"), bridge.sent("c")], [["{}"], ["{}"]]);
    bridge.assert_dead_lettered(&[("m1", "transform_failed")]).await;
}

#[tokio::test(start_paused = true)]
async fn a_processor_that_routes_or_is_already_the_routes_is_refused() {
    let routing = "---\nprocessors: [{ id: turn, type: filter, options: { action: route, route_to: y, conditions: [{ jq: . }] } }]";
    let routes = routes_with(&format!("{FAN_OUT}, processors: [once]"), &(definitions("turn", "once") + routing));
    let errors = builder(&routes).build().await.err().unwrap();
    assert!(errors.contains("bindings[x].processors[0]: `turn` chooses a binding"), "{errors}");
    assert!(errors.contains("`once` is in the route's `processors` too"), "{errors}");
}
