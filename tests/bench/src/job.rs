//! The job that every contender does, and the check that it was done.

use pontoon_runtime::event::{event, record};
use pontoon_runtime::orders::order;
use serde_json::{Value, json};

pub const SOURCE: &str = "arn:aws:sqs:us-east-1:000000000000:orders-0";
pub const OUTBOX: &str = "delivery_mode: shared_outbox";

/// Pontoon's config: `count` routes, of which the first gets the traffic, in parameters that SSM would take.
pub fn routes(count: usize, keys: &str) -> Vec<String> {
    let route = |nth: usize| {
        format!(
            "---
receivers: [{{ id: in{nth}, transport: sqs, options: {{ queue_name: orders-{nth} }} }}]
senders: [{{ id: out{nth}, transport: sqs, options: {{ queue_name: out }} }}]
processors:
  - {{ id: live{nth}, type: filter, options: {{ action: drop, conditions: [{{ field: $.env, operator: eq, value: staging }}] }} }}
  - id: reshape{nth}
    type: transform
    options:
      drop_unmapped: true
      mappings: [{{ source: $.id, target: id }}, {{ source: $.user.name, target: name }}, {{ source: $.items, target: items }}]
routes: [{{ id: r{nth}, receiver_id: in{nth}, processors: [live{nth}, reshape{nth}], bindings: [out{nth}], {keys} }}]
"
        )
    };
    Vec::from_iter((0..count).map(route)).chunks(5).map(<[String]>::concat).collect()
}

/// The same job as one jq program.
pub fn routes_in_jq() -> Vec<String> {
    let route = r#"
receivers: [{ id: in, transport: sqs, options: { queue_name: orders-0 } }]
senders: [{ id: out, transport: sqs, options: { queue_name: out } }]
processors: [{ id: job, type: jq, options: { program: 'select(.env != "staging") | { id, name: .user.name, items }' } }]
routes: [{ id: r, receiver_id: in, processors: [job], bindings: [out] }]
"#;
    vec![route.into()]
}

/// One event, and the bodies that must come of it.
pub struct Batch {
    pub event: bytes::Bytes,
    pub orders: Vec<Value>,
    pub expected: Vec<String>,
    pub size: usize,
}

impl Batch {
    /// `size` orders of about `kilobytes` each.
    pub fn new(size: usize, kilobytes: usize) -> Self {
        let orders: Vec<_> = (0..size).map(|nth| order(nth, kilobytes)).collect();
        let wanted = orders.iter().filter(|order| order["env"] != "staging");
        let expected =
            wanted.map(|it| json!({ "id": it["id"], "name": it["user"]["name"], "items": it["items"] }).to_string());
        Self {
            event: event(orders.iter().map(|order| record(SOURCE, order))).to_string().into(),
            expected: expected.collect(),
            orders,
            size,
        }
    }

    /// Panics unless `delivered` is what `times` of this batch should give, as JSON.
    pub fn check(&self, delivered: Vec<String>, times: usize) {
        let mut counts = std::collections::BTreeMap::<String, usize>::new();
        for body in delivered {
            *counts.entry(serde_json::from_str::<Value>(&body).expect("a JSON body").to_string()).or_default() += 1;
        }
        assert!(
            counts == self.expected.iter().map(|body| (body.clone(), times)).collect(),
            "the wrong bodies were delivered"
        );
    }
}
