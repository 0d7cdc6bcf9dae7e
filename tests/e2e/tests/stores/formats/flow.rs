//! What version 1 holds for flow control: limits, health, the worklist, former keys and a head in chunks.

use std::path::{Path, PathBuf};
use std::time::Duration;

use pontoon_core::{Envelope, Fault, Reason};
use pontoon_e2e::paths::repository;
use pontoon_engine::{Fate, Settlement};
use pontoon_testkit::Response;
use tempfile::TempDir;

use super::{keep_if_asked, resume_both, write_samples};
use crate::account::Account;
use crate::clock::START;
use crate::rig::Rig;

const MINUTE: Duration = Duration::from_secs(60);

fn folder() -> PathBuf {
    repository().join("tests/formats/v1-flow")
}

/// The sample's routes, and enough idle durables that the head outgrows one item.
fn routes() -> String {
    let long = |name: &str, nth| format!("{name}{nth}-{}", "x".repeat(90));
    let ids = Vec::from_iter((0..100).map(|nth| long("binding", nth)));
    let bindings = Vec::from_iter(ids.iter().map(|id| format!("{{ id: {id}, sender_id: out }}"))).join(", ");
    let (mut receivers, mut routes) = (String::new(), String::new());
    for nth in 0..14 {
        let (id, modes) = (long("route", nth), "delivery_mode: shared_outbox, dispatch_mode: fan_out");
        receivers += &format!("{{ id: idle{nth}, transport: sqs, options: {{ queue_name: idle{nth} }} }}, ");
        routes += &format!("{{ id: {id}, receiver_id: idle{nth}, {modes}, bindings: *all }}, ");
    }
    let idle =
        format!("---\nx-all: &all {ids:?}\nbindings: [{bindings}]\nreceivers: [{receivers}]\nroutes: [{routes}]\n");
    std::fs::read_to_string(folder().join("routes.yaml")).unwrap() + &idle
}

async fn settle(rig: &Rig, queue: &str, id: &str) -> Settlement {
    rig.ingest(queue, [Envelope::new(id, r#"{"old":"a","new":"b"}"#, START)]).await.remove(0)
}

async fn play(rig: Rig) {
    assert_eq!(settle(&rig, "orders", "first").await.fate, Fate::Stored);
    rig.set_routes(&routes().replace("$.old", "$.new")).await;
    assert_eq!(settle(&rig, "paced", "sent").await.fate, Fate::Delivered);
    assert_eq!(settle(&rig, "paced", "waits").await.fate, Fate::Deferred);
    rig.destinations.respond_always("down", Response::Fail(Fault::retryable(Reason::TIMED_OUT, "it hangs")));
    for id in ["a", "b", "c"] {
        assert_eq!(settle(&rig, "failing", id).await.fate, Fate::Retried);
    }
}

async fn resume(rig: Rig) {
    rig.clock.advance(MINUTE);
    assert!(settle(&rig, "paced", "waits behind").await.wait > MINUTE * 15, "the window and its queue are kept");

    // This copy's first failure leads it to the stored health, so its next send is the one probe.
    rig.destinations.respond_always("down", Response::Fail(Fault::retryable(Reason::TIMED_OUT, "it hangs")));
    assert_eq!([settle(&rig, "failing", "d").await.fate, settle(&rig, "failing", "e").await.fate], [Fate::Retried; 2]);
    assert_eq!(settle(&rig, "failing", "f").await.fault.unwrap().reason, Reason::CIRCUIT_OPEN);

    assert_eq!(settle(&rig, "orders", "second").await.fault.unwrap().reason, Reason::CONFIG_CHANGING);
    assert_eq!((rig.drain().await.fault, rig.sent("out").len()), (None, 1));
    assert_eq!(settle(&rig, "orders", "second").await.fate, Fate::Stored);
}

async fn open(samples: &Path) {
    let items = std::fs::read_to_string(samples.join("dynamodb.json")).unwrap();
    for kind in ["config/head-", "worklist", "health/down", "sender_rate"] {
        assert!(items.contains(kind), "the sample has no {kind}");
    }
    resume_both(samples, resume).await;
}

#[tokio::test]
async fn released_flow_control_opens_whole() {
    open(&folder()).await;
}

#[tokio::test]
async fn todays_samples_of_flow_control_open_whole() {
    let scratch = TempDir::new().unwrap();
    let (samples, account) = (scratch.path(), Account::named("flow").await);
    write_samples(samples, &account, &routes(), play).await;

    open(samples).await;
    keep_if_asked(samples, &folder());
}
