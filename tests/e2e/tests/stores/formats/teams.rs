//! What version 1 holds for teams and operators: owners, authors, old revisions, pauses and notes.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_aws::{author_of, token_by};
use pontoon_core::port::subscriptions::{Subscription, TopicRules};
use pontoon_core::{Envelope, Fault, Reason};
use pontoon_e2e::paths::repository;
use pontoon_engine::Fate;
use pontoon_engine::operator::Place;
use pontoon_engine::redrive::Request;
use pontoon_testkit::Response;
use serde_json::json;
use tempfile::TempDir;

use super::{keep_if_asked, parameters, resume_both, write_samples};
use crate::account::Account;
use crate::clock::START;
use crate::rig::Rig;

const AUTHOR: &str = "arn:aws:sts::000000000000:assumed-role/deploy/ci@shop";

fn folder() -> PathBuf {
    repository().join("tests/formats/v1-teams")
}

fn routes() -> String {
    std::fs::read_to_string(folder().join("routes.yaml")).unwrap()
}

/// Holds a rule for each filter until it is removed.
struct Broker(Mutex<Vec<String>>);

impl Broker {
    fn new() -> Self {
        Self(Mutex::new(vec!["meters/1".into(), "meters/+".into()]))
    }
}

#[async_trait]
impl TopicRules for Broker {
    fn name(&self, subscription: &Subscription, _: &str) -> String {
        subscription.filter.clone()
    }

    async fn list(&self) -> Result<Vec<String>, String> {
        Ok(self.0.lock().clone())
    }

    async fn is_intact(&self, _: &str, _: &Subscription) -> Result<bool, String> {
        Ok(true)
    }

    async fn install(&self, _: &str, _: &Subscription) -> Result<(), String> {
        Ok(())
    }

    async fn remove(&self, name: &str) -> Result<(), String> {
        self.0.lock().retain(|rule| rule != name);
        Ok(())
    }
}

async fn fate(rig: &Rig, id: &str) -> Fate {
    rig.ingest("orders", [Envelope::new(id, "{}", START)]).await[0].fate
}

async fn play(rig: Rig) {
    rig.bridge.sync_subscriptions(&Broker::new(), rig.deadline()).await.unwrap();
    for _ in 0..10 {
        rig.set_routes(&routes().replace("meters/1", "meters/+")).await;
    }
    rig.bridge.sync_subscriptions(&Broker::new(), rig.deadline()).await.unwrap();
    for (id, fault) in [
        ("held", Fault::retryable(Reason::UNAVAILABLE, "it is down")),
        ("purged", Fault::poison(Reason::REJECTED, "it said no")),
    ] {
        rig.destinations.respond_next("out", 1, Response::Fail(fault));
        assert_ne!(fate(&rig, id).await, Fate::Delivered);
    }
    let purge = Request::from_json(json!({ "action": "purge", "confirm": true })).unwrap();
    rig.bridge.redrive(&purge, rig.deadline()).await.unwrap();
    rig.bridge.set_binding_paused("orders", "out", true).await.unwrap();
}

async fn resume(rig: Rig) {
    assert_eq!(rig.bridge.revisions().await.unwrap().len(), 11);
    assert_eq!(rig.bridge.documents(1).await.unwrap()[0].text, routes());
    for (id, place) in [("held", Place::FailedAtSource), ("purged", Place::Purged)] {
        let seen = rig.bridge.trace(id).await.unwrap().remove(0);
        assert_eq!((seen.place, seen.binding.as_deref()), (place, Some("out")));
    }
    let destination = rig.bridge.status().await.unwrap().routes.remove(0).destinations.remove(0);
    assert!(destination.paused && destination.failing && destination.last_error.is_some(), "{destination:?}");
    assert_eq!(fate(&rig, "new").await, Fate::Deferred);

    rig.clock.advance(std::time::Duration::from_secs(180));
    let synced = rig.bridge.sync_subscriptions(&Broker::new(), rig.deadline()).await.unwrap();
    assert_eq!(synced.removed[0].filter, "meters/1");
}

async fn open(samples: &Path) {
    resume_both(samples, resume).await;
    let documents = parameters::documents(samples).await;
    let found = documents.iter().map(|it| (it.owner(), it.schema.as_deref(), author_of(it), it.text.clone()));
    let expected = [(None, routes()), (Some("any.json"), "{}".into())];
    assert_eq!(Vec::from_iter(found), expected.map(|(schema, text)| (Some("shop"), schema, Some(AUTHOR.into()), text)));
}

#[tokio::test]
async fn released_owners_and_notes_open_whole() {
    open(&folder()).await;
}

#[tokio::test]
async fn todays_samples_of_owners_and_notes_open_whole() {
    let scratch = TempDir::new().unwrap();
    let (samples, account) = (scratch.path(), Account::named("teams").await);
    write_samples(samples, &account, &routes(), play).await;
    parameters::save_with(samples, async |ssm| {
        let ssm = ssm.of_owner(Some("shop"));
        let documents = [ssm.document("routes.yaml", &routes()), ssm.document("schemas/any.json", "{}")];
        ssm.apply(&ssm.parameters().await.unwrap(), &documents, &token_by(AUTHOR, "sample"), |_, _| ()).await.unwrap();
    })
    .await;

    open(samples).await;
    keep_if_asked(samples, &folder());
}
