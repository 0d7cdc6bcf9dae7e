//! Version 2: packed records and dead letters in DynamoDB, and a record's progress in an item of its own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pontoon_core::port::store::StoreError;
use pontoon_core::{Envelope, Fault, Reason};
use pontoon_e2e::paths::repository;
use pontoon_engine::redrive::{Action, Request};
use pontoon_testkit::Response;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{files, keep_if_asked, resume_dynamodb};
use crate::account::{Account, Attribute, Item};
use crate::clock::START;
use crate::rig::Rig;

const IDS: [&str; 3] = ["failing", "rejected", "untried"];

fn folder() -> PathBuf {
    repository().join("tests/formats/v2")
}

fn sent_form(id: &str) -> Value {
    json!({ "id": id, "items": Vec::from_iter((0..100).map(|nth| format!("Größe\n{nth}"))) })
}

fn envelope(id: &str) -> Envelope {
    let mut order = sent_form(id);
    order["note"] = "left out".into();
    Envelope::new(id, order.to_string(), START)
}

async fn play(account: &Account) {
    let routes = std::fs::read_to_string(folder().join("routes.yaml")).unwrap();
    let rig = Rig::new(account.backend(), &account.clock, Some(&routes), 0);
    rig.destinations.respond(|attempt| {
        Some(Response::Fail(match &*attempt.outgoing.envelope.id {
            "rejected" => Fault::poison(Reason::REJECTED, "it said no"),
            _ => Fault::retryable(Reason::UNAVAILABLE, "it is down"),
        }))
    });
    rig.ingest("orders", ["failing", "rejected"].map(envelope)).await;
    assert_eq!(rig.drain().await.fault, None);
    rig.ingest("orders", [envelope("untried")]).await;
}

async fn resume(rig: Rig) {
    assert_eq!(rig.bridge.trace("failing").await.unwrap()[0].attempts, 1);
    rig.clock.advance(Duration::from_secs(60));
    let mut request = Request::default();
    request.action = Action::Redrive;
    rig.bridge.redrive(&request, rig.deadline()).await.unwrap();
    assert_eq!(rig.drain().await.fault, None);
    let mut sent = Vec::from_iter(rig.sent("out").iter().map(|it| serde_json::from_str::<Value>(&it.body()).unwrap()));
    sent.sort_by_key(|order| order["id"].to_string());
    assert_eq!(sent, IDS.map(sent_form));
}

fn kind(item: &Item) -> String {
    let Attribute::S(pk) = &item["pk"] else { panic!("a key is text") };
    pk.split('#').next().unwrap().into()
}

async fn open(samples: &Path) {
    let left = resume_dynamodb(samples, resume).await.items().await;
    assert!(!left.iter().map(kind).any(|kind| ["outbox", "progress", "dlq"].contains(&&*kind)), "{left:?}");
}

#[tokio::test]
async fn released_packed_items_open_whole() {
    open(&folder()).await;
}

#[tokio::test]
async fn todays_samples_of_packed_items_open_whole() {
    let (scratch, account) = (TempDir::new().unwrap(), Account::named("packed").await);
    play(&account).await;
    files::save(&account, scratch.path()).await;
    open(scratch.path()).await;
    keep_if_asked(scratch.path(), &folder());
}

/// A release that reads only version 1 refuses these items and leaves them alone, and can still read all the rest.
#[tokio::test]
async fn only_packed_items_have_version_two() {
    let account = Account::new().await;
    play(&account).await;
    let (packed, plain): (Vec<_>, Vec<_>) = account.items().await.into_iter().partition(|it| it.contains_key("packed"));
    assert_eq!(BTreeSet::from_iter(packed.iter().map(kind)), ["dlq".into(), "outbox".into()].into());
    assert!(packed.iter().all(|item| item["v"] == Attribute::N("2".into())));
    assert!(plain.iter().all(|item| item["v"] == Attribute::N("1".into())));
}

#[tokio::test]
async fn a_damaged_packed_item_is_named_and_kept() {
    let account = Account::new().await;
    play(&account).await;
    let mut item = account.items().await.into_iter().find(|item| kind(item) == "dlq").unwrap();
    let Some(Attribute::B(base64)) = item.get_mut("packed") else { panic!("it is packed") };
    base64.truncate(100);
    account.put_item(item.clone()).await;
    let listed = account.dead_letters().list("orders", None, 10).await;
    assert!(matches!(&listed, Err(StoreError::Broken(why)) if why.contains("no readable `packed`")), "{listed:?}");
    assert!(account.items().await.contains(&item));
}
