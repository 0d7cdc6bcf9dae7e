//! What version 1 holds of history: segments, an index, a catalog, a pack that is not yet gathered, and a replay that
//! is half done, with a dead letter of its own.

use std::path::PathBuf;
use std::time::Duration;

use pontoon_core::{Envelope, Fault, Reason};
use pontoon_e2e::paths::repository;
use pontoon_engine::redrive::Request;
use pontoon_testkit::{Attempt, Response};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{keep_if_asked, resume_both, write_samples};
use crate::account::Account;
use crate::clock::START;
use crate::rig::Rig;

fn folder() -> PathBuf {
    repository().join("tests/formats/v1-archive")
}

fn order(id: u64) -> Envelope {
    Envelope::new(format!("m{id}"), json!({ "id": id }).to_string(), START - Duration::from_mins(30 - id * 6))
}

async fn ask(rig: &Rig, request: Value) -> Value {
    json!(rig.bridge.redrive(&Request::from_json(request).unwrap(), rig.deadline()).await.unwrap().0)
}

fn replay(limit: usize) -> Value {
    json!({ "action": "replay", "filter": { "route": "orders", "since": "1h" }, "limit": limit })
}

async fn play(rig: Rig) {
    rig.ingest("orders", [1, 2, 3].map(order)).await;
    rig.destinations.respond(|it| {
        let (odd, down) = (Fault::poison(Reason::REJECTED, "it is odd"), Fault::retryable(Reason::UNAVAILABLE, "down"));
        Some(Response::Fail(if it.body().contains('1') { odd } else { down }))
    });
    let reply = ask(&rig, replay(2)).await;
    assert_eq!((&reply["failed"], &reply["waiting"]), (&json!(1), &json!(1)));
}

async fn resume(rig: Rig) {
    rig.clock.advance(Duration::from_mins(1));
    let found = ask(&rig, json!({ "action": "find", "filter": { "key": "order=1" } })).await["messages"][0].take();
    let outcomes = Value::from_iter(found["events"].as_array().unwrap().iter().map(|event| event["outcome"].clone()));
    assert_eq!((&found["message"]["body"], outcomes), (&json!(r#"{"id":1}"#), json!(["delivered", "dead_lettered"])));

    let reply = ask(&rig, replay(10)).await;
    assert_eq!((&reply["matched"], &reply["replayed"], &reply["ended"]), (&json!(3), &json!(2), &json!(true)));
    ask(&rig, json!({ "action": "redrive" })).await;
    let mut sent = rig.sent("out");
    assert!(sent.iter().all(|it| it.outgoing.envelope.replay.as_deref() == reply["replay"].as_str()));
    sent.sort_by_key(Attempt::body);
    assert_eq!(Vec::from_iter(sent.iter().map(Attempt::body)), [r#"{"id":1}"#, r#"{"id":2}"#, r#"{"id":3}"#]);
}

#[tokio::test]
async fn a_released_archive_opens_whole() {
    resume_both(&folder(), resume).await;
}

#[tokio::test]
async fn todays_samples_of_an_archive_open_whole() {
    let scratch = TempDir::new().unwrap();
    let (samples, account) = (scratch.path(), Account::named("archive").await);
    write_samples(samples, &account, &std::fs::read_to_string(folder().join("routes.yaml")).unwrap(), play).await;
    resume_both(samples, resume).await;
    keep_if_asked(samples, &folder());
}
