//! What the operator's commands print with `--json`, on the stores of a local run.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::facts::Facts;
use crate::{keeps, pontoon};

/// The input has no `$.absent`, so `refusing` makes dead letters and `blocking` blocks its key.
const ROUTES: &str = r#"
receivers:
  - { id: a, transport: sqs, options: { queue_name: a } }
  - { id: b, transport: sqs, options: { queue_name: b.fifo } }
  - { id: c, transport: sqs, options: { queue_name: c.fifo } }
senders: [{ id: out, transport: mqtt }]
bindings:
  - { id: nowhere, sender_id: out, address: "to/{$.absent}" }
  - id: latest
    durable: { type: last_value, key: $.id, subscribers: [{ sender_id: out, address: "to/{$.id}" }] }
routes:
  - { id: refusing, receiver_id: a, bindings: [nowhere] }
  - { id: keeping, receiver_id: b, delivery_mode: shared_outbox, bindings: [latest] }
  - id: blocking
    receiver_id: c
    delivery_mode: shared_outbox
    bindings: [nowhere]
    policy: { on_permanent_failure: block }
"#;

struct Session {
    folder: TempDir,
    facts: Facts,
}

impl Session {
    /// Runs one message through a route, and returns what was sent.
    fn run(&self, route: &str) -> Vec<Value> {
        let ran = pontoon(self.folder.path(), &format!("run routes.yaml --input input --route {route} --group g"));
        assert!(matches!(ran.code, Some(0 | 5)), "{}", ran.stderr);
        ran.json_lines()
    }

    /// `label` names the command in the list, where ids would vary.
    fn ask(&mut self, label: &str, command: &str) -> Value {
        let ran = pontoon(self.folder.path(), &format!("{command} --json"));
        let reply = ran.json();
        self.facts.add(label, format!("exits {}", ran.code.unwrap()));
        self.facts.add_reply(&format!("{label}: $"), &reply);
        reply
    }
}

/// The first text under this key, at any depth.
fn find<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    match value {
        Value::Array(items) => items.iter().find_map(|item| find(item, key)),
        Value::Object(fields) => value[key].as_str().or_else(|| fields.values().find_map(|field| find(field, key))),
        _ => None,
    }
}

#[test]
fn every_field_of_the_json_output_is_kept() {
    keeps("json-output", |_| {
        let mut session = Session { folder: TempDir::new().unwrap(), facts: Facts::default() };
        fs::write(session.folder.path().join("routes.yaml"), ROUTES).unwrap();
        fs::write(session.folder.path().join("input"), r#"{"id":"A"}"#).unwrap();
        let [_, kept, _] = ["refusing", "keeping", "blocking"].map(|route| session.run(route));

        let status = session.ask("status", "status");
        session.ask("durable list", "durable list");
        session.ask("durable get", "durable get keeping latest A");
        session.ask("dlq summary", "dlq summary");
        let listing = session.ask("dlq list", "dlq list");
        session.ask("dlq show", &format!("dlq show {}", find(&listing, "id").unwrap()));
        pontoon(session.folder.path(), "dlq export --output exported").exits(0);
        let exported = fs::read_to_string(session.folder.path().join("exported")).unwrap();
        session.facts.add_reply("dlq export: a line", &serde_json::from_str(&exported).unwrap());

        for (label, reply) in [("a dead letter", &listing), ("a last value", &kept[0]), ("a record", &status)] {
            session.ask(&format!("trace {label}"), &format!("trace {}", find(reply, "message_id").unwrap()));
        }
        session.ask("dlq redrive", "dlq redrive");
        session.ask("dlq purge", "dlq purge --yes");
        session.ask("unblock", &format!("unblock blocking {}", find(&status, "key").unwrap()));
        session.ask("pause", "pause keeping");
        session.ask("resume", "resume keeping");
        session.facts
    });
}
