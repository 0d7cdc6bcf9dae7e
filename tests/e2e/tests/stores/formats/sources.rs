//! What version 1 holds for streams, sessions and webhooks.

use std::path::PathBuf;

use pontoon_aws::{Aws, WebhookQueue};
use pontoon_core::port::source::{Arrival, Checkpointed, Receipt};
use pontoon_core::{Envelope, Fault, Message, Reason, meta};
use pontoon_e2e::paths::repository;
use pontoon_e2e::stream_events::CLICKS;
use pontoon_engine::Fate;
use pontoon_engine::redrive::{Action, Request};
use pontoon_testkit::{Attempt, Response};
use tempfile::TempDir;

use super::{keep_if_asked, resume_both, write_samples};
use crate::account::Account;
use crate::clock::{HOUR, START};
use crate::rig::Rig;

/// Enough for ingress to note how far a record has come.
const AGGREGATED: usize = 101;

fn folder() -> PathBuf {
    repository().join("tests/formats/v1-sources")
}

fn routes() -> String {
    std::fs::read_to_string(folder().join("routes.yaml")).unwrap()
}

fn arrival(source: &str, envelope: Envelope, handle: &str) -> Arrival {
    let receipt = Receipt { queue: source.into(), handle: handle.into(), receive_count: 1 };
    Arrival { message: Message { source: source.into(), envelope }, receipt, fault: None }
}

/// Its key is its body's first letter.
fn record(offset: &str, body: &str) -> Arrival {
    let mut envelope = Envelope::new(body, body.to_owned(), START);
    (envelope.group_id, envelope.offset) = (Some(body[..1].into()), Some(Box::new(offset.parse().unwrap())));
    arrival(CLICKS, envelope, offset.split('/').next().unwrap())
}

/// One record's messages, of which the route can park only two.
fn aggregate() -> Vec<Arrival> {
    let body = |index| format!("{}{index}", if index < AGGREGATED - 1 { 'C' } else { 'A' });
    (0..AGGREGATED).map(|index| record(&format!("{}/{index}", "1".repeat(129)), &body(index))).collect()
}

async fn hold_session(rig: &Rig) {
    rig.bridge.hold_sessions(rig.broker.idle.notified(), rig.deadline(), &|_| ()).await.unwrap();
}

async fn play(rig: Rig) {
    rig.destinations.respond(|attempt| match &*attempt.body() {
        "A1" => Some(Response::Fail(Fault::retryable(Reason::UNAVAILABLE, "it is down"))),
        "B1" => Some(Response::Fail(Fault::poison(Reason::REJECTED, "it is malformed"))),
        _ => None,
    });
    let batch = [record(&"9".repeat(98), "A1"), record(&"1".repeat(99), "A2"), record(&"2".repeat(99), "B1")];
    let ingested = rig.bridge.ingress(&batch, &Checkpointed, rig.deadline()).await;
    assert_eq!(
        Vec::from_iter(ingested.settlements.iter().map(|it| it.fate)),
        [Fate::Stored, Fate::Stored, Fate::DeadLettered]
    );
    assert_eq!(
        rig.bridge.ingress(&aggregate(), &Checkpointed, rig.deadline()).await.first_held(),
        Some(AGGREGATED - 1)
    );
    hold_session(&rig).await;
}

async fn resume(rig: Rig) {
    rig.clock.advance(HOUR);
    assert_eq!(rig.drain().await.fault, None);
    assert_eq!(rig.bridge.ingress(&aggregate(), &Checkpointed, rig.deadline()).await.first_held(), None);
    let mut request = Request::default();
    request.action = Action::Redrive;
    rig.bridge.redrive(&request, rig.deadline()).await.unwrap();
    assert_eq!(Vec::from_iter(rig.sent("out").iter().map(Attempt::body)), ["A1", "A2", "A100", "B1"]);

    let rig = rig.with_routes(&routes().replace(r#", "$share/team/old/+""#, ""));
    hold_session(&rig).await;
    assert_eq!(*rig.broker.unsubscribed.lock(), ["$share/team/old/+"]);
}

#[tokio::test]
async fn released_samples_of_sources_open_whole() {
    resume_both(&folder(), resume).await;
}

#[test]
fn a_released_webhooks_message_opens_whole() {
    let (arn, queued) =
        ("arn:aws:sqs:us-east-1:000000000000:hooks", std::fs::read(folder().join("webhook.json")).unwrap());
    let mut arrival = arrival(arn, Envelope::new("from-sqs", queued, START), "handle");
    WebhookQueue::new(&Aws::offline(), arn).unwrap(&mut arrival);
    let Message { source, envelope } = arrival.message;
    assert_eq!((&*source, &*envelope.id, &envelope.body[..]), ("webhook:/github", "from-sqs", &b"{}"[..]));
    assert_eq!((envelope.subject.as_deref(), &*envelope.meta[meta::WEBHOOK_DELIVERY_ID]), (Some("issues"), "1"));
}

#[tokio::test]
async fn todays_samples_of_sources_open_whole() {
    let scratch = TempDir::new().unwrap();
    let (samples, account) = (scratch.path(), Account::named("sources").await);
    write_samples(samples, &account, &routes(), play).await;

    resume_both(samples, resume).await;
    keep_if_asked(samples, &folder());
}
