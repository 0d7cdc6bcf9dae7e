//! What version 1 holds of a split message: a part's dead letter, parts in the outbox, and which parts have settled.

use std::path::PathBuf;

use pontoon_core::port::source::{Arrival, Receipt};
use pontoon_core::route::{QueueRef, Stack};
use pontoon_core::{Envelope, Fault, Message, Reason};
use pontoon_e2e::paths::repository;
use pontoon_engine::Fate;
use pontoon_engine::redrive::{Action, Request};
use pontoon_testkit::{Attempt, MemorySource, Response};
use tempfile::TempDir;

use super::{keep_if_asked, resume_both, write_samples};
use crate::account::Account;
use crate::clock::START;
use crate::rig::Rig;

fn folder() -> PathBuf {
    repository().join("tests/formats/v1-parts")
}

fn envelope(id: &str) -> Envelope {
    Envelope::new(id, "[1, 2, 3]", START)
}

async fn play(rig: Rig) {
    rig.destinations.respond(|attempt| match &*attempt.body() {
        "4" => Some(Response::Fail(Fault::poison(Reason::REJECTED, "it is even"))),
        "6" => Some(Response::Fail(Fault::retryable(Reason::UNAVAILABLE, "it is down"))),
        _ => None,
    });
    assert_eq!(
        rig.ingest("direct", [envelope("held")]).await[0].parts,
        [Fate::Delivered, Fate::DeadLettered, Fate::Retried]
    );
    assert_eq!(rig.ingest("stored", [envelope("stored")]).await[0].parts, [Fate::Stored; 3]);
}

async fn resume(rig: Rig) {
    let sent = |sender| Vec::from_iter(rig.sent(sender).iter().map(Attempt::body));
    let queue = Stack::offline().queue_arn(&QueueRef::named("direct"));
    let receipt = Receipt { queue: queue.clone(), handle: "second".into(), receive_count: 2 };
    let again = Arrival { message: Message { source: queue, envelope: envelope("held") }, receipt, fault: None };
    rig.bridge.ingress(&[again], &MemorySource::new(rig.clock.shared()), rig.deadline()).await;
    assert_eq!(sent("out"), ["6"], "the parts that had settled are skipped");

    let mut request = Request::default();
    request.action = Action::Redrive;
    rig.bridge.redrive(&request, rig.deadline()).await.unwrap();
    assert_eq!(sent("out"), ["6", "4"], "the dead letter goes on after the split");

    assert_eq!(rig.drain().await.fault, None);
    assert_eq!(sent("later"), ["2", "4", "6"]);
}

#[tokio::test]
async fn released_parts_open_whole() {
    resume_both(&folder(), resume).await;
}

#[tokio::test]
async fn todays_samples_of_parts_open_whole() {
    let scratch = TempDir::new().unwrap();
    let (samples, account) = (scratch.path(), Account::named("parts").await);
    write_samples(samples, &account, &std::fs::read_to_string(folder().join("routes.yaml")).unwrap(), play).await;

    resume_both(samples, resume).await;
    keep_if_asked(samples, &folder());
}
