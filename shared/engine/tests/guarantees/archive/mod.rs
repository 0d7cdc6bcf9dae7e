//! The archive has every message that was acknowledged, with what became of it, for as long as its retention.

mod cost;
mod expiry;
mod finding;
mod gathering;
mod recording;

use std::sync::Arc;

use pontoon_core::port::archive::ArchiveStore;
use pontoon_testkit::{StoreCall, TestBridge};
use serde_json::{Value, json};

use crate::support::bridge;

pub const ARCHIVE: &str = "archive: { retention: 2d, keys: { order: $.id, sku: '$.items[*]', shop: header.shop } }";

async fn direct(keys: &str) -> TestBridge {
    bridge(&format!("receiver_id: standard, bindings: [a], {ARCHIVE}, {keys}")).await
}

async fn fan_out() -> TestBridge {
    let modes = "delivery_mode: shared_outbox, dispatch_mode: fan_out";
    bridge(&format!("receiver_id: standard, {modes}, bindings: [a, b], {ARCHIVE}")).await
}

async fn find(bridge: &TestBridge, sought: &str) -> Value {
    let part = if sought.contains('=') { "key" } else { "message_id" };
    bridge.redrive(json!({ "action": "find", "filter": { part: sought } })).await.unwrap()
}

fn ids(findings: &Value) -> Vec<&str> {
    findings["messages"].as_array().unwrap().iter().map(|found| found["message_id"].as_str().unwrap()).collect()
}

/// Each event of the first message found, as `BY OUTCOME BINDING PART`.
pub async fn story(bridge: &TestBridge, sought: &str) -> Vec<String> {
    let words = |event: &Value| {
        Vec::from_iter(["by", "outcome", "binding", "part"].iter().filter_map(|key| event[key].as_str())).join(" ")
    };
    find(bridge, sought).await["messages"][0]["events"].as_array().into_iter().flatten().map(words).collect()
}

async fn objects(bridge: &TestBridge) -> Arc<dyn ArchiveStore> {
    bridge.handlers().compiled(bridge.deadline()).await.unwrap().archive.clone().unwrap().objects
}

async fn names(bridge: &TestBridge) -> Vec<String> {
    objects(bridge).await.list("", "").await.unwrap().into_iter().map(|listed| listed.name).collect()
}

fn calls(bridge: &TestBridge, of: &[StoreCall]) -> usize {
    bridge.stores().take_calls().iter().filter(|call| of.contains(call)).count()
}
