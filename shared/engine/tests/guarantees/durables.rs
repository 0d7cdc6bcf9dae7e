//! Standard and shared durables, and the bound on a drainer's memory.

use std::collections::BTreeSet;

use pontoon_testkit::{Fate, Response, StoreCall, TestBridge};

use crate::support::*;

const SHARED: &str = "durable: { type: shared, subscribers: [{ sender_id: a }, { sender_id: b }, { sender_id: c }] }";
const DIRECT_FIRST: &str = "sender_id: a, durable: { prefetch: false }";

async fn durable(receiver: &str, binding: &str) -> TestBridge {
    let route = format!("receiver_id: {receiver}, delivery_mode: shared_outbox, bindings: [d]");
    bridge_with(&route, &format!("bindings: [{{ id: d, {binding} }}]")).await
}

fn takers_of(bridge: &TestBridge, prefix: &str) -> Vec<String> {
    let accepted = bridge.destinations().accepted().into_iter();
    accepted.filter(|sent| sent.body().starts_with(prefix)).map(|sent| sent.sender).collect()
}

#[tokio::test(start_paused = true)]
async fn a_durable_takes_only_what_its_match_selects() {
    let bridge =
        durable("standard", "sender_id: a, durable: { match: [{ field: $.n, operator: gt, value: 1 }] }").await;
    let ids = [r#"{"n":1}"#, r#"{"n":2}"#].map(|body| bridge.push(body));
    assert_eq!(bridge.run_for(SECOND).await[&ids[0]].fate, Fate::Filtered);
    bridge.assert_sent("a", &[r#"{"n":2}"#]);
}

#[tokio::test(start_paused = true)]
async fn without_prefetch_a_healthy_unordered_route_never_touches_the_outbox() {
    let bridge = durable("standard", DIRECT_FIRST).await;
    bridge.stores().take_calls();
    bridge.push("x");
    bridge.poll().await;
    bridge.assert_sent("a", &["x"]);
    assert_eq!(bridge.stores().take_calls(), [StoreCall::ReadState], "only the look at the config");
}

#[tokio::test(start_paused = true)]
async fn without_prefetch_a_direct_send_never_overtakes_a_stored_message() {
    for failure in [down(), Response::Hang] {
        let bridge = durable("fifo", DIRECT_FIRST).await;
        bridge.destinations().respond_next("a", 1, failure);
        push_grouped(&bridge, &["A1", "A2", "B1"]);
        bridge.poll().await;
        bridge.assert_held(&[]);
        bridge.assert_sent("a", &["B1"]);

        bridge.run_for(MINUTE).await;
        push_grouped(&bridge, &["A3"]);
        bridge.poll().await;
        bridge.assert_sent("a", &["B1", "A1", "A2", "A3"]);
    }
}

#[tokio::test(start_paused = true)]
async fn shared_gives_each_message_to_one_subscriber_and_spreads_the_load() {
    let bridge = durable("standard", SHARED).await;
    (0..300).for_each(|n| drop(bridge.push(n.to_string())));
    bridge.run_for(SECOND).await;
    let shares = ["a", "b", "c"].map(|sender| bridge.sent(sender));
    assert!(shares.iter().all(|share| (70..130).contains(&share.len())), "{:?}", shares.each_ref().map(Vec::len));
    let all = shares.concat();
    assert_eq!((all.len(), all.iter().collect::<BTreeSet<_>>().len()), (300, 300));
}

#[tokio::test(start_paused = true)]
async fn shared_passes_over_a_failing_subscriber_until_it_recovers() {
    let bridge = durable("fifo", SHARED).await;
    push_grouped(&bridge, &["A1", "A2"]);
    bridge.run_for(SECOND).await;
    let home = takers_of(&bridge, "A").remove(0);

    bridge.destinations().respond_always(&home, down());
    push_grouped(&bridge, &["A3", "A4", "A5"]);
    bridge.poll().await;
    bridge.drain().await;
    let stand_in = takers_of(&bridge, "A3").remove(0);
    assert_eq!((tries_of(&bridge, "A3"), tries_of(&bridge, "A4")), (2, 1));

    bridge.destinations().recover();
    bridge.advance(MINUTE).await;
    push_grouped(&bridge, &["A6"]);
    bridge.run_for(SECOND).await;
    assert_ne!(home, stand_in);
    assert_eq!(takers_of(&bridge, "A"), [&*home, &home, &stand_in, &stand_in, &stand_in, &home]);
}

#[tokio::test(start_paused = true)]
async fn shared_keeps_a_message_while_every_subscriber_is_down_and_does_not_pass_poison_round() {
    let bridge = durable("standard", SHARED).await;
    respond_to(&bridge, "bad", rejecting());
    respond_to(&bridge, "good", down());
    let ids = ["bad", "good"].map(|body| bridge.push(body));
    bridge.run_for(MINUTE * 5).await;
    assert_eq!((tries_of(&bridge, "bad"), bridge.backlog().await), (1, 1));

    bridge.destinations().recover();
    bridge.run_for(MINUTE).await;
    assert_eq!(takers_of(&bridge, "good").len(), 1);
    bridge.assert_dead_lettered(&[(&ids[0], "rejected")]).await;
}

#[tokio::test(start_paused = true)]
async fn memory_limit_bounds_the_payload_bytes_in_flight() {
    let bridge = durable("standard", "sender_id: a, durable: { swap_over: 1000, memory_limit: 350000 }").await;
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND));
    (0..12).for_each(|_| drop(bridge.push("x".repeat(100_000))));
    bridge.push("y".repeat(500_000));
    bridge.run_for(MINUTE).await;

    let sent = bridge.destinations().accepted();
    assert_eq!(sent.len(), 13, "one that is over the limit goes alone");
    let most_at_once = sent.iter().map(|one| sent.iter().filter(|other| other.at == one.at).count()).max();
    assert_eq!(most_at_once, Some(3));
}
