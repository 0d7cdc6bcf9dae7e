//! Every outcome is in the history before its message is acknowledged, finished or removed.

use pontoon_engine::Fate;
use pontoon_testkit::{StoreCall, Trip};
use serde_json::json;

use super::{ARCHIVE, direct, fan_out, find, story};
use crate::support::{HOUR, MINUTE, SECOND, bridge_with, down, rejecting, respond_to, throttled, tries_of};

#[tokio::test(start_paused = true)]
async fn a_key_that_cannot_be_read_changes_nothing_for_the_message() {
    let bridge = direct("").await;
    let bodies: [&[u8]; 3] = [br#"{"id": 1"#, b"\xff\xfe", br#"{"id": {"a": 1}}"#];
    let sent = bodies.map(|body| bridge.push(body));
    assert!(bridge.poll().await.values().all(|settlement| settlement.fate == Fate::Delivered));
    for id in &sent {
        assert_eq!(story(&bridge, id).await, ["ingress delivered a"]);
    }
    assert_eq!(find(&bridge, &sent[1]).await["messages"][0]["message"]["body_base64"], "//4=");
}

#[tokio::test(start_paused = true)]
async fn every_outcome_at_every_binding_is_told_in_order() {
    let bridge = fan_out().await;
    bridge.destinations().respond_next("a", 1, down());
    bridge.destinations().respond_always("b", rejecting());
    let [redriven, purged] = [1, 2].map(|id| bridge.push(json!({ "id": id }).to_string()));
    bridge.poll().await;
    let waiting = find(&bridge, "order=1").await["messages"][0]["waiting"].take();
    assert_eq!((waiting.as_array().unwrap().len(), &waiting[0]["place"]), (2, &json!("outbox")));

    bridge.run_for(MINUTE).await;
    bridge.destinations().recover();
    let found = find(&bridge, &redriven).await["messages"][0].take();
    let entry = &found["waiting"][0]["location"];
    assert!(found["events"].as_array().unwrap().iter().any(|event| event["entry"] == *entry));
    bridge.redrive(json!({ "action": "redrive", "filter": { "ids": [entry] }, "body": "mended" })).await.unwrap();
    bridge.advance(SECOND).await;
    bridge.run_for(MINUTE).await;
    bridge.redrive(json!({ "action": "purge", "confirm": true })).await.unwrap();

    let at_b = |story: Vec<String>| Vec::from_iter(story.into_iter().filter(|event| !event.ends_with(" a")));
    let mended =
        ["ingress stored b", "drainer dead_lettered b", "redrive edited", "redrive stored b", "drainer delivered b"];
    assert_eq!(at_b(story(&bridge, &redriven).await), mended);
    assert_eq!(at_b(story(&bridge, &purged).await), ["ingress stored b", "drainer dead_lettered b", "purge purged b"]);
    let both = [story(&bridge, &redriven).await, story(&bridge, &purged).await].concat();
    let count = |event: &str| both.iter().filter(|it| *it == event).count();
    assert_eq!([count("drainer retried a"), count("drainer delivered a")], [1, 2]);
    let places = bridge.handlers().trace(&purged).await.unwrap().into_iter().map(|seen| seen.place.to_string());
    assert_eq!(Vec::from_iter(places), ["stored", "stored", "delivered", "purged"]);
}

#[tokio::test(start_paused = true)]
async fn a_message_that_is_held_at_its_source_is_found_too() {
    let bridge = direct("processors: [moody]").await;
    respond_to(&bridge, r#"{"id":1}"#, down());
    let [_, unwanted] = [r#"{"id":1}"#, "unwanted"].map(|body| bridge.push(body));
    bridge.poll().await;
    assert_eq!(story(&bridge, "order=1").await, ["ingress retried a"]);
    assert_eq!(story(&bridge, &unwanted).await, ["ingress filtered"]);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_acknowledged_or_sent_again_while_history_cannot_be_written() {
    for (bridge, trip) in
        [(direct("").await, throttled()), (direct("").await, Trip::Hangs), (fan_out().await, throttled())]
    {
        bridge.stores().always(StoreCall::SendPack, trip);
        let id = bridge.push("one");
        bridge.run_for(HOUR).await;
        bridge.assert_held(&[&id]);
        assert!(tries_of(&bridge, "one") <= 1);

        bridge.stores().recover();
        bridge.run_for(HOUR).await;
        bridge.assert_held(&[]);
        assert!(story(&bridge, &id).await.iter().any(|event| event.ends_with("delivered a")));
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_its_queue_would_delete_is_saved_but_not_acknowledged_without_its_history() {
    let bridge = direct("").await;
    bridge.source().set_retention(HOUR);
    bridge.stores().always(StoreCall::SendPack, throttled());
    bridge.push("leaves history unwritten");
    bridge.poll().await;
    let mut old = bridge.envelope("old");
    old.sent_at = bridge.now() - (HOUR - SECOND * 10);
    let id = bridge.send("r", old);
    assert_eq!(bridge.poll().await[&id].fate, Fate::Deferred);
    bridge.assert_dead_lettered(&[(&id, "source_expiring")]).await;
}

#[tokio::test(start_paused = true)]
async fn no_record_or_dead_letter_goes_before_its_history() {
    let bridge = fan_out().await;
    bridge.destinations().respond_always("b", rejecting());
    bridge.push("one");
    bridge.poll().await;
    bridge.stores().always(StoreCall::SendPack, throttled());
    bridge.drain().await;
    assert_eq!(bridge.backlog().await, 2);

    bridge.destinations().recover();
    assert!(bridge.copy().redrive(json!({ "action": "purge", "confirm": true })).await.is_err());
    assert_eq!(bridge.copy().redrive(json!({ "action": "redrive" })).await.unwrap()["deferred"], 1);
    assert_eq!(bridge.dead_letters().await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn what_dedupe_or_a_split_remembers_is_in_the_history_first() {
    let processors = "processors: [{ id: once, type: dedupe }, { id: items, type: split, options: { path: $ } }]";
    for (chain, told) in [("once", "ingress delivered a"), ("items", "ingress delivered a #1of2")] {
        let route = format!("receiver_id: standard, processors: [{chain}], bindings: [a], {ARCHIVE}");
        let bridge = bridge_with(&route, processors).await;
        respond_to(&bridge, "2", down());
        let id = bridge.push("[1, 2]");
        // This copy dies with what it could not write.
        bridge.stores().always(StoreCall::SendPack, throttled());
        bridge.copy().poll().await;
        bridge.stores().recover();
        bridge.destinations().recover();
        bridge.run_for(HOUR).await;
        assert!(story(&bridge, &id).await.contains(&told.into()), "{chain}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_large_split_writes_its_history_as_it_goes_and_is_found_with_its_newest_events() {
    let route = format!("receiver_id: standard, processors: [items], bindings: [a], {ARCHIVE}");
    let processors = "processors: [{ id: items, type: split, options: { path: $ } }]";
    let (bridge, body) = (bridge_with(&route, processors).await, json!(Vec::from_iter(0..5000)).to_string());
    let id = bridge.push(body);
    bridge.stores().always(StoreCall::SendPack, throttled());
    bridge.poll().await;
    assert!((4000..4200).contains(&bridge.sent("a").len()), "it stops once it owes too much");

    bridge.stores().recover();
    bridge.run_for(HOUR).await;
    let findings = find(&bridge, &id).await;
    assert_eq!(
        (findings["messages"][0]["events"].as_array().unwrap().len(), &findings["truncated"]),
        (2000, &json!(true))
    );
}
