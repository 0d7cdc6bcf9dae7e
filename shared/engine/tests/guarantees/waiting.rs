//! A limit is used as well as kept, and a wait comes from its cause.

use std::time::Duration;

use futures::future::join;
use pontoon_core::{Fault, Header, Reason};
use pontoon_engine::Wake;
use pontoon_testkit::{Response, StoreCall, TestBridge};
use serde_json::json;

use crate::load::*;
use crate::support::*;

const DIRECT: &str = "receiver_id: standard, bindings: [a]";
const MILLISECOND: Duration = Duration::from_millis(1);

/// As on Lambda, where the config is cached and the state table takes 10 ms.
async fn deployed(routes: &str) -> TestBridge {
    let bridge = builder(routes).clustered(HOUR).build().await.unwrap();
    bridge.stores().slow(StoreCall::ReadState, MILLISECOND * 10);
    bridge.stores().slow(StoreCall::WriteState, MILLISECOND * 10);
    bridge
}

fn with_processor(route: &str, kind: &str, options: &str) -> String {
    routes_with(
        &format!("{route}, processors: [p]"),
        &format!("processors: [{{ id: p, type: {kind}, options: {options} }}]"),
    )
}

fn with_sender_keys(routes: &str, keys: &str) -> String {
    routes.replace("id: a, transport: sqs", &format!("id: a, transport: sqs, {keys}"))
}

/// The same limit on a processor, and on the sender.
fn limited(route: &str, max_requests: usize, window: Duration) -> [String; 2] {
    let limit = format!("{{ max_requests: {max_requests}, window: {window:?} }}");
    [with_processor(route, "rate_limit", &limit), with_sender_keys(&routes(route), &format!("rate_limit: {limit}"))]
}

/// No window is over the limit, and from the first window to the last send at least 90% of it was used.
fn assert_used_and_kept(bridge: &TestBridge, max_requests: usize, window: Duration) {
    let times = send_times(bridge);
    assert!(most_within(&times, window) <= max_requests);
    let windows = times[times.len() - 1].since(times[0]).div_duration_f64(window);
    let used = times.len() as f64 / (windows * max_requests as f64);
    println!("{:.1}% of {max_requests} in {window:?}", used * 100.0);
    assert!(used >= 0.9);
}

#[tokio::test(start_paused = true)]
async fn a_backlog_uses_its_limit_and_comes_back_about_once() {
    for (max_requests, window, backlog, copies) in [
        (10, SECOND, 1000, 1),
        (600, MINUTE, 3000, 1),
        (20, SECOND, 2000, 3),
        (20, SECOND, 2000, 20),
        (5, HOUR / 6, 20, 2),
    ] {
        for routes in limited(DIRECT, max_requests, window) {
            let bridge = deployed(&routes).await;
            bridge.destinations().respond_always("a", Response::AcceptAfter(MILLISECOND * 20));
            push_many(&bridge, "x", backlog);
            let Polled { receives, .. } = poll_with(&bridge, copies, 10, HOUR).await;
            println!("{:.2} receives a delivery", receives as f64 / backlog as f64);
            assert_eq!(bridge.sent("a").len(), backlog);
            assert_used_and_kept(&bridge, max_requests, window);
            assert!(receives <= backlog * 3);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_that_is_divided_between_items_is_used_and_kept_too() {
    let [routes, _] = limited(DIRECT, 1000, SECOND);
    let bridge = deployed(&routes).await;
    push_many(&bridge, "x", 15_000);
    poll_with(&bridge, 20, 100, HOUR).await;
    // The items do not all empty at the same moment, so the last few seconds are not counted.
    let times = send_times(&bridge);
    assert_eq!((times.len(), most_within(&times, SECOND)), (15_000, 1000));
    assert!(times[12_000].since(times[0]) < SECOND * 12 * 10 / 9);
}

#[tokio::test(start_paused = true)]
async fn one_fifo_group_uses_its_limit() {
    for (batch, window) in [(10, SECOND), (100, SECOND), (10, SECOND * 10)] {
        for routes in limited("receiver_id: fifo, bindings: [a]", 1, window) {
            let bridge = deployed(&routes).await;
            let bodies = Vec::from_iter((0..200).map(|number| format!("A{number}")));
            push_grouped(&bridge, &Vec::from_iter(bodies.iter().map(String::as_str)));
            poll_with(&bridge, 2, batch, HOUR).await;
            assert_eq!(bridge.sent("a"), bodies);
            assert_used_and_kept(&bridge, 1, window);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_generous_limit_defers_nothing_and_costs_little_speed() {
    let mut took = Vec::new();
    for routes in [&[routes(DIRECT)][..], &limited(DIRECT, 1_000_000, MINUTE)].concat() {
        let bridge = deployed(&routes).await;
        bridge.destinations().respond_always("a", Response::AcceptAfter(MILLISECOND * 10));
        push_many(&bridge, "x", 10_000);
        let polled = poll_with(&bridge, 20, 10, HOUR).await;
        assert_eq!((polled.deferrals, bridge.sent("a").len()), (0, 10_000));
        let times = send_times(&bridge);
        took.push(times[times.len() - 1].since(times[0]));
    }
    println!("{took:?}");
    assert!(took.iter().all(|limited| *limited <= took[0].mul_f64(1.2)));
}

#[tokio::test(start_paused = true)]
async fn a_key_can_have_its_own_limit_and_all_can_share_one() {
    for (options, sent) in [
        ("{ max_requests: 2, overrides: { big: 5 } }", [5, 2]),
        ("{ max_requests: 2, key: none }", [2, 0]),
        ("{ max_requests: 2, key: header.none }", [2, 2]),
    ] {
        let bridge = deployed(&with_processor(DIRECT, "rate_limit", options)).await;
        for tenant in [["big"; 9], ["small"; 9]].concat() {
            let headers = ["x-tenant-id", "none"].map(|name| (name.to_owned(), Header::text(tenant)));
            bridge.push_with(tenant, |envelope| envelope.headers.extend(headers));
        }
        bridge.poll().await;
        assert_eq!(["big", "small"].map(|tenant| tries_of(&bridge, tenant)), sent, "{options}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_ceiling_is_kept_full_and_never_passed() {
    let send = MILLISECOND * 50;
    for copies in [1, 5] {
        for routes in [
            with_processor(DIRECT, "tenant", "{ max_in_flight: 2 }"),
            with_sender_keys(&routes(DIRECT), "max_in_flight: 2"),
        ] {
            let bridge = deployed(&routes).await;
            bridge.destinations().respond_always("a", Response::AcceptAfter(send));
            push_many(&bridge, "x", 200);
            let Polled { took, .. } = poll_with(&bridge, copies, 10, HOUR).await;
            println!("{took:?} with {copies} copies");
            assert_eq!((bridge.sent("a").len(), most_within(&send_times(&bridge), send)), (200, 2));
            assert!(took < SECOND * 15);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_senders_limit_holds_in_the_outbox_during_and_after_an_outage() {
    for receiver in ["standard", "fifo"] {
        let route = format!("receiver_id: {receiver}, delivery_mode: shared_outbox, bindings: [a]");
        let [_, routes] = limited(&route, 10, SECOND);
        let bridge = deployed(&routes).await;
        bridge.destinations().respond_always("a", down());
        (0..1000).for_each(|n| drop(bridge.push_with("x", |it| it.group_id = Some((n % 50).to_string()))));
        store_all(&bridge).await;
        let drain = async |copy: TestBridge| {
            while bridge.sent("a").len() < 1000 {
                copy.handlers().drain(Wake::Schedule, copy.deadline()).await;
                copy.advance(MILLISECOND).await;
            }
        };
        let recover = async {
            bridge.advance(MINUTE).await;
            bridge.destinations().recover();
        };
        join(join(drain(bridge.copy()), drain(bridge.copy())), recover).await;
        assert!(most_within(&send_times(&bridge), SECOND) <= 10);
        assert_eq!(bridge.sent("a").len(), 1000);
    }
}

#[tokio::test(start_paused = true)]
async fn the_drainer_uses_a_senders_limit_and_writes_nothing_for_a_record_that_waits() {
    for (max_requests, window, backlog) in [(10, SECOND, 500), (600, MINUTE, 3000), (500, SECOND, 5000)] {
        let [_, routes] =
            limited("receiver_id: standard, delivery_mode: shared_outbox, bindings: [a]", max_requests, window);
        let bridge = deployed(&routes).await;
        push_many(&bridge, "x", backlog);
        store_all(&bridge).await;
        bridge.run_for(HOUR).await;
        assert_eq!(bridge.sent("a").len(), backlog);
        assert_used_and_kept(&bridge, max_requests, window);
        assert!(!bridge.stores().take_calls().contains(&StoreCall::Reschedule));
    }
}

#[tokio::test(start_paused = true)]
async fn a_window_that_is_shortened_does_not_wait_out_the_longer_one() {
    for (daily, quick) in limited(DIRECT, 1000, HOUR * 24).iter().zip(limited(DIRECT, 10, SECOND)) {
        let bridge = builder(daily).build().await.unwrap();
        push_many(&bridge, "x", 50);
        bridge.run_for(SECOND).await;
        bridge.set_routes(&quick);
        push_many(&bridge, "x", 50);
        bridge.run_for(MINUTE).await;
        assert_eq!(bridge.sent("a").len(), 100);
        assert!(most_within(&send_times(&bridge)[50..], SECOND) <= 10);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deferral_does_not_wait_longer_for_having_been_received_often() {
    let breaker = with_processor(DIRECT, "circuit_breaker", "{ failure_threshold: 1, reset_timeout: 10s }");
    let bridge = deployed(&breaker).await;
    bridge.destinations().respond_always("a", down());
    push_many(&bridge, "x", 5);
    bridge.run_for(MINUTE * 7).await;
    bridge.destinations().recover();
    bridge.destinations().respond_always("a", Response::AcceptAfter(SECOND / 2));
    let Polled { took, .. } = poll_with(&bridge, 1, 10, HOUR).await;
    assert!(took < SECOND * 30, "{took:?}");

    let bridge = deployed(&routes(DIRECT)).await;
    let id = bridge.push("x");
    (0..45).for_each(|_| drop(bridge.source().receive(&bridge.source().queues()[0], 1, Duration::ZERO)));
    bridge.destinations().respond_next("a", 1, Response::Fail(Fault::deferred(Reason::STORE_UNAVAILABLE, "once")));
    assert_eq!(bridge.poll().await[&id].wait, SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_message_that_is_deferred_for_two_weeks_keeps_clear_of_the_receive_limit() {
    for is_always_cold in [false, true] {
        let bridge = bridge(&format!("{DIRECT}, paused: true")).await;
        bridge.source().set_receive_limit(1000);
        let id = bridge.push("x");
        while !bridge.held().is_empty() {
            let wait = if is_always_cold { bridge.copy().poll().await } else { bridge.poll().await }[&id].wait;
            bridge.advance(wait + SECOND).await;
        }
        bridge.assert_dead_lettered(&[(&id, "source_expiring")]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_last_of_a_fifo_group_is_never_given_up_untried() {
    for receive_limit in [1, 5, 28, 100, 1000] {
        let bridge = bridge("receiver_id: fifo, bindings: [a]").await;
        bridge.source().set_receive_limit(receive_limit);
        respond_to(&bridge, "A bad", down());
        push_grouped(&bridge, &[&["A bad"; 9][..], &["A good"]].concat());
        bridge.run_for(HOUR * 6).await;
        bridge.assert_sent("a", &["A good"]);
        assert_eq!(bridge.dead_letters().await.iter().filter(|letter| letter.attempts > 0).count(), 9);
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_that_blocks_sends_nothing_past_a_message_on_its_last_receive() {
    let bridge = bridge("receiver_id: fifo, bindings: [a], policy: { on_permanent_failure: block }").await;
    bridge.source().set_receive_limit(1);
    respond_to(&bridge, "A bad", down());
    push_grouped(&bridge, &["A bad", "A good"]);
    assert!(bridge.poll().await.values().all(|settlement| settlement.fate.is_held()));
    bridge.assert_sent("a", &[]);
}

async fn with_dead_letters(count: usize, then: &str) -> TestBridge {
    let bridge = deployed(&routes(DIRECT)).await;
    bridge.destinations().respond_always("a", rejecting());
    push_many(&bridge, "x", count);
    bridge.run_for(SECOND).await;
    bridge.destinations().recover();
    bridge.destinations().respond_always("a", Response::AcceptAfter(MILLISECOND * 50));
    bridge.set_routes(then);
    bridge
}

#[tokio::test(start_paused = true)]
async fn a_redrive_waits_for_limits_and_sends_everything() {
    let ceiling = with_processor(DIRECT, "tenant", "{ max_in_flight: 5 }");
    for routes in [&[ceiling][..], &limited(DIRECT, 5, SECOND), &limited(DIRECT, 200, MINUTE)].concat() {
        let bridge = with_dead_letters(500, &routes).await;
        let mut request = json!({ "action": "redrive" });
        for _ in 0..10 {
            let reply = bridge.redrive(request.clone()).await.unwrap();
            assert_eq!(reply["deferred"], 0);
            request["cursor"] = reply["cursor"].clone();
            if reply["cursor"].is_null() {
                break;
            }
        }
        assert_eq!((bridge.sent("a").len(), bridge.dead_letters().await.len()), (500, 0), "{routes}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_redrive_goes_at_its_rate() {
    let bridge = with_dead_letters(3500, &routes(DIRECT)).await;
    bridge.redrive(json!({ "action": "redrive", "rate": 700 })).await.unwrap();
    let times = &send_times(&bridge)[3500..];
    let rate = times.len() as f64 / times[times.len() - 1].since(times[0]).as_secs_f64();
    assert!(rate > 650.0 && most_within(times, SECOND) <= 701, "{rate} a second");
}
