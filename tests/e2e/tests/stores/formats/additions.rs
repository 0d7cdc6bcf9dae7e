//! Fields that were added within a format version. An item without them reads as it always did.

use std::path::PathBuf;
use std::time::Duration;

use pontoon_core::{Envelope, meta};
use pontoon_e2e::paths::repository;
use pontoon_engine::Fate;
use serde_json::json;
use tempfile::TempDir;

use super::{keep_if_asked, resume_both, write_samples};
use crate::account::Account;
use crate::clock::START;
use crate::rig::Rig;

fn folder() -> PathBuf {
    repository().join("tests/formats/v1-meta")
}

async fn fate(rig: &Rig, id: &str, hex: &str, text: &str) -> Fate {
    let message = json!({ "hex": hex, "text": text }).to_string();
    let body = json!({ "Type": "Notification", "MessageId": id, "TopicArn": "scans", "Message": message });
    rig.ingest("scans", [Envelope::new(id, body.to_string(), START)]).await[0].fate
}

/// Leaves a record with `meta`, and a dedupe mark in each `version_format`.
async fn play(rig: Rig) {
    assert_eq!(fate(&rig, "stored", "0F", "m").await, Fate::Stored);
}

async fn resume(rig: Rig) {
    rig.clock.advance(Duration::from_secs(60));
    assert_eq!([fate(&rig, "a", "0E", "n").await, fate(&rig, "b", "10", "l").await], [Fate::Duplicate; 2]);
    assert_eq!(rig.drain().await.fault, None);
    assert_eq!(rig.sent("out")[0].outgoing.envelope.meta[meta::SNS_MESSAGE_ID], "stored");
    assert_eq!(fate(&rig, "c", "10", "n").await, Fate::Stored);
}

#[tokio::test]
async fn released_meta_fields_and_versions_open_whole() {
    resume_both(&folder(), resume).await;
}

#[tokio::test]
async fn todays_samples_of_meta_fields_and_versions_open_whole() {
    let (scratch, routes) = (TempDir::new().unwrap(), std::fs::read_to_string(folder().join("routes.yaml")).unwrap());
    let (samples, account) = (scratch.path(), Account::named("additions").await);
    write_samples(samples, &account, &routes, play).await;

    resume_both(samples, resume).await;
    keep_if_asked(samples, &folder());
}
