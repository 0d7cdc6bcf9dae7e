//! What to say about the keys of a GoBridge file that Pontoon does not have.

use serde_json::{Value, json};

use crate::keys;
use crate::read::Cursor;
use crate::tree::scalar;

enum Advice {
    /// It tunes a server, and leaving it out changes no message's fate.
    Ignored(&'static str),
    /// Ignoring it would send messages somewhere else, or in another form.
    Instead(&'static str),
    /// Like `Instead`, unless it is `false` or `0` and so asks for nothing.
    UnlessOff(&'static str),
}

use Advice::{Ignored, Instead, UnlessOff};

const OFF: &str = "it is switched off";
const OPTIONS: &[&str] = &["receivers.options", "senders.options"];

const NO_BROKER: Advice = Instead(
    "describe the broker under `sessions`, and name that with `session_id`; without one, `mqtt` means AWS IoT Core, \
     whose data `endpoint` a sender can be given",
);
const SESSION: &[&str] = &["sessions.options.session"];
const BROKER_KEYS: &[&str] = &["broker_url", "broker_urls", "broker", "client_id", "session"];

/// The parents' paths without their items, the keys, and the advice.
const FOREIGN_KEYS: &[(&[&str], &[&str], Advice)] = &[
    (SESSION, &["broker_urls"], Instead("give one `broker_url`, which may be a load balancer's")),
    (SESSION, &["reconnect_timeout", "reconnect_delay"], Ignored("a lost connection is tried again within 10 s")),
    (
        &["sessions.options.session.tls"],
        &["ca_cert_file", "cert_file", "key_file"],
        Instead("a function has no files; write `ca_cert`, `client_cert` or `client_key` as `{ secret: NAME }`"),
    ),
    (&["sessions.options.session.tls"], &["enable"], Instead("remove this, and begin `broker_url` with `ssl://`")),
    (&["sessions.options.session.tls"], &["insecure_skip_verify"], UnlessOff("give the broker's `ca_cert`")),
    (
        &["routes"],
        &["session"],
        Instead(
            "leases need no setting; remove this, and write `session_mode: exclusive` on a session for a standby, or \
             `delivery_mode: shared_outbox` for an outbox",
        ),
    ),
    (OPTIONS, BROKER_KEYS, NO_BROKER),
    (
        OPTIONS,
        &["profile", "credentials_uri"],
        Instead("AWS calls use the function's role, or locally the SDK's usual credentials; remove this"),
    ),
    (OPTIONS, &["endpoint"], Instead("set `AWS_ENDPOINT_URL` to reach an emulator; an `http` sender takes `url`")),
    (&["receivers.options"], &["sns_unwrap"], UnlessOff("write `unwrap: sns`")),
    (&["senders.options"], &["sender"], Instead("move its keys up, directly under `options`")),
    (&["senders.options"], &["delay_seconds"], UnlessOff("set the delay on the queue itself")),
    (&["senders.options"], &["message_group_id"], Instead("the group is the route's `ordering_key`; set that")),
    (&["bindings"], &["options"], Instead("put options on a sender, with one sender for each set of them")),
    (&[""], &["http"], Instead("Pontoon has no HTTP server; remove this, and use the `pontoon` command to operate it")),
    (&[""], &["config_watch"], Ignored("`PONTOON_CONFIG_TTL` sets how often routes are read")),
    (&[""], &["version"], Ignored("a config's revision comes from its documents")),
    (
        &["bridge"],
        &[
            "instance_id",
            "cluster",
            "log_level",
            "shutdown_timeout",
            "drain_timeout",
            "per_record_drain_timeout",
            "max_drain_timeout",
        ],
        Ignored("the stack sets how its functions run"),
    ),
    (
        &["receivers.options"],
        &[
            "max_messages",
            "wait_time_seconds",
            "visibility_timeout",
            "auto_extend",
            "init_timeout",
            "poll_backoff_initial",
            "poll_backoff_max",
            "poll_backoff_multiplier",
        ],
        Ignored("the stack's parameters set how a queue is polled"),
    ),
    (
        &["receivers.options"],
        &["poison_max_receives", "poison_drop_without_dlq"],
        Ignored("an unreadable message is never dropped"),
    ),
    (&["receivers.topics"], &["options"], Ignored("a subscription has only its `qos` to tune")),
    (&["senders.options"], &["batch_size"], Ignored("requests are filled by count and by bytes")),
    (&["senders.options"], &["timeout"], Ignored("the route's `policy.send_timeout` limits a send")),
    (&["senders.options"], &["fifo"], Ignored("a name that ends in `.fifo` tells")),
    (&["routes.policy"], &["depth_cache_ttl"], Ignored("the depth is not cached by route")),
    (&["routes.policy"], &["allow_retry_drop"], Ignored("a message that cannot be settled is always held")),
];

/// Reports on an unknown key if it is one of GoBridge's, and says whether it was.
pub(crate) fn explain(at: &Cursor<'_>) -> bool {
    let path: String = at.place.path.split(['[', ']']).step_by(2).collect();
    let (parent, key) = path.rsplit_once('.').unwrap_or(("", &path));
    let found = FOREIGN_KEYS.iter().find(|(parents, keys, _)| parents.contains(&parent) && keys.contains(&key));
    let is_off = at.node.text().is_some_and(|text| text == "0" || scalar::boolean(text) == Some(false));
    let ignore = |reason: &str| at.warn(format!("GoBridge's `{key}` is ignored: {reason}"));
    match found.map(|(_, _, advice)| advice) {
        Some(Ignored(reason)) => ignore(reason),
        Some(UnlessOff(_)) if is_off => ignore(OFF),
        Some(Instead(advice) | UnlessOff(advice)) => {
            at.fault(format!("GoBridge's `{key}` has no meaning here: {advice}"))
        }
        None => return false,
    }
    true
}

/// The keys that load with a warning under `parent`, each with its JSON Schema.
pub(crate) fn tolerated(parent: &str) -> Vec<(&'static str, Value)> {
    let mut tolerated = Vec::new();
    for (_, keys, advice) in FOREIGN_KEYS.iter().filter(|(parents, ..)| parents.contains(&parent)) {
        let mut schema = match advice {
            Ignored(reason) => json!({ "description": format!("Ignored: {reason}.") }),
            UnlessOff(advice) => {
                json!({ "description": format!("Loads only when off: {advice}."), "enum": [false, 0] })
            }
            Instead(_) => continue,
        };
        schema["deprecated"] = true.into();
        schema["doNotSuggest"] = true.into();
        tolerated.extend(keys.iter().map(|key| (*key, schema.clone())));
    }
    tolerated
}

/// Checks the `bridge` section, which changes nothing: the platform decides what it would.
pub(crate) fn check_bridge(at: &Cursor<'_>) {
    let Some(bridge) = at.table(keys::of::<keys::Bridge>()) else { return };
    bridge.optional::<String>("id");
    bridge.optional::<keys::DeploymentMode>("deployment_mode");
}
