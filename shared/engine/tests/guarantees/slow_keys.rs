//! A key that hangs holds back no other, and what is in flight stays bounded.

use futures::future::join;
use pontoon_core::digest::{digest, spread};
use pontoon_testkit::{Attempt, Fate, Response, TestBridge};

use crate::support::*;

async fn store_groups(bridge: &TestBridge, groups: usize) {
    for group in 0..groups {
        bridge.push_with("x", |envelope| envelope.group_id = Some(group.to_string()));
        bridge.poll().await;
    }
}

async fn with_a_hung_key(bridge: TestBridge) -> TestBridge {
    respond_to(&bridge, "H1", Response::Hang);
    push_grouped(&bridge, &["H1", "H2"]);
    bridge.poll().await;
    bridge
}

#[tokio::test(start_paused = true)]
async fn the_pages_behind_a_hung_key_and_what_arrives_meanwhile_do_not_wait_for_it() {
    let bridge = with_a_hung_key(bridge(ONE_PARTITION).await).await;
    store_groups(&bridge, 500).await;
    let started = bridge.now();
    let meanwhile = async {
        bridge.advance(SECOND * 12).await;
        assert_eq!((bridge.sent("a").len(), bridge.backlog().await), (500, 2));
        push_grouped(&bridge, &["L1", "L2", "L3"]);
        bridge.poll().await;
    };
    let tally = join(bridge.drain(), meanwhile).await.0.report.total();

    assert_eq!(sent_of_group(&bridge, "a", "L"), ["L1", "L2", "L3"]);
    assert!(bridge.destinations().accepted().iter().all(|sent| sent.at <= started + SECOND * 13));
    assert_eq!((tries_of(&bridge, "H1"), tries_of(&bridge, "H2")), (1, 0));
    assert_eq!((tally.count(Fate::Delivered), tally.count(Fate::Retried)), (503, 1));
}

#[tokio::test(start_paused = true)]
async fn a_pause_stops_a_leader_that_a_hung_key_has_kept() {
    let bridge = with_a_hung_key(bridge(ONE_PARTITION).await).await;
    let stale = bridge.copy();
    let meanwhile = async {
        bridge.advance(SECOND * 2).await;
        push_grouped(&bridge, &["L1", "L2"]);
        bridge.destinations().respond_next("a", 1, Response::Fail(unavailable().retry_after(SECOND * 15)));
        bridge.poll().await;
        stale.handlers().set_paused("r", true).await.unwrap();
    };
    join(bridge.drain(), meanwhile).await;
    assert_eq!((tries_of(&bridge, "L1"), tries_of(&bridge, "L2")), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn sends_in_flight_are_bounded_for_each_binding_and_for_the_process() {
    for (max_in_flight, bindings, at_once) in [(30, "a", 30..=30), (30, "a, b", 60..=60), (400, "a, b, c", 512..=700)] {
        let route = "receiver_id: fifo, delivery_mode: shared_outbox, dispatch_mode: fan_out, partitions: 8";
        let bridge =
            bridge(&format!("{route}, bindings: [{bindings}], policy: {{ max_in_flight: {max_in_flight} }}")).await;
        store_groups(&bridge, 400).await;
        bridge.destinations().respond(|_| Some(Response::AcceptAfter(SECOND)));
        let started = bridge.now();
        let tally = bridge.drain().await.report.total();
        assert!(at_once.contains(&bridge.destinations().attempts().iter().filter(|it| it.at == started).count()));
        assert_eq!((tally.count(Fate::Retried), bridge.backlog().await), (0, 0));
    }
}

#[tokio::test(start_paused = true)]
async fn destinations_that_hang_on_every_shared_socket_do_not_stop_a_healthy_one() {
    let route = "receiver_id: fifo, delivery_mode: shared_outbox, dispatch_mode: fan_out, partitions: 8";
    let bridge = bridge(&format!("{route}, bindings: [a, b, c], policy: {{ max_in_flight: 400 }}")).await;
    store_groups(&bridge, 400).await;
    bridge.destinations().respond(|attempt| (attempt.sender != "c").then_some(Response::Hang));
    let started = bridge.now();
    bridge.drain().await;
    assert_eq!(bridge.destinations().accepted().iter().filter(|sent| sent.at == started).count(), 400);
}

#[tokio::test(start_paused = true)]
async fn a_bindings_partitions_get_its_sends_in_turn() {
    let route =
        "receiver_id: fifo, delivery_mode: shared_outbox, partitions: 2, bindings: [a], policy: { max_in_flight: 2 }";
    let bridge = bridge(route).await;
    store_groups(&bridge, 600).await;
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND / 2));
    bridge.drain().await;
    let partition = |sent: &Attempt| spread([format!("k{}", digest(&sent.outgoing.envelope.group_id))]) % 2;
    let sent = bridge.destinations().accepted();
    let of_first = sent.iter().filter(|sent| partition(sent) == 0).count();
    assert!(of_first.min(sent.len() - of_first) >= 100, "{of_first} of {}", sent.len());
}
