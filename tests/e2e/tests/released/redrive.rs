//! The redrive function's requests and replies, and the reasons that it reports.

use pontoon_core::{Fault, Header, Reason};
use pontoon_testkit::{Response, TestBridge, run};
use serde_json::{Value, json};

use crate::facts::Facts;
use crate::keeps;

const ROUTES: &str = "
receivers: [{ id: in, transport: sqs, options: { queue: ingress } }]
senders:
  - { id: out, transport: sqs, options: { queue: sample_out } }
  - { id: spare, transport: sqs, options: { queue_name: spare } }
processors: [{ id: reshape, type: transform, options: { mappings: [{ source: $.id, target: id, required: true }] } }]
routes:
  - id: orders
    receiver_id: in
    processors: [reshape]
    bindings: [out, spare]
    resolver: { type: static, default_binding: out }
";

#[test]
fn every_reason_is_kept() {
    keeps("reasons", |_| Facts::read(&Reason::BUILT_IN.iter().map(|(word, _)| *word).collect::<Vec<_>>().join("\n")));
}

#[test]
fn every_request_and_reply_field_is_kept() {
    keeps("redrive", |_| run(exchange()));
}

/// Three messages that the destination refused, and a binary one that a processor stopped.
async fn with_dead_letters() -> TestBridge {
    let bridge = TestBridge::new(ROUTES).await;
    bridge.destinations().respond_always("out", Response::Fail(Fault::poison(Reason::REJECTED, "no")));
    for id in 1..=3 {
        bridge.push_with(json!({ "id": id }).to_string(), |envelope| {
            (envelope.subject, envelope.group_id) = (Some("orders".into()), Some(format!("group-{id}")));
            envelope.headers.insert("size".into(), Header::number(id));
        });
    }
    bridge.push(vec![0xff]);
    bridge.poll().await;
    bridge
}

/// The function refuses a field that it does not know, so these requests hold every field between them.
async fn exchange() -> Facts {
    let (bridge, mut facts) = (with_dead_letters().await, Facts::default());
    let mut ask = async |label: &str, request: Value| {
        let reply = bridge.redrive(request.clone()).await.unwrap_or_else(|error| panic!("{request}: {error}"));
        facts.add_reply(&format!("{label}: $"), &reply);
        facts.name(&format!("{label}: request")).extend(request.as_object().unwrap().keys().cloned());
        reply
    };
    let filter = json!({
        "route": "orders", "binding": "out", "reason": "rejected", "since": "2h", "before": "2100-01-01T00:00:00Z",
    });

    ask("no action", json!({})).await;
    ask("summary", json!({ "action": "summary", "filter": filter, "limit": 2 })).await;
    ask("list", json!({ "action": "list" })).await;
    let first = ask("first page", json!({ "action": "list", "filter": filter, "limit": 1 })).await;
    ask("next page", json!({ "action": "list", "filter": filter, "cursor": first["cursor"] })).await;
    ask("dry redrive", json!({ "action": "redrive", "dry_run": true })).await;
    ask("failed redrive", json!({ "action": "redrive", "filter": filter, "rate": 100.5, "limit": 2 })).await;
    let one = json!({ "ids": [first["entries"][0]["id"]] });
    ask("redrive", json!({ "action": "redrive", "filter": one, "body": r#"{"id":9}"#, "to_binding": "spare" })).await;
    bridge.assert_sent("spare", &[r#"{"id":9}"#]);
    ask("dry purge", json!({ "action": "purge", "dry_run": true })).await;
    ask("purge", json!({ "action": "purge", "confirm": true })).await;
    facts
}
