//! The drainer's work follows the records that are due, whatever the size of the config or the backlog.

use futures::future::join;
use pontoon_core::port::config::Document;
use pontoon_core::{Fault, Reason};
use pontoon_engine::Wake;
use pontoon_testkit::{Fate, Response, StoreCall, TestBridge};
use serde_json::{Value, json};

use crate::load::*;
use crate::support::*;

/// `count` routes with `bindings` durables each, on queues and senders of their own.
fn idle_routes(count: usize, bindings: usize, partitions: usize) -> Document {
    let ids = Vec::from_iter((0..bindings).map(|nth| format!("idle-destination-{nth}")));
    let receiver =
        |nth| json!({ "id": format!("q{nth}"), "transport": "sqs", "options": { "queue_name": format!("q{nth}") } });
    let route = |nth| {
        json!({
            "id": format!("idle-route-{nth}"),
            "receiver_id": format!("q{nth}"),
            "delivery_mode": "shared_outbox",
            "dispatch_mode": "fan_out",
            "partitions": partitions,
            "bindings": ids,
        })
    };
    let document = json!({
        "receivers": Value::from_iter((0..count).map(receiver)),
        "senders": Value::from_iter(ids.iter().map(|id| json!({ "id": id, "transport": "sqs" }))),
        "routes": Value::from_iter((0..count).map(route)),
    });
    Document::new("zoo", document.to_string())
}

async fn beside(idle: Document) -> TestBridge {
    builder(&routes(ONE_PARTITION)).document(idle).clustered(MINUTE).build().await.unwrap()
}

fn take_count(bridge: &TestBridge, kind: StoreCall) -> usize {
    bridge.stores().take_calls().into_iter().filter(|call| *call == kind).count()
}

#[tokio::test(start_paused = true)]
async fn a_sweep_of_25600_partitions_reads_those_that_have_work() {
    let bridge = beside(idle_routes(1, 100, 256)).await;
    bridge.stores().take_calls();
    bridge.drain().await;
    assert!(take_count(&bridge, StoreCall::ReadOutbox) <= 8);

    bridge.send("idle-route-0", bridge.envelope("x"));
    bridge.poll().await;
    assert_eq!(bridge.copy().drain().await.report.total().count(Fate::Delivered), 100);
    assert!(take_count(&bridge, StoreCall::ReadOutbox) < 500);

    bridge.advance(MINUTE * 10).await;
    bridge.drain().await;
    bridge.stores().take_calls();
    bridge.drain().await;
    assert_eq!(take_count(&bridge, StoreCall::ReadOutbox), 0, "the empty ones have left the list");
}

#[tokio::test(start_paused = true)]
async fn a_failing_record_costs_the_same_among_500_idle_routes() {
    let mut reads = Vec::new();
    for bridge in [beside(idle_routes(0, 0, 1)).await, beside(idle_routes(500, 1, 4)).await] {
        bridge.destinations().respond_always("a", down());
        bridge.push("x");
        bridge.poll().await;
        bridge.stores().take_calls();
        bridge.handlers().drain(Wake::Records(vec!["r/a/1of1".into()]), bridge.deadline()).await;
        assert!(tries_of(&bridge, "x") >= 4);
        reads.push(take_count(&bridge, StoreCall::ReadOutbox));
    }
    assert!(reads[1] <= reads[0] + 5, "{reads:?}");
}

#[tokio::test(start_paused = true)]
async fn a_message_is_held_until_its_partition_is_listed() {
    let bridge = beside(idle_routes(10, 1, 4)).await;
    bridge.stores().next(StoreCall::WriteState, 1, throttled());
    let id = bridge.push("x");
    assert_eq!((bridge.poll().await[&id].fate, bridge.backlog().await), (Fate::Deferred, 0));
    bridge.run_for(MINUTE).await;
    bridge.assert_sent("a", &["x"]);

    bridge.stores().take_calls();
    push_many(&bridge, "y", 50);
    bridge.poll().await;
    assert_eq!(take_count(&bridge, StoreCall::WriteState), 0, "one listing serves for minutes");
}

#[tokio::test(start_paused = true)]
async fn records_from_before_a_config_grew_are_still_swept() {
    let bridge = bridge(ONE_PARTITION).await;
    bridge.push("x");
    bridge.poll().await;
    bridge.documents().put(idle_routes(100, 2, 4));
    bridge.drain().await;
    bridge.assert_sent("a", &["x"]);
}

#[tokio::test(start_paused = true)]
async fn five_thousand_durables_come_into_force_and_can_be_paused() {
    let bridge = beside(idle_routes(500, 10, 4)).await;
    for (is_paused, delivered) in [(true, 9), (false, 1)] {
        bridge.handlers().set_binding_paused("idle-route-499", "idle-destination-0", is_paused).await.unwrap();
        if is_paused {
            bridge.send("idle-route-499", bridge.envelope("x"));
            bridge.copy().poll().await;
        }
        assert_eq!(bridge.copy().drain().await.report.total().count(Fate::Delivered), delivered);
    }
    assert_eq!(bridge.handlers().status().await.unwrap().routes.len(), 501);
}

#[tokio::test(start_paused = true)]
async fn a_backlog_that_is_slow_to_count_holds_nothing_until_it_is_known_to_be_too_deep() {
    for (limit, is_held) in [(1_000_000, false), (1500, true)] {
        let route = "receiver_id: standard, delivery_mode: shared_outbox, partitions: 1, bindings: [a]";
        let bridge = bridge(route).await;
        push_many(&bridge, "x", 1500);
        store_all(&bridge).await;
        bridge.set_routes(&routes(&format!("{route}, policy: {{ max_outbox_depth: {limit} }}")));
        bridge.stores().slow(StoreCall::ReadOutbox, SECOND * 2 / 5);
        for _ in 0..20 {
            bridge.push("x");
            bridge.poll().await;
            bridge.advance(SECOND).await;
        }
        assert_eq!(!bridge.held().is_empty(), is_held);
    }
}

#[tokio::test(start_paused = true)]
async fn a_healthy_record_behind_two_thousand_that_wait_costs_one_pass() {
    let bridge = bridge("receiver_id: standard, delivery_mode: shared_outbox, partitions: 1, bindings: [a]").await;
    respond_to(&bridge, "x", Response::Fail(Fault::deferred(Reason::THROTTLED, "later").retry_after(MINUTE * 20)));
    push_many(&bridge, "x", 2000);
    bridge.run_for(MINUTE).await;
    bridge.push("healthy");
    bridge.poll().await;
    bridge.stores().take_records_read();
    bridge.drain().await;
    bridge.assert_sent("a", &["healthy"]);
    assert_eq!(bridge.stores().take_records_read(), 2001, "each is read once");
}

#[tokio::test(start_paused = true)]
async fn a_hot_key_with_slow_sends_is_read_about_once() {
    for groups in [&["A"][..], &["A", "B", "C", "D", "E"]] {
        let bridge = bridge(ONE_PARTITION).await;
        bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND * 3 / 10));
        push_grouped(&bridge, &groups.repeat(500));
        store_all(&bridge).await;
        bridge.stores().take_records_read();
        let started = bridge.now();
        bridge.run_for(MINUTE * 5).await;
        let (sent, read) = (bridge.destinations().accepted(), bridge.stores().take_records_read());
        println!("{:.2} records read for each send", read as f64 / sent.len() as f64);
        assert!(read < sent.len() * 5 && sent.iter().all(|sent| sent.at < started + SECOND * 155));
        assert_eq!(bridge.backlog().await, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_layout_that_began_without_the_list_comes_to_rely_on_it_and_strands_nothing() {
    let route = "receiver_id: standard, delivery_mode: shared_outbox, bindings: [a]";
    // Neither layout needs the list, but the two together do.
    let bridge = bridge(&format!("{route}, partitions: 16")).await;
    bridge.set_routes(&routes(&format!("{route}, partitions: 15")));
    bridge.push("x");
    bridge.poll().await;
    bridge.handlers().set_paused("r", true).await.unwrap();
    for _ in 0..4 {
        bridge.drain().await;
        bridge.advance(HOUR).await;
    }
    bridge.handlers().set_paused("r", false).await.unwrap();
    bridge.drain().await;
    bridge.assert_sent("a", &["x"]);

    bridge.advance(HOUR).await;
    bridge.drain().await;
    bridge.stores().take_calls();
    bridge.drain().await;
    assert_eq!(take_count(&bridge, StoreCall::ReadOutbox), 0);
}

#[tokio::test(start_paused = true)]
async fn a_waiting_backlog_that_takes_several_runs_to_read_does_not_hide_the_records_behind_it() {
    let bridge = bridge("receiver_id: standard, delivery_mode: shared_outbox, partitions: 1, bindings: [a]").await;
    respond_to(&bridge, "x", Response::Fail(Fault::deferred(Reason::THROTTLED, "later").retry_after(MINUTE * 30)));
    push_many(&bridge, "x", 3000);
    bridge.run_for(MINUTE).await;
    bridge.push("healthy");
    bridge.poll().await;
    bridge.stores().slow(StoreCall::ReadOutbox, SECOND);
    for _ in 0..5 {
        bridge.copy().handlers().drain(Wake::Sweep, bridge.now() + SECOND * 15).await;
    }
    bridge.assert_sent("a", &["healthy"]);
}

#[tokio::test(start_paused = true)]
async fn a_record_that_lands_behind_a_slow_pass_is_sent_after_its_own_drainer_has_given_up() {
    let bridge = bridge(ONE_PARTITION).await;
    let store = async |body: &str, groups: usize| {
        for group in 0..groups {
            bridge.push_with(body.to_owned(), |envelope| envelope.group_id = Some(format!("{body}{group}")));
        }
        store_all(&bridge).await;
    };
    respond_to(&bridge, "x", Response::Fail(Fault::deferred(Reason::THROTTLED, "later").retry_after(MINUTE * 20)));
    store("x", 700).await;
    bridge.drain().await;
    store("early", 30).await;
    bridge.stores().slow(StoreCall::ReadOutbox, SECOND * 2);
    let meanwhile = async {
        bridge.advance(SECOND * 7).await;
        store("late", 30).await;
        bridge.copy().handlers().drain(Wake::Records(vec!["r/a/1of1".into()]), bridge.deadline()).await;
    };
    join(bridge.drain(), meanwhile).await;
    assert_eq!(bridge.sent("a").len(), 60);
}
