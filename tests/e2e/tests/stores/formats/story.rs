//! A bad day for a bridge, after which its stores hold every kind of item.

use std::sync::Arc;
use std::time::Duration;

use pontoon_core::port::state::{Key, Swap};
use pontoon_core::{Envelope, Fault, Header, Reason};
use pontoon_engine::Fate;
use pontoon_testkit::Response;
use serde_json::json;
use tokio::sync::Notify;

use super::broker::ForgetfulBroker;
use crate::clock::START;
use crate::rig::Rig;

pub const ORDERS: &str = "orders.fifo";
const SENDERS: [&str; 7] = ["billing", "archive", "worker-a", "worker-b", "board", "ticker", "analytics"];

pub fn order(number: u8) -> Envelope {
    let mut order =
        Envelope::new(format!("order-{number}"), format!(r#"{{"total": {number}.10, "to": "Zoë"}}"#), START)
            .with_header("quantity", Header::new("Number.int", "12345678901234567890123456789012345678"))
            .with_header("seal", Header::binary(vec![0, 255, number]));
    order.subject = Some("orders/new".into());
    order.group_id = Some("customer-1".into());
    order.sequence = Some(18_889_000_000_000_000_000 + u128::from(number));
    order
}

pub fn price(currency: &str, second: u64) -> Envelope {
    let (id, body) = (format!("{currency}-{second}"), json!({ "currency": currency, "at": second }));
    Envelope::new(id, body.to_string(), START - Duration::from_secs(60 - second))
}

/// `keys` are what the dedupe, the tenant and its breaker, and the rate limit go by.
pub fn event(id: &str, [key, tenant, device]: [&str; 3]) -> Envelope {
    Envelope::new(id, json!({ "key": key, "version": 2, "tenant": tenant, "device": device }).to_string(), START)
}

/// Too large for an item.
pub fn large_event() -> Envelope {
    let mut large = event("large", ["large", "acme", "camera"]);
    large.body = [&large.body[..], &[b' '; 350_000]].concat().into();
    large
}

fn down() -> Response {
    Response::Fail(Fault::retryable(Reason::UNAVAILABLE, "it is down"))
}

fn rejected() -> Response {
    Response::Fail(Fault::poison(Reason::REJECTED, "it said no"))
}

async fn send(rig: &Rig, queue: &str, envelope: Envelope, fate: Fate) {
    let settlement = rig.ingest(queue, [envelope]).await.remove(0);
    assert_eq!(settlement.fate, fate, "{settlement:?}");
}

async fn drain(rig: &Rig) {
    assert_eq!(rig.drain().await.fault, None);
}

/// `rig` starts with the first routes. It is dropped, so that a file is closed.
pub async fn play(rig: Rig, second_routes: &str) {
    rig.bridge.config(rig.deadline()).await.unwrap();
    rig.bridge.sync_subscriptions(&ForgetfulBroker, rig.deadline()).await.unwrap();
    a_good_start(&rig).await;
    refusals(&rig).await;
    an_outage(&rig).await;
    config_changes(&rig, second_routes).await;
    a_killed_ingress(&rig).await;
}

/// Markers, fences, leases, a last value, dedupe marks and a full rate limit.
async fn a_good_start(rig: &Rig) {
    send(rig, ORDERS, order(1), Fate::Stored).await;
    send(rig, "prices", price("EUR", 2), Fate::Stored).await;
    send(rig, "events", event("first", ["seen", "acme", "busy"]), Fate::Delivered).await;
    send(rig, "events", event("second", ["also-seen", "acme", "busy"]), Fate::Delivered).await;
    drain(rig).await;
}

/// Dead letters, inline and swapped, and a blocked key.
async fn refusals(rig: &Rig) {
    for sender in ["billing", "analytics", "gate"] {
        rig.destinations.respond_next(sender, 1, rejected());
    }
    send(rig, ORDERS, order(2), Fate::Stored).await;
    send(rig, "events", large_event(), Fate::DeadLettered).await;
    send(rig, "gates", Envelope::new("gate-1", vec![0, 159, 146, 150], START), Fate::Stored).await;
    drain(rig).await;
}

/// Records of every sort with their progress, a lease's note, a failure count and an open breaker.
async fn an_outage(rig: &Rig) {
    SENDERS.into_iter().for_each(|sender| rig.destinations.respond_always(sender, down()));
    rig.destinations.respond_always("gate", rejected());
    send(rig, ORDERS, order(3), Fate::Stored).await;
    send(rig, ORDERS, order(4), Fate::Stored).await;
    send(rig, "jobs", Envelope::new("job-1", "resize", START), Fate::Stored).await;
    send(rig, "prices", price("USD", 3), Fate::Stored).await;
    send(rig, "events", event("failing", ["failing", "unlucky", "quiet"]), Fate::Retried).await;
    drain(rig).await;
}

/// A former layout, a catch-up's bookmark, retired topic rules, a pause and a refused edit.
async fn config_changes(rig: &Rig, second_routes: &str) {
    rig.set_routes(second_routes).await;
    rig.bridge.sync_subscriptions(&ForgetfulBroker, rig.deadline()).await.unwrap();
    // As if the drainer had died just before noting that the catch-up is complete.
    let key = Key::alone("config");
    let before = rig.state.get(&key).await.unwrap();
    drain(rig).await;
    let after = rig.state.get(&key).await.unwrap().unwrap();
    assert_eq!(rig.state.swap(&key, Some(&after.token), before.as_ref()).await, Ok(Swap::Done));

    rig.bridge.set_paused("telemetry", true).await.unwrap();
    rig.set_routes("routes: [{ id: typo }]").await;
}

/// A dedupe claim and a tenant's slot that were never given back.
async fn a_killed_ingress(rig: &Rig) {
    let sending = Arc::new(Notify::new());
    let signal = sending.clone();
    rig.destinations.recover();
    rig.destinations.respond(move |_| {
        signal.notify_one();
        Some(Response::Hang)
    });
    tokio::select! {
        ended = rig.ingest("events", [event("killed", ["claimed", "crowded", "lonely"])]) => panic!("{ended:?}"),
        () = sending.notified() => {}
    }
}
