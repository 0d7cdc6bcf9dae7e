//! What a rule's error action reports.

use bytes::Bytes;
use pontoon_core::{Fault, Reason};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    rule_name: String,
    topic: String,
    client_id: Option<String>,
    base64_original_payload: Option<String>,
    failures: Vec<Failure>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Failure {
    #[serde(default)]
    error_message: String,
}

/// If `body` is a rule's error report: what the rule should have sent, so that a redrive can take
/// it from there, and why it did not. A report holds no MQTT 5 properties.
pub fn undelivered(body: &[u8]) -> Option<(Bytes, Fault)> {
    let Report { rule_name, topic, client_id, base64_original_payload, failures } =
        serde_json::from_slice(body).ok()?;
    let receiver_mark = &rule_name[rule_name.rfind('_')?..];
    let message =
        json!({ "receiver": receiver_mark, "topic": topic, "data": base64_original_payload, "client_id": client_id });
    let causes: Vec<_> = failures.into_iter().map(|failure| failure.error_message).collect();
    let fault = Fault::poison(Reason::RULE_FAILED, format!("the rule {rule_name}: {}", causes.join("; ")));
    Some((message.to_string().into(), fault))
}
