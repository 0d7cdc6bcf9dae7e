//! Leases, fairness and pacing.

use futures::FutureExt;
use futures::future::{join, join_all};
use pontoon_core::port::store::StoreError;
use pontoon_engine::Wake;
use pontoon_testkit::{Fate, Response, StoreCall, TestBridge, Trip};

use crate::load::store_all;
use crate::support::*;

/// Stores `count` messages of `group`, and returns their bodies.
async fn store(bridge: &TestBridge, group: &str, count: usize) -> Vec<String> {
    let bodies: Vec<_> = (0..count).map(|n| format!("{group}{n}")).collect();
    push_grouped(bridge, &bodies.iter().map(String::as_str).collect::<Vec<_>>());
    store_all(bridge).await;
    bodies
}

#[tokio::test(start_paused = true)]
async fn racing_drainers_send_each_record_once_and_in_order() {
    let bridge = bridge("receiver_id: fifo, delivery_mode: shared_outbox, bindings: [a]").await;
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND / 20));
    let mut stored = Vec::new();
    for group in ["A", "B", "C", "D", "E", "F"] {
        stored.push((group, store(&bridge, group, 150).await));
    }
    let copies = [bridge.copy(), bridge.copy(), bridge.copy()];
    join_all(copies.iter().map(TestBridge::drain)).await;
    for (group, bodies) in stored {
        assert_eq!(sent_of_group(&bridge, "a", group), bodies);
    }
}

#[tokio::test(start_paused = true)]
async fn a_killed_drainers_lease_ends_a_few_seconds_after_its_deadline() {
    let bridge = bridge(ONE_PARTITION).await;
    store(&bridge, "A", 2).await;
    bridge.destinations().respond_next("a", 1, Response::Hang);
    let deadline = bridge.deadline();
    assert!(tokio::time::timeout(SECOND, bridge.copy().drain()).await.is_err());

    let busy_until = bridge.drain().await.busy_until.unwrap();
    bridge.assert_sent("a", &[]);
    assert!((deadline..deadline + SECOND * 5).contains(&busy_until));
    bridge.advance(busy_until.since(bridge.now())).await;
    bridge.drain().await;
    bridge.assert_sent("a", &["A0", "A1"]);
}

#[tokio::test(start_paused = true)]
async fn a_drainer_that_slept_past_its_lease_neither_sends_nor_reschedules() {
    let bridge = bridge(ONE_PARTITION).await;
    store(&bridge, "A", 2).await;
    bridge.destinations().respond_next("a", 1, Response::Hang);
    let sleeper = bridge.copy();
    let mut frozen = sleeper.drain().boxed();
    assert!(tokio::time::timeout(SECOND / 2, &mut frozen).await.is_err() && tries_of(&bridge, "A0") == 1);

    bridge.advance(MINUTE * 2).await;
    bridge.destinations().respond_next("a", 1, Response::Fail(unavailable().retry_after(MINUTE * 10)));
    let due = bridge.drain().await.next_due;

    frozen.await;
    assert_eq!((tries_of(&bridge, "A0"), tries_of(&bridge, "A1")), (2, 0));
    assert_eq!(bridge.drain().await.next_due, due);
}

#[tokio::test(start_paused = true)]
async fn a_lease_write_that_the_sdk_repeated_is_recognised() {
    let bridge = bridge(ONE_PARTITION).await;
    store(&bridge, "A", 1).await;
    bridge.stores().always(StoreCall::WriteState, Trip::Repeated);
    bridge.stores().always(StoreCall::Claim, Trip::Repeated);
    bridge.stores().take_calls();
    bridge.drain().await;
    bridge.assert_sent("a", &["A0"]);
    let lease_writes = bridge.stores().take_calls().into_iter().filter(|call| *call == StoreCall::WriteState);
    assert_eq!(lease_writes.count(), 2, "one to take it and one to release it");
}

#[tokio::test(start_paused = true)]
async fn a_new_lease_table_catches_up_with_the_fence() {
    let bridge = bridge(ONE_PARTITION).await;
    for group in ["A", "B", "C", "D", "E"] {
        store(&bridge, group, 1).await;
        bridge.drain().await;
    }
    bridge
        .set_routes(&routes_with(ONE_PARTITION, "stores: { lease: { type: dynamodb, options: { table_name: new } } }"));
    store(&bridge, "F", 1).await;
    bridge.drain().await;
    assert_eq!(sent_of_group(&bridge, "a", "F"), ["F0"]);
}

#[tokio::test(start_paused = true)]
async fn a_blocked_key_with_a_long_backlog_is_passed_in_one_step() {
    let bridge = bridge(ONE_PARTITION).await;
    for group in ["A", "B", "C"] {
        store(&bridge, group, if group == "B" { 2000 } else { 1 }).await;
    }
    respond_to(&bridge, "B0", down());
    bridge.stores().take_calls();
    bridge.drain().await;
    assert_eq!((bridge.sent("a").len(), tries_of(&bridge, "B1")), (2, 0));
    let reads = bridge.stores().take_calls().into_iter().filter(|call| *call == StoreCall::ReadOutbox).count();
    assert!(reads < 15, "{reads} reads");
}

#[tokio::test(start_paused = true)]
async fn a_busy_key_does_not_starve_the_others() {
    let bridge = bridge(ONE_PARTITION).await;
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND));
    for group in ["A", "B", "C"] {
        store(&bridge, group, 300).await;
    }
    bridge.drain().await;
    assert!(
        ["A", "B", "C"].iter().all(|group| sent_of_group(&bridge, "a", group).len() >= 5),
        "{:?}",
        bridge.sent("a")
    );
}

#[tokio::test(start_paused = true)]
async fn a_hung_destination_does_not_slow_the_others() {
    let bridge =
        bridge("receiver_id: standard, delivery_mode: shared_outbox, dispatch_mode: fan_out, bindings: [a, b]").await;
    bridge.destinations().respond_always("a", Response::Hang);
    (0..100).for_each(|_| drop(bridge.push("x")));
    bridge.poll().await;
    let started = bridge.now();
    bridge.drain().await;
    let sent = bridge.destinations().accepted();
    assert!(sent.len() == 100 && sent.iter().all(|sent| sent.at == started));
}

#[tokio::test(start_paused = true)]
async fn a_destination_that_is_down_is_probed_and_not_sent_the_whole_backlog() {
    let bridge = bridge("receiver_id: standard, delivery_mode: shared_outbox, partitions: 1, bindings: [a]").await;
    bridge.destinations().respond_always("a", down());
    (0..1000).for_each(|_| drop(bridge.push("x")));
    store_all(&bridge).await;
    bridge.drain().await;
    assert!((10..=100).contains(&tries_of(&bridge, "x")));

    bridge.destinations().recover();
    bridge.run_for(MINUTE).await;
    assert_eq!(bridge.sent("a").len(), 1000);
}

#[tokio::test(start_paused = true)]
async fn a_scheduled_run_waits_for_a_retry_and_a_sweep_does_not() {
    let bridge = bridge(ONE_PARTITION).await;
    bridge.destinations().respond_next("a", 1, Response::Fail(unavailable().retry_after(SECOND * 30)));
    store(&bridge, "A", 1).await;
    let started = bridge.now();
    bridge.drain().await;
    assert_eq!((bridge.now(), bridge.sent("a").len()), (started, 0));

    bridge.handlers().drain(Wake::Schedule, bridge.deadline()).await;
    assert_eq!((bridge.now(), bridge.sent("a").len()), (started + SECOND * 30, 1));
}

#[tokio::test(start_paused = true)]
async fn a_record_that_arrives_during_a_turn_is_sent_by_the_holder() {
    let bridge = bridge(ONE_PARTITION).await;
    respond_to(&bridge, "A0", Response::AcceptAfter(SECOND * 2));
    store(&bridge, "A", 1).await;
    let latecomer = async {
        bridge.advance(SECOND).await;
        store(&bridge, "B", 1).await;
        let woken = Wake::Records(vec!["r/a/1of1".into()]);
        bridge.copy().handlers().drain(woken, bridge.deadline()).await
    };
    let (holder, woken) = join(bridge.drain(), latecomer).await;
    assert_eq!((holder.report.total().count(Fate::Delivered), woken.report.total().received()), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn an_idle_outbox_costs_no_write() {
    let bridge = bridge(ONE_PARTITION).await;
    bridge.stores().take_calls();
    bridge.handlers().drain(Wake::Schedule, bridge.deadline()).await;
    assert_eq!(bridge.stores().take_calls(), [StoreCall::ReadState, StoreCall::ReadOutbox]);
}

#[tokio::test(start_paused = true)]
async fn a_broken_store_has_its_own_counter_and_draining_goes_on_once_it_is_mended() {
    let bridge = bridge(ONE_PARTITION).await;
    store(&bridge, "A", 1).await;
    bridge.stores().always(StoreCall::Claim, Trip::Refused(StoreError::Broken("the disk is full".into())));
    assert!(bridge.drain().await.report.total().broken_stores > 0);
    bridge.stores().recover();
    bridge.drain().await;
    bridge.assert_sent("a", &["A0"]);
}

#[tokio::test(start_paused = true)]
async fn a_lease_whose_release_failed_is_released_though_nothing_is_left_to_send() {
    let bridge = bridge(ONE_PARTITION).await;
    store(&bridge, "A", 1).await;
    respond_to(&bridge, "A0", Response::AcceptAfter(SECOND / 2));
    let throttle_the_release = async {
        bridge.advance(SECOND / 4).await;
        bridge.stores().next(StoreCall::WriteState, 1, throttled());
    };
    assert!(join(bridge.drain(), throttle_the_release).await.0.fault.is_some());
    store(&bridge, "B", 1).await;
    bridge.copy().drain().await;
    bridge.assert_sent("a", &["A0", "B0"]);
}
