//! DynamoDB with S3 keeps every rule of the ports.

use std::sync::Arc;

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
