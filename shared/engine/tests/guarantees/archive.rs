//! The archive has every message that was acknowledged, with what became of it, for as long as its retention.

use pontoon_core::port::archive::ArchiveStore;
use pontoon_core::{Clock, Header, Timestamp};
use pontoon_engine::Fate;
use pontoon_testkit::{StoreCall, TestBridge, TestClock, Trip};
use serde_json::{Value, json};
use std::sync::Arc;

use crate::support::{
    HOUR, MINUTE, SECOND, bridge, bridge_with, down, rejecting, respond_to, routes, throttled, tries_of,
};

pub const ARCHIVE: &str = "archive: { retention: 2d, keys: { order: $.id, sku: '$.items[*]', shop: header.shop } }";

async fn direct(keys: &str) -> TestBridge {
    bridge(&format!("receiver_id: standard, bindings: [a], {ARCHIVE}, {keys}")).await
}

async fn fan_out() -> TestBridge {
    let modes = "delivery_mode: shared_outbox, dispatch_mode: fan_out";
    bridge(&format!("receiver_id: standard, {modes}, bindings: [a, b], {ARCHIVE}")).await
}

async fn find(bridge: &TestBridge, sought: &str) -> Value {
    let part = if sought.contains('=') { "key" } else { "message_id" };
    bridge.redrive(json!({ "action": "find", "filter": { part: sought } })).await.unwrap()
}

fn ids(findings: &Value) -> Vec<&str> {
    findings["messages"].as_array().unwrap().iter().map(|found| found["message_id"].as_str().unwrap()).collect()
}

/// Each event of the first message found, as `BY OUTCOME BINDING PART`.
pub async fn story(bridge: &TestBridge, sought: &str) -> Vec<String> {
    let words = |event: &Value| {
        Vec::from_iter(["by", "outcome", "binding", "part"].iter().filter_map(|key| event[key].as_str())).join(" ")
    };
    find(bridge, sought).await["messages"][0]["events"].as_array().into_iter().flatten().map(words).collect()
}

async fn objects(bridge: &TestBridge) -> Arc<dyn ArchiveStore> {
    bridge.handlers().compiled(bridge.deadline()).await.unwrap().archive.clone().unwrap().objects
}

async fn names(bridge: &TestBridge) -> Vec<String> {
    objects(bridge).await.list("", "").await.unwrap().into_iter().map(|listed| listed.name).collect()
}

fn calls(bridge: &TestBridge, of: &[StoreCall]) -> usize {
    bridge.stores().take_calls().iter().filter(|call| of.contains(call)).count()
}

#[tokio::test(start_paused = true)]
async fn a_message_is_found_as_it_arrived_by_its_id_and_by_each_key() {
    let bridge = direct("").await;
    let body = r#"{"id": 4711, "items": ["tea", " a=b "], "price": 19.90}"#;
    let id = bridge.push_with(body, |envelope| drop(envelope.headers.insert("shop".into(), Header::text("Köln"))));
    bridge.push(r#"{"id": 47110}"#);
    bridge.poll().await;

    for sought in [&id, "order=4711", " order = 4711 ", "sku=tea", "sku=a=b", "shop=Köln"] {
        assert_eq!(ids(&find(&bridge, sought).await), [&id], "{sought}");
    }
    let findings = find(&bridge, &id).await;
    let (found, now) = (&findings["messages"][0], bridge.now().to_string());
    assert_eq!((&found["message"]["body"], &found["keys"]["sku"]), (&json!(body), &json!(["tea", "a=b"])));
    assert_eq!(found["events"], json!([{ "at": now, "by": "ingress", "outcome": "delivered", "binding": "a" }]));
    assert_eq!((&findings["complete_to"], &findings["truncated"]), (&json!(now), &json!(false)));
    assert_eq!(find(&bridge, "oder=4711").await["hints"], json!(["there is no key `oder`; did you mean `order`?"]));
}

#[tokio::test(start_paused = true)]
async fn a_value_is_found_however_its_producer_spelled_it() {
    let bridge = direct("").await;
    for id in ["100.00", r#"" 100 ""#, r#""100.0""#, "1000", r#""Zoe\u0308""#] {
        bridge.push(format!(r#"{{"id":{id}}}"#));
    }
    bridge.poll().await;
    for (sought, found) in [("100", &["m1", "m2"][..]), ("100.00", &["m1"]), ("1", &[]), ("Zo\u{eb}", &["m5"])] {
        assert_eq!(ids(&find(&bridge, &format!("order={sought}")).await), found, "{sought}");
    }
}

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

#[tokio::test(start_paused = true)]
async fn what_is_stored_twice_is_read_once() {
    let bridge = direct("").await;
    bridge.stores().always(StoreCall::SendPack, Trip::Repeated);
    bridge.stores().next(StoreCall::AcknowledgePacks, 1, throttled());
    let envelope = bridge.envelope(r#"{"id": 1}"#);
    for _ in 0..2 {
        bridge.send("r", envelope.clone());
        bridge.run_for(HOUR).await;
    }
    let messages = find(&bridge, "order=1").await["messages"].take();
    assert_eq!((messages.as_array().unwrap().len(), messages[0]["events"].as_array().unwrap().len()), (1, 1));
    assert_eq!(messages[0]["events"][0]["repeats"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_message_too_large_for_the_queue_is_kept_whole() {
    let bridge = direct("").await;
    let noise = String::from_iter((0..32_000).map(|n: u32| pontoon_core::digest::digest([n.to_be_bytes()])));
    let body = json!({ "id": 1, "noise": noise }).to_string();
    bridge.push(body.clone());
    bridge.poll().await;
    assert!(find(&bridge, "order=1").await["messages"][0]["message"]["body"] == body);
    assert!(names(&bridge).await.iter().all(|name| name.starts_with("r/")));
}

#[tokio::test(start_paused = true)]
async fn what_is_no_pack_is_set_aside_and_the_rest_is_gathered() {
    let bridge = direct("").await;
    objects(&bridge).await.queue().unwrap().send("not a pack".into()).await.unwrap();
    let id = bridge.push("one");
    bridge.poll().await;
    assert_eq!(ids(&find(&bridge, &id).await), [&id]);
    let set_aside = names(&bridge).await.into_iter().find(|name| name.starts_with("_unreadable/")).unwrap();
    assert_eq!(objects(&bridge).await.get(&set_aside, None).await.unwrap().unwrap(), "not a pack");
}

#[tokio::test(start_paused = true)]
async fn find_says_how_fresh_it_is_when_it_cannot_gather() {
    let bridge = direct("").await;
    bridge.drain().await;
    let gathered_at = bridge.now().to_string();
    bridge.advance(MINUTE).await;
    let id = bridge.push("one");
    bridge.poll().await;
    bridge.stores().next(StoreCall::PutArchive, 1, throttled());
    for _ in 0..2 {
        let findings = find(&bridge, &id).await;
        assert_eq!((ids(&findings).len(), findings["complete_to"].as_str()), (0, Some(&*gathered_at)));
    }
    bridge.advance(MINUTE).await;
    assert_eq!(ids(&find(&bridge, &id).await), [&id]);
}

/// Each message needs a segment of its own, and no turn is long enough to write them all.
#[tokio::test(start_paused = true)]
async fn a_backlog_that_is_too_much_for_one_turn_is_gathered_in_steps() {
    let bridge = bridge("receiver_id: standard, bindings: [a], archive: { retention: 30d }").await;
    for _ in 0..400 {
        bridge.push("one");
        bridge.poll().await;
        bridge.advance(MINUTE * 10).await;
    }
    bridge.stores().slow(StoreCall::PutArchive, SECOND);
    for _ in 0..10 {
        bridge.drain().await;
        bridge.advance(MINUTE).await;
    }
    for id in ["m1", "m400"] {
        assert_eq!(story(&bridge, id).await, ["ingress delivered a"]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_waits_from_before_the_archive_is_found_by_its_key() {
    let route = "receiver_id: standard, delivery_mode: shared_outbox, swap_over: 1, bindings: [a]";
    let bridge = bridge(route).await;
    respond_to(&bridge, r#"{"id":1}"#, rejecting());
    let dead = bridge.push(r#"{"id":1}"#);
    bridge.run_for(MINUTE).await;
    bridge.push(r#"{"id":2}"#);
    bridge.poll().await;
    assert_eq!(find(&bridge, &dead).await["messages"][0]["message"]["body"], r#"{"id":1}"#);

    bridge.set_routes(&routes(&format!("{route}, {ARCHIVE}")));
    for (sought, place) in [("order=1", "dead_letter"), ("order=2", "outbox")] {
        let findings = find(&bridge, sought).await;
        assert_eq!((ids(&findings).len(), &findings["messages"][0]["waiting"][0]["place"]), (1, &json!(place)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_letter_is_found_though_the_dlq_takes_too_long_to_read() {
    let bridge = direct("").await;
    bridge.destinations().respond_always("a", rejecting());
    bridge.push(r#"{"id":1}"#);
    bridge.poll().await;
    bridge.stores().slow(StoreCall::ReadDeadLetters, SECOND * 3 / 2);
    let findings = find(&bridge, "order=1").await;
    assert_eq!(findings["messages"][0]["waiting"][0]["place"], "dead_letter");
    assert_eq!(findings["searched_waiting"], false);
}

#[tokio::test(start_paused = true)]
async fn a_common_value_gives_the_newest_messages_and_says_that_there_are_more() {
    let bridge = direct("").await;
    let mut times = Vec::new();
    for _ in 0..30 {
        times.push(bridge.now().to_string());
        bridge.push(r#"{"id": 1}"#);
        bridge.run_for(MINUTE * 7).await;
    }
    let findings = find(&bridge, "order=1").await;
    assert_eq!((ids(&findings).len(), ids(&findings)[0], &findings["truncated"]), (20, "m30", &json!(true)));
    let earlier = bridge.redrive(json!({ "action": "find", "filter": { "key": "order=1", "before": times[2] } })).await;
    assert_eq!(ids(&earlier.unwrap()), ["m2", "m1"]);
}

#[tokio::test(start_paused = true)]
async fn the_routes_of_a_search_share_its_limit_on_bytes() {
    let route = |id| {
        format!(
            "receivers: [{{ id: in{id}, transport: sqs, options: {{ queue_name: in{id} }} }}]
routes: [{{ id: r{id}, receiver_id: in{id}, bindings: [a], {ARCHIVE} }}]"
        )
    };
    let routes = Vec::from_iter((0..8).map(route)).join("\n---\n");
    let bridge = TestBridge::new(&format!("senders: [{{ id: a, transport: sqs }}]\n---\n{routes}")).await;
    let body = json!({ "id": 1, "padding": " ".repeat(900_000) }).to_string();
    for route in (0..8).cycle().take(32) {
        bridge.send(&format!("r{route}"), bridge.envelope(body.clone()));
    }
    bridge.run_for(MINUTE * 6).await;
    bridge.stores().take_calls();
    assert_eq!(find(&bridge, "order=1").await["truncated"], true);
    // Each route has an index, and each message a block. To fetch them all, a search would read each twice.
    let reads = calls(&bridge, &[StoreCall::GetArchive]);
    assert!(reads < 60, "{reads}");
}

/// Each message has 100 values, so the indexes grow to many shards and their merges take many steps.
#[tokio::test(start_paused = true)]
async fn ten_times_the_history_takes_at_most_twice_the_requests() {
    let (bridge, mut requests) = (direct("").await, Vec::new());
    for batch in 1..=60 {
        for order in (batch * 50)..(batch + 1) * 50 {
            bridge.push(json!({ "id": order, "items": Vec::from_iter((0..100).map(|n| order * 100 + n)) }).to_string());
        }
        bridge.poll().await;
        bridge.advance(MINUTE * 5).await;
        // A merge that is cut off goes on from where it was.
        bridge.stores().next(StoreCall::GetArchive, usize::from(batch % 7 == 0), throttled());
        bridge.drain().await;
        bridge.stores().recover();
        if batch == 6 || batch == 60 {
            bridge.stores().take_calls();
            assert_eq!(ids(&find(&bridge, "sku=5042").await), ["m1"]);
            requests.push(calls(&bridge, &[StoreCall::GetArchive, StoreCall::ListArchive]));
        }
    }
    println!("reads for one `find`: {requests:?}");
    assert!(requests[1] <= 2 * requests[0]);
    assert!(names(&bridge).await.iter().any(|name| name.contains("/indexes/") && name.ends_with("/7")));
    for order in (50..3050).step_by(293) {
        assert_eq!(ids(&find(&bridge, &format!("sku={}", order * 100 + 99)).await), [format!("m{}", order - 49)]);
    }
}

#[tokio::test(start_paused = true)]
async fn history_goes_when_its_retention_ends_and_nothing_else_does() {
    let bridge = direct("").await;
    let strangers = ["other/segments/0000000001/0000000000000001", "r/notes", "r/segments/0000000001/notes"];
    for name in strangers {
        objects(&bridge).await.put(name, "kept".into()).await.unwrap();
    }
    let pass = async |hours| {
        for _ in 0..hours {
            bridge.poll().await;
            bridge.drain().await;
            bridge.advance(HOUR).await;
        }
    };
    let old = bridge.push("old");
    pass(30).await;
    let new = bridge.push("new");
    pass(17).await;
    assert_eq!(ids(&find(&bridge, &old).await), [&old]);
    pass(3).await;
    assert_eq!((ids(&find(&bridge, &old).await).len(), ids(&find(&bridge, &new).await).len()), (0, 1));
    assert_eq!(names(&bridge).await.iter().filter(|name| name.starts_with("r/segments/000")).count(), 2);

    bridge.set_routes(&routes("receiver_id: standard, bindings: [a]"));
    assert_eq!(ids(&find(&bridge, &new).await), [&new], "it is kept for its time, though the route has no archive now");
    pass(75).await;
    assert_eq!(names(&bridge).await, strangers);
    bridge.stores().take_calls();
    pass(1).await;
    assert_eq!(calls(&bridge, &[StoreCall::ReceivePacks, StoreCall::ListArchive]), 0);
}

#[tokio::test(start_paused = true)]
async fn history_expires_while_a_reader_has_the_turn_to_gather() {
    let bridge = bridge("receiver_id: standard, bindings: [a], archive: { retention: 1h }").await;
    bridge.push("old");
    bridge.run_for(MINUTE).await;
    assert!(names(&bridge).await.iter().any(|name| name.starts_with("r/segments/")));
    bridge.advance(HOUR * 3).await;

    bridge.stores().always(StoreCall::ReceivePacks, Trip::Hangs);
    let (reader, clock): (_, &dyn Clock) = (bridge.copy(), &TestClock::new());
    assert!(clock.until(clock.now() + SECOND, find(&reader, "m1")).await.is_none());
    bridge.stores().take_calls();
    bridge.drain().await;
    assert_eq!(calls(&bridge, &[StoreCall::ReceivePacks]), 0);
    assert_eq!(names(&bridge).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_costs_one_call_and_a_route_with_no_archive_costs_none() {
    let archive_calls = &StoreCall::ALL[StoreCall::SendPack as usize..];
    for (keys, expected) in [(ARCHIVE, 1), ("", 0)] {
        let bridge = bridge(&format!("receiver_id: standard, bindings: [a], {keys}")).await;
        (0..100).for_each(|id| drop(bridge.push(json!({ "id": id }).to_string())));
        bridge.poll().await;
        assert_eq!(calls(&bridge, archive_calls), expected);
        bridge.drain().await;
        bridge.handlers().trace("m1").await.unwrap();
        assert_eq!(calls(&bridge, archive_calls) > 0, expected > 0);
    }
}

#[tokio::test(start_paused = true)]
async fn tail_gives_each_new_event_once() {
    let bridge = direct("").await;
    let tail = async |cursor: &Value, limit: usize| {
        bridge.advance(SECOND).await;
        bridge.redrive(json!({ "action": "tail", "cursor": cursor, "limit": limit })).await.unwrap()
    };
    bridge.push("before");
    bridge.poll().await;
    let first = tail(&Value::Null, 10).await;
    let id = bridge.push("after");
    bridge.poll().await;
    let second = tail(&first["cursor"], 10).await;
    assert_eq!((&first["events"], second["events"].as_array().unwrap().len()), (&json!([]), 1));
    assert_eq!(
        (&second["events"][0]["message_id"], &second["events"][0]["outcome"]),
        (&json!(id), &json!("delivered"))
    );
    assert_eq!(tail(&second["cursor"], 10).await["events"], json!([]));

    (0..11).for_each(|_| drop(bridge.push("many")));
    bridge.poll().await;
    assert_eq!(tail(&second["cursor"], 10).await["truncated"], true);
    assert!(second["complete_to"].as_str().unwrap().parse::<Timestamp>().is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_request_that_would_select_more_than_it_says_is_refused() {
    let bridge = direct("").await;
    for (request, cause) in [
        (json!({ "action": "purge", "filter": { "key": "order=1" } }), "does not take `filter.key`"),
        (json!({ "action": "replay", "filter": { "route": "r", "since": "1h", "reason": "x" } }), "`filter.reason`"),
        (json!({ "action": "replay", "filter": { "route": "r" } }), "needs `filter.since`"),
        (
            json!({ "action": "replay", "filter": { "route": "r", "since": "1h", "condition": {} } }),
            "`field` is missing",
        ),
        (json!({ "action": "replay", "filter": { "route": "r", "since": "1h" }, "to_binding": "z" }), "no binding `z`"),
        (json!({ "action": "find" }), "needs `filter.key`"),
        (json!({ "action": "find", "filter": { "key": "4711" } }), "`NAME=VALUE`"),
        (json!({ "action": "tail", "filter": { "route": "rr" } }), "did you mean `r`"),
    ] {
        let error = bridge.redrive(request).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
