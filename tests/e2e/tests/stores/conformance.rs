//! DynamoDB with S3 keeps every rule of the ports.

use std::sync::Arc;

use pontoon_core::extension::StoreType;
use pontoon_core::time::SystemClock;
use pontoon_testkit::conformance;

use crate::account::{Account, spec};

#[tokio::test]
async fn dynamodb_state_conforms() {
    let account = Account::new().await;
    conformance::state(&account.backend_on(Arc::new(SystemClock)), &spec()).await;
}

#[tokio::test]
async fn dynamodb_outbox_conforms() {
    let account = Account::new().await;
    conformance::outbox(&account.backend_on(Arc::new(SystemClock)), &spec()).await;
}

#[tokio::test]
async fn dynamodb_dead_letters_conform() {
    let account = Account::new().await;
    conformance::dead_letters(&account.backend_on(Arc::new(SystemClock)), &spec()).await;
}

#[tokio::test]
async fn the_s3_archive_conforms_and_stays_in_its_folder() {
    let account = Account::new().await;
    let backend = account.backend_on(Arc::new(SystemClock)).with_archive_queue(Some(account.queue().await));
    account.put_object("archived/by-someone-else", "{}".into()).await;
    assert_eq!(backend.open_archive(&spec()).unwrap().list("", "").await, Ok(Vec::new()));
    conformance::archive(&backend, &spec()).await;
    assert!(account.objects().await.iter().all(|key| key.starts_with("archive/")));
}
