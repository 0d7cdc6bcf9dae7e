//! A message that becomes several parts, each of which is delivered, retried and given up by itself.

use std::collections::BTreeSet;
use std::sync::Arc;

use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::{Envelope, Fault, Header, Next, Outcome, Processor, async_trait};
use pontoon_testkit::{Fate, Response, StoreCall, TestBridge};
use serde_json::json;

use crate::support::*;

const PROCESSORS: &str = r#"
processors:
  - { id: items, type: split, options: { path: "$[*]", raw: true } }
  - { id: again, type: jq, options: { program: ".[]", raw: true } }
  - { id: by-id, type: dedupe }
  - { id: by-header, type: dedupe, options: { key: header.request } }
  - { id: by-body, type: dedupe, options: { key: $ } }
  - { id: to-b, type: filter, options: { action: route, route_to: b, conditions: [{ jq: "length == 2" }] } }
  - { id: stamp, type: enrich, options: { set: { x-bridge.tenant-id: acme } } }
"#;
const MODES: [&str; 2] = ["direct_hold", "shared_outbox"];
const KEYS: &str = "resolver: { type: static }, policy: { max_replay_attempts: 3, replay_budget: 5s }";

fn route(receiver: &str, mode: &str, processors: &str) -> String {
    format!("receiver_id: {receiver}, delivery_mode: {mode}, processors: [{processors}], bindings: [a, b], {KEYS}")
}

async fn splitting(receiver: &str, mode: &str, processors: &str) -> TestBridge {
    bridge_with(&route(receiver, mode, processors), PROCESSORS).await
}

fn push_in_group(bridge: &TestBridge, body: &str) -> String {
    bridge.push_with(body.to_owned(), |envelope| envelope.group_id = Some("g".into()))
}

fn numbers(count: usize) -> String {
    json!(Vec::from_iter(0..count)).to_string()
}

fn sorted(mut bodies: Vec<String>) -> Vec<String> {
    bodies.sort();
    bodies
}

async fn redrive(bridge: &TestBridge) -> serde_json::Value {
    let reply = bridge.redrive(json!({ "action": "redrive" })).await.unwrap();
    bridge.run_for(MINUTE).await;
    reply
}

#[tokio::test(start_paused = true)]
async fn parts_go_in_order_each_under_an_id_of_its_own_that_a_retry_keeps() {
    for mode in MODES {
        let bridge = splitting("fifo", mode, "items").await;
        bridge.destinations().respond_next("a", 1, Response::LoseReply(unavailable()));
        push_in_group(&bridge, &numbers(12));
        push_in_group(&bridge, r#"["last"]"#);
        bridge.run_for(MINUTE).await;

        bridge.assert_sent("a", &["0", "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "last"]);
        let sends = bridge.destinations().accepted();
        assert_eq!(sends[0].outgoing.id, sends[1].outgoing.id);
        assert_eq!(BTreeSet::from_iter(sends.iter().map(|send| &send.outgoing.id)).len(), 13);
        assert_eq!(sends[2].outgoing.envelope.id, "m1#2of12");
        bridge.assert_held(&[]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_split_that_goes_well_costs_no_call_to_a_store() {
    let bridge = splitting("standard", "direct_hold", "items").await;
    bridge.push(numbers(2));
    bridge.poll().await;
    bridge.stores().take_calls();
    bridge.push(numbers(50));
    assert_eq!(bridge.poll().await[0].parts, [Fate::Delivered; 50]);
    let calls = bridge.stores().take_calls();
    assert!(!calls.contains(&StoreCall::WriteState), "{calls:?}");
}

#[tokio::test(start_paused = true)]
async fn a_part_is_its_own_dead_letter_and_a_redrive_sends_that_part_alone() {
    for mode in MODES {
        let bridge = splitting("fifo", mode, "stamp, to-b, items").await;
        respond_to(&bridge, "y", rejecting());
        push_in_group(&bridge, r#"["x", "y"]"#);
        bridge.run_for(MINUTE).await;
        bridge.assert_dead_lettered(&[("m1#2of2", "rejected")]).await;
        bridge.assert_held(&[]);

        bridge.destinations().recover();
        assert_eq!(redrive(&bridge).await["redriven"], 1);
        bridge.assert_sent("b", &["x", "y"]);
        let redriven = bridge.destinations().accepted().pop().unwrap().outgoing.envelope;
        assert_eq!(
            (redriven.header_text("x-bridge.tenant-id"), redriven.ordering_key.as_deref()),
            (Some("acme"), Some("g"))
        );
        bridge.assert_dead_lettered(&[]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_is_held_until_every_part_has_settled_and_only_the_failing_part_is_given_up() {
    let bridge = splitting("standard", "direct_hold", "items, moody").await;
    respond_to(&bridge, "sick", down());
    let id = bridge.push(r#"["x", "sick", "unwanted", "y"]"#);
    let first = bridge.poll().await.swap_remove(&id).unwrap();
    assert_eq!(first.parts, [Fate::Delivered, Fate::Retried, Fate::Filtered, Fate::Delivered]);
    bridge.assert_held(&[&id]);
    let sightings = bridge.handlers().trace(&id).await.unwrap();
    assert!(sightings[0].error.as_ref().unwrap().contains("part 2 of 4"), "{sightings:?}");

    assert_eq!(bridge.run_for(HOUR).await[&id].fate, Fate::DeadLettered);
    bridge.assert_sent("a", &["x", "y"]);
    bridge.assert_dead_lettered(&[("m1#2of4", "retries_exhausted")]).await;
    let sightings = bridge.handlers().trace(&id).await.unwrap();
    assert_eq!(Vec::from_iter(sightings.iter().map(|seen| seen.part.as_deref())), [Some("#2of4")]);
}

#[tokio::test(start_paused = true)]
async fn a_retry_does_not_dead_letter_a_part_again_once_an_operator_has_dealt_with_it() {
    let bridge = splitting("fifo", "direct_hold", "items, moody").await;
    bridge.destinations().respond_next("a", 1, down());
    push_in_group(&bridge, r#"["poison", "x"]"#);
    bridge.poll().await;
    bridge.redrive(json!({ "action": "purge", "confirm": true })).await.unwrap();

    assert_eq!(bridge.run_for(MINUTE).await[0].parts, [Fate::DeadLettered, Fate::Delivered]);
    bridge.assert_dead_lettered(&[]).await;
}

#[tokio::test(start_paused = true)]
async fn a_part_whose_dead_letter_cannot_be_written_holds_its_message() {
    let bridge = splitting("standard", "direct_hold", "items, moody").await;
    bridge.stores().always(StoreCall::PutDeadLetter, throttled());
    bridge.push(r#"["poison", "x"]"#);
    bridge.run_for(MINUTE).await;
    bridge.assert_held(&["m1"]);

    bridge.stores().recover();
    bridge.run_for(HOUR).await;
    bridge.assert_dead_lettered(&[("m1#1of2", "validation_failed")]).await;
    bridge.assert_sent("a", &["x"]);
}

#[tokio::test(start_paused = true)]
async fn more_parts_than_one_invocation_can_send_all_go_once_and_spend_no_attempt() {
    let bridge = splitting("fifo", "direct_hold", "items").await;
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND));
    push_in_group(&bridge, &numbers(300));
    bridge.run_for(HOUR).await;
    assert_eq!(bridge.sent("a"), Vec::from_iter((0..300).map(|number| number.to_string())));
    bridge.assert_dead_lettered(&[]).await;
    bridge.assert_held(&[]);
}

#[tokio::test(start_paused = true)]
async fn parts_wait_for_a_rate_limit_without_starting_over() {
    let limit = "---\nprocessors: [{ id: slow, type: rate_limit, options: { max_requests: 10, window: 1m } }]";
    let bridge = bridge_with(&route("standard", "direct_hold", "items, slow"), &format!("{PROCESSORS}{limit}")).await;
    bridge.push(numbers(100));
    bridge.run_for(12 * MINUTE).await;
    assert_eq!((bridge.sent("a").len(), BTreeSet::from_iter(bridge.sent("a")).len()), (100, 100));
}

#[tokio::test(start_paused = true)]
async fn dedupe_after_a_split_tells_siblings_apart_and_still_finds_true_repeats() {
    for (dedupe, wanted) in [("by-id", &["1", "1", "2", "2"][..]), ("by-header", &["1", "2"]), ("by-body", &["1", "2"])]
    {
        for mode in MODES {
            let bridge = splitting("standard", mode, &format!("items, {dedupe}")).await;
            bridge.destinations().respond_next("a", 1, down());
            for _ in 0..2 {
                bridge.push_with("[1, 2]", |it| _ = it.headers.insert("request".into(), Header::text("r1")));
                bridge.run_for(MINUTE).await;
            }
            assert_eq!(sorted(bridge.sent("a")), wanted, "{dedupe} on {mode}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn dedupe_before_a_split_marks_the_message_only_when_all_of_it_has_settled() {
    let bridge = splitting("standard", "direct_hold", "by-header, items").await;
    bridge.destinations().respond_next("a", 1, down());
    for _ in 0..2 {
        bridge.push_with("[1, 2]", |it| _ = it.headers.insert("request".into(), Header::text("r1")));
        bridge.run_for(MINUTE).await;
    }
    assert_eq!(sorted(bridge.sent("a")), ["1", "2"]);
}

#[tokio::test(start_paused = true)]
async fn parts_split_again_within_their_share_of_the_limit() {
    for mode in MODES {
        let bridge = splitting("fifo", mode, "items, again").await;
        push_in_group(&bridge, &format!(r#"[["a", "b"], {}, ["c"], []]"#, numbers(2501)));
        let fates = bridge.run_for(MINUTE).await.swap_remove("m1").unwrap().parts;
        assert_eq!((fates.len(), fates[2], fates[4]), (5, Fate::DeadLettered, Fate::Filtered));
        bridge.assert_sent("a", &["a", "b", "c"]);
        bridge.assert_dead_lettered(&[("m1#2of4", "too_costly")]).await;
        assert_eq!(bridge.destinations().accepted()[1].outgoing.envelope.id, "m1#1of4#2of2");
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_letter_that_splits_when_it_is_redriven_leaves_only_its_failed_parts() {
    let bridge = splitting("fifo", "direct_hold", "items, moody").await;
    push_in_group(&bridge, "{ damaged");
    bridge.run_for(SECOND).await;
    let id = &bridge.dead_letters().await[0].id;
    let edited = json!({ "action": "redrive", "filter": { "ids": [id] }, "body": r#"["x", "poison", "sick", "y"]"# });

    respond_to(&bridge, "sick", down());
    bridge.redrive(edited.clone()).await.unwrap();
    bridge.assert_sent("a", &["x"]);
    assert_eq!(bridge.dead_letters().await.len(), 2);

    bridge.destinations().recover();
    bridge.redrive(edited).await.unwrap();
    bridge.assert_sent("a", &["x", "sick", "y"]);
    bridge.assert_dead_lettered(&[("m1#2of4", "validation_failed")]).await;
}

#[tokio::test(start_paused = true)]
async fn a_part_stays_a_dead_letter_while_the_processor_that_made_it_is_gone() {
    let bridge = splitting("standard", "direct_hold", "items").await;
    bridge.destinations().respond_next("a", 1, rejecting());
    bridge.push(r#"["x"]"#);
    bridge.poll().await;

    bridge.set_routes(&routes_with(&route("standard", "direct_hold", "again"), PROCESSORS));
    let reply = redrive(&bridge).await;
    assert!(reply["deferred"] == 1 && reply["error"].as_str().unwrap().contains("`items`"), "{reply}");
    bridge.set_routes(&routes_with(&route("standard", "direct_hold", "stamp, items, by-id"), PROCESSORS));
    redrive(&bridge).await;
    bridge.assert_sent("a", &["x"]);
}

#[tokio::test(start_paused = true)]
async fn a_blocking_part_holds_back_its_later_siblings_until_it_is_unblocked() {
    let route = "receiver_id: fifo, processors: [items, moody], bindings: [a], policy: { on_permanent_failure: block }";
    let bridge = bridge_with(route, PROCESSORS).await;
    push_in_group(&bridge, r#"["x", "poison", "y"]"#);
    bridge.run_for(MINUTE).await;
    bridge.assert_sent("a", &["x"]);

    bridge.handlers().unblock("r", "g").await.unwrap();
    bridge.run_for(HOUR).await;
    bridge.assert_sent("a", &["x", "y"]);
    bridge.assert_dead_lettered(&[("m1#2of3", "validation_failed")]).await;
}

#[tokio::test(start_paused = true)]
async fn parts_are_not_discarded_for_what_could_not_be_read_in_the_whole_message_even_when_redriven() {
    let steps = "processors:
  - { id: read, type: transform, options: { mappings: [{ source: $.meta.shop, target: header.shop }] } }
  - { id: items, type: split, options: { path: $.items } }
  - { id: known, type: filter, options: { action: pass, conditions: [{ field: header.shop, operator: exists }] } }";
    let bridge = bridge_with("receiver_id: standard, processors: [read, items, known], bindings: [a]", steps).await;
    bridge.push(r#"{"meta":"{\"shop\":1}","items":[1]}"#);
    bridge.poll().await;
    redrive(&bridge).await;
    bridge.assert_dead_lettered(&[("m1#1of1", "invalid_json")]).await;
}

#[tokio::test(start_paused = true)]
async fn a_message_that_expires_halfway_is_redriven_from_there_in_order_unless_its_body_is_edited() {
    for (body, wanted) in [(None, &["a", "b", "c"][..]), (Some(r#"["x", "y", "z"]"#), &["a", "b", "x", "y", "z"])] {
        let route = "receiver_id: fifo, processors: [items], bindings: [a], policy: { message_ttl: 1m }";
        let bridge = bridge_with(route, PROCESSORS).await;
        respond_to(&bridge, "b", rejecting());
        respond_to(&bridge, "c", down());
        push_in_group(&bridge, r#"["a", "b", "c"]"#);
        bridge.run_for(2 * MINUTE).await;
        let letters = bridge.dead_letters().await;
        assert_eq!(Vec::from_iter(letters.iter().map(|letter| &letter.message.message_id)), ["m1#2of3", "m1"]);

        bridge.destinations().recover();
        for (letter, body) in letters.iter().zip([None, body]) {
            bridge
                .redrive(json!({ "action": "redrive", "filter": { "ids": [letter.id] }, "body": body }))
                .await
                .unwrap();
        }
        bridge.assert_sent("a", wanted);
    }
}

#[tokio::test(start_paused = true)]
async fn a_part_that_hangs_is_given_up_however_long_the_function_may_run() {
    for timeout in [20 * SECOND, MINUTE, 15 * MINUTE] {
        let routes = routes_with(&route("fifo", "direct_hold", "items, moody"), PROCESSORS);
        let bridge = builder(&routes).timeout(timeout).build().await.unwrap();
        push_in_group(&bridge, r#"["hang", "x"]"#);
        bridge.run_for(HOUR).await;
        bridge.assert_dead_lettered(&[("m1#1of2", "retries_exhausted")]).await;
        bridge.assert_sent("a", &["x"]);
    }
}

/// A user's own, whose entries all have one name. It splits at its `options`.
struct Cut(String);

#[async_trait]
impl ProcessorType for Cut {
    type Options = String;

    fn name(&self) -> &'static str {
        "cut"
    }

    async fn build(&self, separator: String, _: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        Ok(Arc::new(Self(separator)))
    }
}

#[async_trait]
impl Processor for Cut {
    fn name(&self) -> &str {
        "cut"
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let pieces = Vec::from_iter(String::from_utf8_lossy(&envelope.body).split(&self.0).map(|it| format!("<{it}")));
        next.split(envelope.with_each_body(pieces)).await
    }
}

#[tokio::test(start_paused = true)]
async fn a_users_processor_can_split_and_its_parts_go_on_from_the_right_entry() {
    let cuts = "processors: [{ id: rows, type: cut, options: ';' }, { id: cells, type: cut, options: ',' }]";
    let routes = routes_with("receiver_id: fifo, processors: [rows, cells], bindings: [a]", cuts);
    let bridge = builder(&routes).registry(|it| it.with_processor(Cut(String::new()))).build().await.unwrap();
    respond_to(&bridge, "<b", rejecting());
    push_in_group(&bridge, "a,b;c");
    bridge.poll().await;
    bridge.destinations().recover();
    redrive(&bridge).await;
    bridge.assert_sent("a", &["<<a", "<<c", "<b"]);
}
