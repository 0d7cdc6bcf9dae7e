//! The soak's config.

use std::time::Duration;

use serde_json::json;

use crate::ledger::{DESTINATIONS, QUEUES, STREAM};

/// The routes that keep history.
pub const ARCHIVED: [&str; 3] = ["ordered", "lines", STREAM];
/// The rate limit of the sender `paced`.
pub const PACE: (usize, Duration) = (30, Duration::from_secs(5));

/// The routes after `edits` changes: modes flip, partitions change, and a subscriber joins.
pub fn routes(edits: usize) -> String {
    let sqs = |id: &str, queue: String| json!({ "id": id.trim_end_matches(".fifo"), "transport": "sqs", "options": { "queue_name": queue } });
    let subscribers = |ids: &[&str]| Vec::from_iter(ids.iter().map(|id| json!({ "sender_id": id })));
    let route = |id: &str, outbox: bool, bindings: &[&str]| {
        let processors = &["wanted", "keyed", "each-line"][..if id == "lines" { 3 } else { 2 }];
        let mut route = json!({
            "id": id, "receiver_id": id, "processors": processors, "bindings": bindings,
            "delivery_mode": if outbox { "shared_outbox" } else { "direct_hold" },
            "dispatch_mode": if bindings.len() > 1 { "fan_out" } else { "single" },
            "partitions": 2 + edits / 3 % 2,
        });
        if ARCHIVED.contains(&id) {
            route["archive"] = json!({ "retention": "1d", "keys": { "n": "$.n" } });
        }
        route
    };
    let viewers = subscribers(&["viewer1", "viewer2"][..if edits < 2 { 1 } else { 2 }]);
    let unwanted = json!([{ "field": "$.unwanted", "operator": "eq", "value": true }]);
    let mut receivers = Vec::from(QUEUES.map(|name| sqs(name, name.into())));
    receivers.push(json!({ "id": STREAM, "transport": "kinesis", "options": { "stream_name": STREAM } }));
    let senders = DESTINATIONS.map(|name| {
        let mut sender = sqs(name, format!("test-{name}"));
        if name == "paced" {
            sender["rate_limit"] = json!({ "max_requests": PACE.0, "window": format!("{}s", PACE.1.as_secs()) });
            sender["max_in_flight"] = 10.into();
        }
        sender
    });
    let document = json!({
        "receivers": receivers,
        "senders": senders,
        "processors": [
            { "id": "wanted", "type": "filter", "options": { "action": "drop", "conditions": unwanted } },
            { "id": "keyed", "type": "validate", "options": { "required": ["$.key"] } },
            { "id": "each-line", "type": "split", "options": { "path": "$.lines" } },
        ],
        "bindings": [
            { "id": "direct-first", "sender_id": "direct", "durable": { "prefetch": false } },
            { "id": "pool", "durable": { "type": "shared", "subscribers": subscribers(&["worker1", "worker2"]) } },
            { "id": "latest", "durable": { "type": "last_value", "key": "$.key", "subscribers": viewers } },
        ],
        "routes": [
            route("plain", false, &["plain"]),
            route("ordered", edits % 4 == 1, &["ordered"]),
            route("fan", true, &["stored", "direct-first", "pool"]),
            route("values", true, &["latest"]),
            route("lines", edits % 4 == 2, &["lines"]),
            route("paced", edits % 2 == 1, &["paced"]),
            route(STREAM, false, &["clicks"]),
        ],
    });
    document.to_string()
}
