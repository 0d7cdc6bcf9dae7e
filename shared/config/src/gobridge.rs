//! What to say about the keys of a GoBridge file that Pontoon does not have.

use crate::read::Cursor;

enum Advice {
    /// It tunes a server, and leaving it out changes no message's fate.
    Ignored(&'static str),
    /// Ignoring it would send messages somewhere else, or in another form.
    Instead(&'static str),
}

use Advice::{Ignored, Instead};

const NO_SESSIONS: Advice = Instead(
    "Pontoon keeps no broker sessions; remove this, and write `transport: mqtt` on the receiver or sender to use AWS \
     IoT Core",
);
const NO_BROKER: Advice = Instead(
    "`mqtt` means AWS IoT Core and no other broker; remove this, and give a receiver `topics`, or a sender its IoT \
     data `endpoint` if it is not the account's own",
);
const BROKER_KEYS: &[&str] = &["broker_url", "broker_urls", "broker", "client_id", "session"];

/// The parents' paths without their items, the keys, and the advice.
const FOREIGN_KEYS: &[(&[&str], &[&str], Advice)] = &[
    (&[""], &["sessions"], NO_SESSIONS),
    (&["receivers", "senders", "bindings"], &["session_id"], NO_SESSIONS),
    (
        &["routes"],
        &["session"],
        Instead(
            "the drainer takes its own leases; remove this, and write `delivery_mode: shared_outbox` for an outbox",
        ),
    ),
    (&["receivers.options", "senders.options"], BROKER_KEYS, NO_BROKER),
    (&["receivers.options"], &["sns_unwrap"], Instead("write `unwrap: sns`")),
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
        &["max_messages", "wait_time_seconds", "visibility_timeout", "auto_extend"],
        Ignored("the stack's parameters set how a queue is polled"),
    ),
    (&["senders.options"], &["batch_size"], Ignored("requests are filled by count and by bytes")),
    (&["routes.policy"], &["depth_cache_ttl"], Ignored("the depth is not cached by route")),
    (&["routes.policy"], &["allow_retry_drop"], Ignored("a message that cannot be settled is always held")),
];

/// Reports on an unknown key if it is one of GoBridge's, and says whether it was.
pub(crate) fn explain(at: &Cursor<'_>) -> bool {
    let path: String = at.place.path.split(['[', ']']).step_by(2).collect();
    let (parent, key) = path.rsplit_once('.').unwrap_or(("", &path));
    let found = FOREIGN_KEYS.iter().find(|(parents, keys, _)| parents.contains(&parent) && keys.contains(&key));
    match found {
        Some((_, _, Ignored(reason))) => at.warn(format!("GoBridge's `{key}` is ignored: {reason}")),
        Some((_, _, Instead(advice))) => at.fault(format!("GoBridge's `{key}` has no meaning here: {advice}")),
        None => return false,
    }
    true
}

/// Checks the `bridge` section, which changes nothing: the platform decides what it would.
pub(crate) fn check_bridge(at: &Cursor<'_>) {
    let Some(bridge) = at.table(&["id", "deployment_mode"]) else { return };
    bridge.optional::<String>("id");
    if let Some(mode) = bridge.get("deployment_mode") {
        mode.one_of("value", &["standalone", "clustered"]);
    }
}
