//! What is acknowledged when, and what a session is subscribed to.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pontoon_e2e::mosquitto::Mosquitto;
use pontoon_e2e::{Webhook, eventually};

use crate::live_run::Site;
use crate::{accepted, healthy_endpoint, routes};

const PUBACK: &str = "Received PUBACK from bridge";

/// It refuses the topics under `sick/` until the flag is set.
async fn ailing_endpoint() -> (Webhook, Arc<AtomicBool>) {
    let is_well = Arc::new(AtomicBool::new(false));
    let seen = is_well.clone();
    let status = move |path: &str| if path == "/sick" && !seen.load(Ordering::SeqCst) { 503 } else { 200 };
    (Webhook::start(move |call| (status(&call.path), Duration::ZERO)).await, is_well)
}

fn with_policy(routes: String, policy: &str) -> String {
    let keys = format!("policy: {{ backoff: {{ initial_interval: 200ms, max_interval: 1s }}, {policy} }}");
    routes.replace("bindings: [to-out]", &format!("bindings: [to-out], ordering_key: subject, {keys}"))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_message_has_no_puback_until_its_send_has_ended() {
    let (broker, mut delays) = (Mosquitto::start().await, [Webhook::HELD].into_iter());
    let endpoint = Webhook::start(move |_| (200, delays.next().unwrap_or_default())).await;
    let site = Site::new(&routes(&broker.url(), "'#'", &endpoint));
    let run = site.connect().await;
    broker.publish("a", ["one"]).await;
    endpoint.await_calls(1).await;
    drop(run);
    broker.await_count("Client bridge closed its connection", 1).await;
    assert_eq!(broker.count(PUBACK), 0);

    let _run = site.connect().await;
    assert_eq!(accepted(&endpoint, 1).await, ["one"]);
    broker.await_count(PUBACK, 1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_topic_that_must_wait_is_parked_in_order_and_stalls_no_other() {
    let (broker, (endpoint, is_well)) = (Mosquitto::start().await, ailing_endpoint().await);
    let site = Site::new(&with_policy(routes(&broker.url(), "'#'", &endpoint), ""));
    let run = site.connect().await;
    // More than the broker sends before it waits for a PUBACK.
    let waiting = Vec::from_iter((0..150).map(|nth| nth.to_string()));
    broker.publish("sick/a", waiting.clone()).await;
    broker.publish("well/a", ["passes"]).await;
    assert_eq!(accepted(&endpoint, 1).await, ["passes"]);
    broker.await_count(PUBACK, 151).await;
    run.stop().await;
    site.pontoon("durable list").says(&["@parked", "150"]);

    is_well.store(true, Ordering::SeqCst);
    let _run = site.connect().await;
    assert_eq!(accepted(&endpoint, 151).await[1..], waiting);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_can_be_neither_sent_nor_parked_stays_with_the_broker() {
    let (broker, (endpoint, is_well)) = (Mosquitto::start().await, ailing_endpoint().await);
    let site = Site::new(&with_policy(routes(&broker.url(), "'#'", &endpoint), "max_outbox_depth: 1"));
    let run = site.connect().await;
    broker.publish("sick/a", ["parked"]).await;
    broker.await_count(PUBACK, 1).await;
    broker.publish("sick/a", ["kept"]).await;
    run.await_saying("could not be parked").await;
    drop(run);
    assert_eq!(broker.count(PUBACK), 1);

    is_well.store(true, Ordering::SeqCst);
    let _run = site.connect().await;
    assert_eq!(accepted(&endpoint, 2).await, ["parked", "kept"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_filter_that_left_the_config_is_unsubscribed_after_a_crash() {
    let (broker, endpoint) = (Mosquitto::start().await, healthy_endpoint().await);
    let site = Site::new(&routes(&broker.url(), "'old/+/é', '$share/team/gone/#', 'kept/#'", &endpoint));
    drop(site.connect().await);
    broker.publish("old/a/é", ["queued before the change"]).await;

    site.set_routes(&routes(&broker.url(), "'kept/#'", &endpoint));
    let run = site.connect().await;
    for topic in ["old/a/é", "gone/a", "kept/a"] {
        broker.publish(topic, [topic]).await;
    }
    assert_eq!(accepted(&endpoint, 1).await, ["kept/a"]);
    run.stop().await;
    assert_eq!(broker.count("Sending PUBLISH to bridge"), 2);
    let summary = site.pontoon("dlq summary --json").json();
    assert_eq!((&summary["total"], &summary["groups"][0]["reason"]), (&1.into(), &"no_route".into()));

    site.connect().await.stop().await;
    assert_eq!(broker.count("Received UNSUBSCRIBE"), 2, "a filter that is gone was still listed");
}

#[tokio::test(flavor = "multi_thread")]
async fn two_bridges_share_a_subscription() {
    let (broker, endpoints) = (Mosquitto::start().await, [healthy_endpoint().await, healthy_endpoint().await]);
    let sites = [("one", &endpoints[0]), ("two", &endpoints[1])].map(|(name, endpoint)| {
        Site::new(
            &routes(&broker.url(), "'$share/team/events/#'", endpoint).replace("id: bridge", &format!("id: {name}")),
        )
    });
    let _runs = [sites[0].connect().await, sites[1].connect().await];
    broker.publish("events/a", (0..20).map(|nth| nth.to_string())).await;
    let all = [accepted(&endpoints[0], 10).await, accepted(&endpoints[1], 10).await].concat();
    assert_eq!((all.len(), BTreeSet::from_iter(&all).len()), (20, 20));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_ephemeral_session_warns_and_gets_nothing_from_while_it_was_away() {
    let (broker, endpoint) = (Mosquitto::start().await, healthy_endpoint().await);
    let site = Site::new(&routes(&broker.url(), "'#'", &endpoint).replace("persistent", "ephemeral"));
    let run = site.connect().await;
    assert!(run.said().contains("a crash loses messages"));
    run.stop().await;
    broker.publish("a", ["missed"]).await;
    let _run = site.connect().await;
    broker.publish("a", ["seen"]).await;
    assert_eq!(accepted(&endpoint, 1).await, ["seen"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_a_binary_and_an_oversized_payload_each_have_an_outcome() {
    let (broker, endpoint) = (Mosquitto::start().await, healthy_endpoint().await);
    let site = Site::new(&routes(&broker.url(), "'#'", &endpoint));
    let run = site.connect().await;
    broker.publish("a", [vec![], vec![0xff, 0], vec![b'x'; (10 << 20) + 1], vec![b'x'; 3]]).await;
    broker.await_count(PUBACK, 4).await;
    run.stop().await;
    assert_eq!(BTreeSet::from_iter(endpoint.accepted().iter().map(|call| call.size)), [0, 2, 3].into());
    assert_eq!(site.pontoon("dlq summary --json").json()["groups"][0]["reason"], "too_large");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backlog_comes_in_batches_even_if_the_broker_sends_more_than_fits_in_memory() {
    let broker = Mosquitto::start().await;
    let endpoint = Webhook::start(|call| (200, if call.body.trim() == "150" { Webhook::HELD } else { Duration::ZERO }));
    let endpoint = endpoint.await;
    let site = Site::new(&routes(&broker.url(), "'#'", &endpoint));
    site.connect().await.stop().await;
    broker.publish("a", (0..1000).map(|nth| format!("{nth:<50000}"))).await;

    let _run = site.connect().await;
    endpoint.await_calls(151).await;
    broker.await_count(PUBACK, 50).await;
    eventually("every message", async || {
        endpoint.release();
        (BTreeSet::from_iter(endpoint.accepted().iter().map(|call| &call.body)).len() == 1000).then_some(())
    })
    .await;
}
