//! A replay sends each selected message through today's route, in source order within a key, under new delivery ids.

use std::collections::BTreeSet;

use pontoon_core::Clock;
use pontoon_testkit::{Response, StoreCall, TestBridge, TestClock, Trip};
use serde_json::{Value, json};

use crate::archive::{ARCHIVE, story};
use crate::support::{
    HOUR, MINUTE, SECOND, bridge, bridge_with, down, push_grouped, rejecting, respond_to, routes_with, sent_of_group,
    throttled,
};

fn request(filter: Value) -> Value {
    let mut request = json!({ "action": "replay", "filter": { "route": "r", "since": "2030-01-01" } });
    request["filter"].as_object_mut().unwrap().extend(filter.as_object().cloned().unwrap_or_default());
    request
}

/// Follows the cursor to the end, and gives the last reply.
async fn replay(bridge: &TestBridge, mut request: Value) -> Value {
    for _ in 0..1000 {
        let reply = bridge.copy().redrive(request.clone()).await.unwrap();
        if reply["cursor"].is_null() {
            return reply;
        }
        request["cursor"] = reply["cursor"].clone();
        bridge.advance(SECOND * 5).await;
    }
    panic!("the replay does not end");
}

fn counts(reply: &Value) -> [u64; 4] {
    ["matched", "replayed", "filtered", "failed"].map(|count| reply[count].as_u64().unwrap())
}

fn delivery_ids(bridge: &TestBridge) -> BTreeSet<String> {
    bridge.destinations().accepted().into_iter().map(|sent| sent.outgoing.id).collect()
}

#[tokio::test(start_paused = true)]
async fn each_replay_passes_dedupe_and_ttl_under_ids_of_its_own() {
    for mode in ["direct_hold", "shared_outbox"] {
        let route = format!(
            "receiver_id: fifo, delivery_mode: {mode}, processors: [once], bindings: [a], {ARCHIVE}, policy: {{ message_ttl: 1m }}"
        );
        let bridge = bridge_with(&route, "processors: [{ id: once, type: dedupe, options: { window: 24h } }]").await;
        push_grouped(&bridge, &["a1", "b1", "a2"]);
        for _ in 0..2 {
            bridge.run_for(MINUTE * 2).await;
            assert_eq!(counts(&replay(&bridge, request(Value::Null)).await), [3, 3, 0, 0]);
        }
        bridge.run_for(MINUTE).await;
        assert_eq!(sent_of_group(&bridge, "a", "a"), ["a1", "a2"].repeat(3), "{mode}");
        assert_eq!(delivery_ids(&bridge).len(), 9);
        assert_eq!(story(&bridge, "m1").await.iter().filter(|event| event.starts_with("replay")).count(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn the_order_is_the_sources_however_the_messages_were_archived() {
    let bridge = bridge(&format!("receiver_id: standard, ordering_key: subject, bindings: [a], {ARCHIVE}")).await;
    let mut envelopes = Vec::new();
    for number in 0..600 {
        let mut envelope = bridge.envelope(format!("{number:03}{}", " ".repeat(1000)));
        envelope.subject = Some("one key".into());
        envelopes.push(envelope);
        bridge.advance(SECOND * 2).await;
    }
    for late in (0..5).rev() {
        envelopes.iter().skip(late).step_by(5).for_each(|envelope| drop(bridge.send("r", envelope.clone())));
        bridge.run_for(MINUTE * 6).await;
    }
    let mut in_steps = request(Value::Null);
    in_steps["limit"] = 70.into();
    assert_eq!(counts(&replay(&bridge, in_steps).await), [600, 600, 0, 0]);
    assert!(bridge.sent("a")[600..].iter().map(|body| body.trim().parse::<usize>().unwrap()).eq(0..600));
}

#[tokio::test(start_paused = true)]
async fn it_selects_by_time_key_id_condition_and_outcome_and_a_dry_run_only_counts() {
    let bridge = bridge(&format!("receiver_id: standard, processors: [moody], bindings: [a], {ARCHIVE}")).await;
    let mut times = Vec::new();
    for body in [r#"{"id":1,"total":5}"#, r#"{"id":2,"total":50}"#, r#"{"id":3,"total":"5,0"}"#, "unwanted"] {
        times.push(bridge.now().to_string());
        bridge.push(body);
        bridge.run_for(HOUR).await;
    }
    let large = json!({ "field": "$.total", "operator": "gt", "value": 10 });
    for (filter, matched, unreadable) in [
        (json!({}), 4, 0),
        (json!({ "since": times[1], "before": times[3] }), 2, 0),
        (json!({ "since": "90m" }), 1, 0),
        (json!({ "since": null, "key": "order=2" }), 1, 0),
        (json!({ "message_id": "m3" }), 1, 0),
        (json!({ "key": "order=2", "before": times[1] }), 0, 0),
        (json!({ "condition": large }), 1, 2),
        (json!({ "outcomes": ["filtered"] }), 1, 0),
    ] {
        let mut dry_run = request(filter.clone());
        (dry_run["dry_run"], dry_run["limit"]) = (true.into(), 1.into());
        let reply = replay(&bridge, dry_run).await;
        assert_eq!((&reply["matched"], &reply["unreadable"]), (&json!(matched), &json!(unreadable)), "{filter}");
    }
    assert_eq!(bridge.sent("a").len(), 3);
    assert_eq!(counts(&replay(&bridge, request(json!({ "condition": { "jq": ".id == 2" } }))).await), [1, 1, 0, 0]);
    assert_eq!(bridge.sent("a")[3..], [r#"{"id":2,"total":50}"#]);
}

#[tokio::test(start_paused = true)]
async fn a_new_binding_alone_gets_what_its_match_selects() {
    let route = |bindings| {
        format!(
            "receiver_id: fifo, delivery_mode: shared_outbox, dispatch_mode: fan_out, bindings: {bindings}, {ARCHIVE}"
        )
    };
    let bridge = bridge(&route("[a]")).await;
    (1..=3).for_each(|id| drop(bridge.push(json!({ "id": id }).to_string())));
    bridge.run_for(MINUTE).await;
    let new = "bindings: [{ id: new, sender_id: b, durable: { match: [{ jq: '.id != 2' }] } }]";
    bridge.set_routes(&routes_with(&route("[a, new]"), new));
    let mut backfill = request(Value::Null);
    backfill["to_binding"] = "new".into();
    assert_eq!(counts(&replay(&bridge, backfill).await), [3, 2, 1, 0]);
    bridge.run_for(MINUTE).await;
    bridge.assert_sent("b", &[r#"{"id":1}"#, r#"{"id":3}"#]);
    assert_eq!(bridge.sent("a").len(), 3);
}

#[tokio::test(start_paused = true)]
async fn after_a_kill_the_same_request_goes_on_under_the_same_ids_and_at_its_rate() {
    let bridge = bridge(&format!("receiver_id: fifo, bindings: [a], {ARCHIVE}")).await;
    (0..100).for_each(|number| drop(bridge.push(format!("{number:02}"))));
    bridge.run_for(MINUTE).await;
    let (mut paced, clock): (_, &dyn Clock) = (request(Value::Null), &TestClock::new());
    paced["rate"] = 10.into();
    assert!(clock.until(clock.now() + SECOND * 5, bridge.copy().redrive(paced.clone())).await.is_none());
    assert!((145..=151).contains(&bridge.sent("a").len()));

    assert_eq!(bridge.redrive(paced.clone()).await.unwrap()["busy"], true);
    assert_eq!(counts(&replay(&bridge, paced.clone()).await), [100, 100, 0, 0]);
    assert_eq!(delivery_ids(&bridge).len(), 200);
    assert!(bridge.sent("a").len() <= 220, "only the page that was in flight is repeated");

    paced["limit"] = 10.into();
    let unfinished = bridge.redrive(paced.clone()).await.unwrap();
    assert_eq!(bridge.redrive(paced.clone()).await.unwrap()["replay"], unfinished["replay"]);
    paced["restart"] = true.into();
    assert_ne!(bridge.redrive(paced).await.unwrap()["replay"], unfinished["replay"]);
}

#[tokio::test(start_paused = true)]
async fn a_failing_message_holds_back_its_own_key_until_it_is_given_up() {
    let bridge = bridge(&format!("receiver_id: fifo, bindings: [a], {ARCHIVE}, policy: {{ replay_budget: 2m }}")).await;
    push_grouped(&bridge, &["a1", "b1", "c1", "a2", "b2", "c2"]);
    bridge.run_for(MINUTE).await;
    respond_to(&bridge, "a1", down());
    respond_to(&bridge, "b1", rejecting());
    let first = bridge.redrive(request(Value::Null)).await.unwrap();
    assert_eq!((counts(&first), &first["waiting"]), ([6, 3, 0, 1], &json!(2)));
    assert!(first["retry_at"].is_string() && sent_of_group(&bridge, "a", "a").len() == 2);

    assert_eq!(counts(&replay(&bridge, request(Value::Null)).await), [6, 4, 0, 2]);
    bridge.assert_dead_lettered(&[("m1", "retries_exhausted"), ("m2", "rejected")]).await;
    bridge.destinations().recover();
    bridge.redrive(json!({ "action": "redrive" })).await.unwrap();
    assert_eq!(delivery_ids(&bridge).len(), 12);
}

#[tokio::test(start_paused = true)]
async fn an_outage_or_a_pause_stops_a_replay_and_loses_nothing() {
    let bridge = bridge(&format!("receiver_id: fifo, bindings: [a], {ARCHIVE}")).await;
    let bodies = Vec::from_iter((0..500).map(|number| format!("{}{number:03}", ["a", "b"][number % 2])));
    push_grouped(&bridge, &Vec::from_iter(bodies.iter().map(String::as_str)));
    bridge.run_for(MINUTE).await;

    bridge.handlers().set_paused("r", true).await.unwrap();
    assert!(bridge.redrive(request(Value::Null)).await.unwrap()["error"].as_str().unwrap().contains("paused"));
    bridge.handlers().set_paused("r", false).await.unwrap();
    bridge.destinations().respond_always("a", Response::Hang);
    for _ in 0..3 {
        assert_eq!(bridge.redrive(request(Value::Null)).await.unwrap()["replayed"], 0);
    }
    bridge.destinations().recover();
    bridge.advance(MINUTE).await;
    bridge.stores().next(StoreCall::SendPack, 1, Trip::ReplyLost);
    assert!(bridge.redrive(request(Value::Null)).await.is_err());
    assert_eq!(counts(&replay(&bridge, request(Value::Null)).await), [500, 500, 0, 0]);
    let mut seen = BTreeSet::new();
    let firsts = Vec::from_iter(
        sent_of_group(&bridge, "a", "a").split_off(250).into_iter().filter(|it| seen.insert(it.clone())),
    );
    assert!(firsts.len() == 250 && firsts.is_sorted());
}

#[tokio::test(start_paused = true)]
async fn every_part_is_replayed_whatever_became_of_it_before() {
    let route = format!("receiver_id: standard, processors: [items], bindings: [a], {ARCHIVE}");
    let bridge = bridge_with(&route, "processors: [{ id: items, type: split, options: { path: $ } }]").await;
    respond_to(&bridge, "2", rejecting());
    bridge.push("[1, 2]");
    bridge.run_for(MINUTE).await;
    assert_eq!(counts(&replay(&bridge, request(Value::Null)).await), [1, 0, 0, 1]);
    bridge.assert_sent("a", &["1", "1"]);
    assert_eq!(delivery_ids(&bridge).len(), 2);
    assert_eq!(bridge.dead_letters().await.iter().filter(|letter| letter.message.replay.is_some()).count(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_last_value_never_goes_back_to_an_older_one() {
    let route = format!("receiver_id: fifo, delivery_mode: shared_outbox, bindings: [latest], {ARCHIVE}");
    let latest =
        "bindings: [{ id: latest, durable: { type: last_value, key: $.id, subscribers: [{ id: s, sender_id: a }] } }]";
    let bridge = bridge_with(&route, latest).await;
    for body in [r#"{"id":1,"v":1}"#, r#"{"id":1,"v":2}"#] {
        bridge.push(body);
        bridge.run_for(MINUTE).await;
    }
    for _ in 0..2 {
        assert_eq!(counts(&replay(&bridge, request(Value::Null)).await), [2, 1, 1, 0]);
        bridge.run_for(MINUTE).await;
    }
    assert_eq!(bridge.sent("a")[1..], [r#"{"id":1,"v":2}"#; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_lost_last_reply_does_not_make_the_same_request_send_everything_again() {
    let bridge = bridge(&format!("receiver_id: fifo, bindings: [a], {ARCHIVE}")).await;
    bridge.push("one");
    bridge.run_for(MINUTE).await;
    let lost = bridge.redrive(request(Value::Null)).await.unwrap();
    assert_eq!(lost["ended"], true);
    assert_eq!(replay(&bridge, request(Value::Null)).await["replay"], lost["replay"]);
    assert_eq!(bridge.sent("a").len(), 2);
}

#[tokio::test(start_paused = true)]
async fn it_waits_for_the_history_of_old_messages_that_settled_late() {
    let bridge = bridge(&format!("receiver_id: standard, bindings: [a], {ARCHIVE}")).await;
    let late = bridge.envelope("late");
    bridge.advance(MINUTE).await;
    let before = request(json!({ "before": bridge.now().to_string() }));
    bridge.run_for(MINUTE * 10).await;
    bridge.send("r", late);
    bridge.poll().await;
    bridge.stores().always(StoreCall::PutArchive, throttled());
    assert_eq!(bridge.redrive(before.clone()).await.unwrap()["busy"], true);
    bridge.stores().recover();
    assert_eq!(counts(&replay(&bridge, before).await), [1, 1, 0, 0]);
}

#[tokio::test(start_paused = true)]
async fn it_makes_no_later_message_a_duplicate() {
    let route = format!("receiver_id: standard, processors: [once], bindings: [a], {ARCHIVE}");
    let bridge =
        bridge_with(&route, "processors: [{ id: once, type: dedupe, options: { key: $.id, window: 10m } }]").await;
    for _ in 0..2 {
        bridge.push(r#"{"id":1}"#);
        bridge.run_for(HOUR).await;
        replay(&bridge, request(json!({ "message_id": "m1" }))).await;
    }
    assert_eq!(story(&bridge, "m2").await, ["ingress delivered a"]);
}

#[tokio::test(start_paused = true)]
async fn a_message_that_dedupe_marked_just_before_a_kill_counts_as_delivered() {
    let route = format!("receiver_id: standard, processors: [once], bindings: [a], {ARCHIVE}");
    let bridge = bridge_with(&route, "processors: [{ id: once, type: dedupe, options: { window: 24h } }]").await;
    respond_to(&bridge, "slow", Response::Hang);
    bridge.push("quick");
    bridge.push("slow");
    let clock: &dyn Clock = &TestClock::new();
    assert!(clock.until(clock.now() + SECOND, bridge.copy().poll()).await.is_none());
    bridge.destinations().recover();
    bridge.run_for(HOUR).await;
    assert_eq!(story(&bridge, "m1").await, ["ingress delivered a", "ingress duplicate"]);
    assert_eq!(counts(&replay(&bridge, request(json!({ "outcomes": ["delivered"] }))).await), [2, 2, 0, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_common_key_is_read_a_few_blocks_at_a_time() {
    let bridge = bridge(&format!("receiver_id: fifo, bindings: [a], {ARCHIVE}")).await;
    (0..100).for_each(|_| drop(bridge.push(json!({ "id": 1, "padding": " ".repeat(70_000) }).to_string())));
    bridge.run_for(MINUTE * 6).await;
    let mut first = request(json!({ "key": "order=1" }));
    first["limit"] = 1.into();
    bridge.stores().take_calls();
    bridge.redrive(first).await.unwrap();
    assert!(bridge.stores().take_calls().iter().filter(|call| **call == StoreCall::GetArchive).count() < 30);
    assert_eq!(counts(&replay(&bridge, request(json!({ "key": "order=1" }))).await), [100, 100, 0, 0]);
}

#[tokio::test(start_paused = true)]
async fn it_says_if_the_retention_overtakes_it() {
    let bridge = bridge("receiver_id: fifo, bindings: [a], archive: { retention: 1h }").await;
    push_grouped(&bridge, &["a1", "a2"]);
    bridge.run_for(MINUTE).await;
    let mut first = request(Value::Null);
    first["limit"] = 1.into();
    let reply = bridge.redrive(first).await.unwrap();
    assert_eq!((&reply["overtaken"], &reply["hints"]), (&json!(false), &Value::Null));
    bridge.advance(HOUR * 2).await;
    let reply = replay(&bridge, request(Value::Null)).await;
    assert_eq!((&reply["replayed"], &reply["overtaken"]), (&json!(1), &json!(true)));
    assert!(reply["hints"][0].as_str().unwrap().contains("overtook"));
}

#[tokio::test(start_paused = true)]
async fn its_job_is_kept_for_two_weeks_after_its_last_request() {
    let bridge = bridge("receiver_id: fifo, bindings: [a], archive: { retention: 60d }").await;
    push_grouped(&bridge, &["a1", "a2", "a3", "a4"]);
    bridge.run_for(MINUTE).await;
    let mut step = request(Value::Null);
    step["limit"] = 1.into();
    for days in [13, 13, 15] {
        step["cursor"] = bridge.redrive(step.clone()).await.unwrap()["cursor"].take();
        bridge.advance(HOUR * 24 * days).await;
        // The store drops what has expired as other things are written.
        for _ in 0..64 {
            replay(&bridge, request(json!({ "message_id": "absent" }))).await;
        }
    }
    assert_eq!(bridge.sent("a")[4..], ["a1", "a2", "a3"]);
    assert!(bridge.redrive(step).await.unwrap_err().to_string().contains("`cursor` is not that of this replay"));
}
