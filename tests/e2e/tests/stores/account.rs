//! A table and a bucket of one test's own, behind a proxy of its own.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use aws_config::SdkConfig;
use aws_config::retry::RetryConfig;
use aws_sdk_dynamodb::types::{
    AttributeDefinition, AttributeValue, BillingMode, KeySchemaElement, KeyType, ScalarAttributeType,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::extension::StoreType;
use pontoon_core::port::dead_letters::DeadLetterStore;
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::{Retention, StoreSpec};
use pontoon_core::{Clock, Period};
use pontoon_dynamodb::{DynamoDb, Tables};
use pontoon_e2e::emulator::{Emulator, sdk_config};
use serde::{Deserialize, Serialize};

use crate::clock::{HOUR, PatientClock};
use crate::proxy::Proxy;
use crate::units::audit;

/// How often the SDK sends a request before it gives up.
pub const SDK_ATTEMPTS: u32 = 4;

/// Tests that overlap share one emulator, and the last to end stops it.
static EMULATOR: tokio::sync::Mutex<Weak<Emulator>> = tokio::sync::Mutex::const_new(Weak::new());
static ACCOUNTS: AtomicUsize = AtomicUsize::new(0);

/// An item in DynamoDB's own JSON.
pub type Item = BTreeMap<String, Attribute>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Attribute {
    S(String),
    N(String),
    /// In base64.
    B(String),
}

pub struct Account {
    pub proxy: Arc<Proxy>,
    pub clock: PatientClock,
    /// Of the table and of the bucket.
    name: String,
    proxied: SdkConfig,
    /// These two go round the proxy.
    dynamodb: aws_sdk_dynamodb::Client,
    s3: aws_sdk_s3::Client,
    _emulator: Arc<Emulator>,
}

async fn emulator() -> Arc<Emulator> {
    let mut shared = EMULATOR.lock().await;
    let emulator = match shared.upgrade() {
        Some(running) => running,
        None => Arc::new(Emulator::start().await),
    };
    *shared = Arc::downgrade(&emulator);
    emulator
}

/// A store that keeps what is finished with for an hour.
pub fn spec() -> StoreSpec {
    let mut spec = StoreSpec::new("dynamodb");
    (spec.retention, spec.operation_timeout) = (Retention::For(Period(HOUR)), Period(HOUR / 15));
    spec
}

impl Account {
    pub async fn new() -> Self {
        Self::named(&format!("stores-{}", ACCOUNTS.fetch_add(1, Ordering::Relaxed))).await
    }

    pub async fn named(name: &str) -> Self {
        let emulator = emulator().await;
        let (proxy, url) = Proxy::before(emulator.endpoint()).await;
        let direct = sdk_config(&emulator.endpoint()).await;
        let retries = RetryConfig::standard().with_max_attempts(SDK_ATTEMPTS).with_initial_backoff(Duration::ZERO);
        let proxied = direct.to_builder().endpoint_url(url).retry_config(retries).build();

        let dynamodb = aws_sdk_dynamodb::Client::new(&direct);
        let mut table = dynamodb.create_table().table_name(name).billing_mode(BillingMode::PayPerRequest);
        for (key, kind) in [("pk", KeyType::Hash), ("sk", KeyType::Range)] {
            let text = AttributeDefinition::builder().attribute_name(key).attribute_type(ScalarAttributeType::S);
            table = table.attribute_definitions(text.build().unwrap());
            table = table.key_schema(KeySchemaElement::builder().attribute_name(key).key_type(kind).build().unwrap());
        }
        table.send().await.unwrap();
        let s3 = aws_sdk_s3::config::Builder::from(&direct).force_path_style(true);
        let s3 = aws_sdk_s3::Client::from_conf(s3.build());
        s3.create_bucket().bucket(name).send().await.unwrap();
        Self { proxy, clock: PatientClock::new(), name: name.into(), proxied, dynamodb, s3, _emulator: emulator }
    }

    /// Every role in the one table.
    pub fn backend_on(&self, clock: Arc<dyn Clock>) -> DynamoDb {
        let [state, outbox, dead_letters, bucket] = [(); 4].map(|()| self.name.clone());
        DynamoDb::new(&self.proxied, Tables { state, outbox, dead_letters, bucket }, clock)
    }

    pub fn backend(&self) -> DynamoDb {
        self.backend_on(self.clock.shared())
    }

    pub fn state(&self) -> Arc<dyn StateStore> {
        self.backend().open_state(&spec()).unwrap()
    }

    pub fn outbox(&self) -> Arc<dyn OutboxStore> {
        self.backend().open_outbox(&spec()).unwrap()
    }

    pub fn dead_letters(&self) -> Arc<dyn DeadLetterStore> {
        self.backend().open_dead_letters(&spec()).unwrap()
    }

    /// The URL of a new queue, for the archive.
    pub async fn queue(&self) -> String {
        let created = aws_sdk_sqs::Client::new(&self.proxied).create_queue().queue_name(&self.name).send().await;
        created.unwrap().queue_url.unwrap()
    }

    /// The whole table, by key.
    pub async fn items(&self) -> Vec<Item> {
        let scan = self.dynamodb.scan().table_name(&self.name).into_paginator().items().send();
        let attribute = |(name, value)| match value {
            AttributeValue::S(text) => (name, Attribute::S(text)),
            AttributeValue::N(digits) => (name, Attribute::N(digits)),
            AttributeValue::B(blob) => (name, Attribute::B(BASE64_STANDARD.encode(blob))),
            other => panic!("the stores write no {other:?}"),
        };
        let items = scan.try_collect().await.unwrap().into_iter();
        let mut items: Vec<Item> = items.map(|item| item.into_iter().map(attribute).collect()).collect();
        items.sort_by_key(|item| (item["pk"].clone(), item["sk"].clone()));
        items
    }

    pub async fn put_item(&self, item: Item) {
        let attributes = item.into_iter().map(|(name, value)| match value {
            Attribute::S(text) => (name, AttributeValue::S(text)),
            Attribute::N(digits) => (name, AttributeValue::N(digits)),
            Attribute::B(text) => (name, AttributeValue::B(BASE64_STANDARD.decode(text).unwrap().into())),
        });
        self.dynamodb.put_item().table_name(&self.name).set_item(Some(attributes.collect())).send().await.unwrap();
    }

    /// The keys of the bucket's objects.
    pub async fn objects(&self) -> Vec<String> {
        let listing = self.s3.list_objects_v2().bucket(&self.name).send().await.unwrap();
        listing.contents.into_iter().flatten().filter_map(|object| object.key).collect()
    }

    pub async fn bytes_in_bucket(&self) -> i64 {
        let listing = self.s3.list_objects_v2().bucket(&self.name).send().await.unwrap();
        listing.contents().iter().filter_map(|object| object.size).sum()
    }

    pub async fn object(&self, key: &str) -> Vec<u8> {
        let object = self.s3.get_object().bucket(&self.name).key(key).send().await.unwrap();
        object.body.collect().await.unwrap().to_vec()
    }

    pub async fn put_object(&self, key: &str, text: String) {
        self.put_bytes(key, text.into_bytes()).await;
    }

    pub async fn put_bytes(&self, key: &str, content: Vec<u8>) {
        self.s3.put_object().bucket(&self.name).key(key).body(content.into()).send().await.unwrap();
    }

    pub async fn delete_object(&self, key: &str) {
        self.s3.delete_object().bucket(&self.name).key(key).send().await.unwrap();
    }
}

/// Every test also checks that its troubles came about, and that AWS would have taken its requests.
impl Drop for Account {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.proxy.unspent(), [""; 0], "planned trouble never came");
            self.proxy.calls.lock().iter().for_each(audit);
        }
    }
}
