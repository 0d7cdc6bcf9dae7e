//! An address that fails or hangs costs its own keys and no others, and is not hammered.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join;
use pontoon_testkit::{Response, StoreCall, TestBridge};

use crate::load::*;
use crate::support::*;

const BY_TENANT: &str = r#"bindings: [{ id: hook, sender_id: a, address: "{$.to}" }]"#;
const SICK: &str = r#"{"to":"sick"}"#;
const WELL: &str = r#"{"to":"well"}"#;
const OUTBOX: &str = "receiver_id: standard, delivery_mode: shared_outbox, partitions: 1";
const SEND_TIMEOUT: Duration = Duration::from_secs(30);

fn first_sent_after(bridge: &TestBridge, body: &str, started: pontoon_core::Timestamp) -> Duration {
    bridge.destinations().accepted().iter().find(|sent| sent.body() == body).expect("it was sent").at.since(started)
}

#[tokio::test(start_paused = true)]
async fn a_healthy_record_behind_a_thousand_failing_ones_waits_one_backoff_at_most() {
    // With one address for all, only trying a record tells that it is healthy.
    for (binding, trouble, patience) in [("hook", down(), 0), ("hook", Response::Hang, 1), ("a", down(), 1)] {
        let bridge = bridge_with(&format!("{OUTBOX}, bindings: [{binding}]"), BY_TENANT).await;
        respond_to(&bridge, SICK, trouble);
        push_many(&bridge, SICK, 1000);
        bridge.advance(SECOND).await;
        bridge.push(WELL);
        store_all(&bridge).await;
        let started = bridge.now();
        bridge.run_for(MINUTE).await;
        assert!(first_sent_after(&bridge, WELL, started) <= SECOND * patience, "at `{binding}`");
    }
}

#[tokio::test(start_paused = true)]
async fn an_address_that_is_down_gets_only_probes_and_the_tries_that_give_a_message_up_on_time() {
    for mode in ["direct_hold", "shared_outbox"] {
        let bridge = bridge(&format!("receiver_id: standard, delivery_mode: {mode}, bindings: [a]")).await;
        bridge.destinations().respond_always("a", down());
        push_many(&bridge, "x", 200);
        bridge.run_for(MINUTE * 14).await;
        assert!(bridge.dead_letters().await.is_empty());
        bridge.run_for(MINUTE * 2).await;
        assert_eq!(bridge.dead_letters().await.len(), 200);
        let tries = tries_of(&bridge, "x");
        assert!((1000..1100).contains(&tries), "{tries} tries in {mode}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_untried_backlog_at_an_address_that_hangs_does_not_hide_the_records_that_are_owed_a_try() {
    let bridge = bridge(&format!("{OUTBOX}, bindings: [a]")).await;
    bridge.destinations().respond_always("a", Response::Hang);
    push_many(&bridge, "x", 1000);
    store_all(&bridge).await;
    // The first hundred are tried before the address is known to hang.
    bridge.run_for(MINUTE * 18).await;
    assert!(bridge.dead_letters().await.len() >= 100);
    let tried = BTreeSet::from_iter(bridge.destinations().attempts().into_iter().map(|it| it.outgoing.id)).len();
    assert!(tried < 130, "the rest go one at a time, but {tried} were tried");
}

#[tokio::test(start_paused = true)]
async fn an_address_that_hangs_does_not_take_all_of_a_memory_limit() {
    for swap_over in [1000, 300_000] {
        let route = format!("{OUTBOX}, bindings: [hook], swap_over: {swap_over}, memory_limit: 450000");
        let bridge = bridge_with(&route, BY_TENANT).await;
        bridge.destinations().respond(|attempt| attempt.body().contains("sick").then_some(Response::Hang));
        push_many(&bridge, &format!(r#"{{"to":"sick","padding":"{}"}}"#, "x".repeat(100_000)), 20);
        bridge.advance(SECOND).await;
        bridge.push(WELL);
        store_all(&bridge).await;
        let started = bridge.now();
        bridge.run_for(MINUTE * 5).await;
        assert!(first_sent_after(&bridge, WELL, started) <= SECOND * 2, "with `swap_over: {swap_over}`");
    }
}

#[tokio::test(start_paused = true)]
async fn a_backlog_follows_the_first_probe_that_gets_through() {
    for mode in ["direct_hold", "shared_outbox"] {
        for trouble in [down(), Response::Hang] {
            let bridge = bridge(&format!("receiver_id: standard, delivery_mode: {mode}, bindings: [a]")).await;
            bridge.destinations().respond_always("a", trouble);
            push_many(&bridge, "x", 300);
            bridge.run_for(MINUTE * 3).await;
            bridge.destinations().recover();
            bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND / 10));
            bridge.run_for(SEND_TIMEOUT * 2 + SECOND * 5).await;
            assert_eq!(bridge.sent("a").len(), 300, "in {mode}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_address_that_hangs_does_not_hold_up_batch_after_batch() {
    let bridge = bridge_with("receiver_id: standard, bindings: [hook]", BY_TENANT).await;
    respond_to(&bridge, SICK, Response::Hang);
    (0..300).for_each(|_| drop([SICK, WELL].map(|body| bridge.push(body))));
    poll_with(&bridge, 1, 10, SEND_TIMEOUT * 2 + SECOND).await;
    assert_eq!(bridge.sent("a").len(), 300);
}

#[tokio::test(start_paused = true)]
async fn without_prefetch_a_binding_that_hangs_costs_the_other_one_timeout() {
    let route = "delivery_mode: shared_outbox, dispatch_mode: fan_out, bindings: [a, b]";
    let bindings = ["a", "b"].map(|id| format!("{{ id: {id}, sender_id: {id}, durable: {{ prefetch: false }} }}"));
    for (receiver, batch) in [("standard", 10), ("standard", 1), ("fifo", 10)] {
        let rest = format!("bindings: [{}]", bindings.join(", "));
        let bridge = bridge_with(&format!("receiver_id: {receiver}, {route}"), &rest).await;
        bridge.destinations().respond_always("a", Response::Hang);
        push_many(&bridge, "x", 300);
        let Polled { took, .. } = poll_with(&bridge, 1, batch, HOUR).await;
        assert_eq!((bridge.sent("b").len(), bridge.backlog().await, took), (300, 300, SEND_TIMEOUT));

        bridge.destinations().recover();
        bridge.run_for(MINUTE * 2).await;
        bridge.push("later");
        bridge.poll().await;
        assert_eq!(bridge.sent("a").len(), 301, "direct sends come back");
    }
}

#[tokio::test(start_paused = true)]
async fn however_many_keys_hang_and_whenever_they_begin_no_other_waits_for_them() {
    let bridge = bridge(ONE_PARTITION).await;
    bridge.destinations().respond(|attempt| attempt.body().starts_with("hang").then_some(Response::Hang));
    let push_hung = |first: usize| {
        for group in first..first + 15 {
            bridge.push_with(format!("hang{}", "x".repeat(200_000)), |it| it.group_id = Some(group.to_string()));
        }
    };
    push_hung(0);
    bridge.poll().await;
    let meanwhile = async {
        for round in 1..=3 {
            bridge.advance(SECOND * 7).await;
            push_hung(round * 100);
            push_grouped(&bridge, &["L"]);
            bridge.poll().await;
            bridge.advance(SECOND * 2).await;
            assert_eq!(bridge.sent("a").len(), round);
        }
    };
    join(bridge.drain(), meanwhile).await;
}

#[tokio::test(start_paused = true)]
async fn health_is_only_advice_so_sends_go_while_its_store_fails() {
    let bridge = bridge("receiver_id: standard, bindings: [a]").await;
    bridge.destinations().respond_always("a", down());
    push_many(&bridge, "x", 20);
    bridge.run_for(MINUTE).await;
    bridge.destinations().recover();
    bridge.stores().always(StoreCall::ReadState, throttled());
    bridge.stores().always(StoreCall::WriteState, throttled());
    bridge.run_for(MINUTE).await;
    assert_eq!(bridge.sent("a").len(), 20);
}
