//! A default in the reference is the value that a key has when it is left out.
//!
//! A registered type's defaults are serde's own, so they cannot differ. The compiler reads the other keys by hand.

use pontoon_core::route::Durable;
use serde_json::{Value, json};

use crate::support::{assert_refused, compile, compile_with, platform, registry, route};

/// All that the keys with defaults decide.
fn meaning(document: &Value) -> String {
    let compiled = compile_with(registry(), platform(), &[&document.to_string()]).unwrap();
    let route = &compiled.config.routes[0];
    let prefetches = matches!(route.bindings[0].durable, Durable::Standard { prefetch: true });
    let own = (route.delivery_mode, route.dispatch_mode, route.partitions, route.paused, route.trust_bridge_headers);
    let stores = (&compiled.stores, compiled.config.stores.max_scan_pages);
    format!("{:?}", (own, &route.policy, prefetches, &compiled.settings["r"], stores, compiled.sessions[0].mode))
}

/// The places of the keys that have a default, as JSON pointers into a document, with those defaults.
fn defaults(schema: &Value, pointer: &str, found: &mut Vec<(String, Value)>) {
    found.extend(schema.get("default").map(|default| (pointer.to_owned(), default.clone())));
    for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
        defaults(inner, &format!("{pointer}/{key}"), found);
        defaults(&inner["items"], &format!("{pointer}/{key}/0"), found);
    }
    if pointer == "/stores/dlq" && schema.get("allOf").is_some() {
        defaults(&schema["allOf"][0]["then"], pointer, found);
    }
}

#[test]
fn writing_a_default_out_changes_nothing() {
    let session = json!({ "broker_url": "tcp://localhost", "client_id": "c" });
    let plain = json!({
        "sessions": [{ "id": "s", "transport": "mqtt", "options": { "session": session } }],
        "receivers": [{ "id": "in", "transport": "sqs", "options": { "queue": "ingress" } }],
        "senders": [{ "id": "out", "transport": "sqs", "options": { "queue": "sample_out" } }],
        "bindings": [{ "id": "b", "sender_id": "out", "durable": {} }],
        "routes": [{ "id": "r", "receiver_id": "in", "bindings": ["b"], "policy": { "backoff": {} } }],
        "stores": { "dlq": { "type": "dynamodb", "options": {} } },
    });
    let mut found = Vec::new();
    defaults(&registry().json_schema(), "", &mut found);
    assert!(found.len() >= 24, "{found:#?}");
    for (pointer, default) in found {
        let (mut written, (parent, key)) = (plain.clone(), pointer.rsplit_once('/').unwrap());
        written.pointer_mut(parent).unwrap_or_else(|| panic!("give `plain` a {parent}"))[key] = default.clone();
        assert_eq!(meaning(&written), meaning(&plain), "{pointer} does not default to {default}");
    }
}

#[test]
fn an_option_with_nothing_after_it_has_its_default_if_there_is_one() {
    let with = |kind: &str, options: &str| {
        format!("{}processors: [{{ id: p, type: {kind}, options: {{ {options} }} }}]", route("processors: [p]"))
    };
    for (kind, options) in [
        ("rate_limit", "max_requests: , window: ~, key: null"),
        ("tenant", "key: , allow_unknown: , tenants: { a: { active: } }"),
        ("transform", "drop_unmapped: , mappings: [{ source: $.a, target: b, required: }]"),
    ] {
        compile(&with(kind, options)).unwrap_or_else(|faults| panic!("{faults:#?}"));
    }
    let faults = compile(&with("transform", "mappings: [{ source: , target: b }]")).err().unwrap();
    assert!(
        matches!(&faults[..], [only] if only.contains("mappings[0].source") && only.contains("text")),
        "{faults:#?}"
    );
    assert_refused(&with("rate_limit", "window: , max_requests: many"), &["max_requests", "whole number"]);
    assert_refused(&with("rate_limit", "overrides: { a: }"), &["overrides.a", "whole number"]);
}
