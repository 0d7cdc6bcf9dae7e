//! The keys of `routes`.

use std::collections::BTreeMap;

use pontoon_core::expr::{Condition, Field, OnUnreadable};
use pontoon_core::json_schema::Id;
use pontoon_core::route::{self, DeliveryMode, Discard, DispatchMode, OnPermanentFailure};
use pontoon_core::{Period, Size};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::limits::{MAX_ARCHIVE_KEYS, MAX_BINDINGS, MAX_PARTITIONS, MAX_PROCESSORS};

pub(crate) const DEFAULT_PARTITIONS: u32 = 4;

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Route")]
pub(crate) struct Route {
    /// Unique within its list.
    id: Id,
    /// Its source. A receiver feeds one route.
    receiver_id: Id,
    /// Whether the source queue or the outbox keeps a message until it is delivered.
    #[serde(default)]
    delivery_mode: DeliveryMode,
    /// Whether a message goes to one binding or to several. `fan_out` needs `shared_outbox`.
    #[serde(default)]
    dispatch_mode: DispatchMode,
    /// The first is the outermost.
    #[schemars(length(max = MAX_PROCESSORS), extend("uniqueItems" = true))]
    processors: Option<Vec<Id>>,
    /// Its destinations. A sender's id stands for a plain binding to that sender.
    #[schemars(length(min = 1, max = MAX_BINDINGS), extend("uniqueItems" = true))]
    bindings: Vec<Id>,
    /// Chooses a message's bindings. `single` with several bindings needs one.
    resolver: Option<Resolver>,
    /// Messages that share it keep their order. By default the group id, on a FIFO source only.
    ordering_key: Option<Field>,
    /// Outbox partitions per binding.
    #[schemars(range(min = 1, max = MAX_PARTITIONS), extend("default" = DEFAULT_PARTITIONS))]
    partitions: Option<u32>,
    /// Holds the route's messages where they are.
    #[serde(default)]
    paused: bool,
    /// Keeps incoming `x-bridge.*` headers. Otherwise all but the hop count are removed.
    #[serde(default)]
    trust_bridge_headers: bool,
    /// Outbox payloads over this size go to S3.
    swap_over: Option<Size>,
    /// The most bytes of payloads that a drainer holds at once for a binding.
    memory_limit: Option<Size>,
    /// Limits, retries and what becomes of failures.
    policy: Option<Policy>,
    /// Keeps each message and its outcomes, for `find`, `replay` and `tail`.
    archive: Option<Archive>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Archive")]
pub(crate) struct Archive {
    /// How long history is kept, from when it is written. At least `1h`.
    retention: Period,
    /// What `find NAME=VALUE` can search by: a field of the message as it arrives, for each name.
    #[schemars(extend("maxProperties" = MAX_ARCHIVE_KEYS))]
    keys: Option<BTreeMap<String, Field>>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Resolver")]
pub(crate) struct Resolver {
    /// `static` chooses `default_binding`, or else the route's first binding.
    #[schemars(extend("enum" = Self::TYPES))]
    r#type: String,
    /// For `rules`: the first match is chosen, or every match under `fan_out`.
    rules: Option<Vec<Rule>>,
    /// For `header_map`: the header to look up.
    header_key: Option<String>,
    /// For `header_map`: a binding for each of the header's values.
    header_map: Option<BTreeMap<String, Id>>,
    /// Takes what nothing else matches. Without it, such a message is a dead letter.
    default_binding: Option<Id>,
}

impl Resolver {
    pub const TYPES: &[&str] = &["rules", "header_map", "all", "static"];
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Rule")]
pub(crate) struct Rule {
    /// One of the route's `bindings`.
    binding_id: Id,
    /// All must hold. With none, the rule takes every message.
    r#match: Option<Vec<Condition>>,
}

fn usual() -> route::Policy {
    route::Policy::default()
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Policy")]
pub(crate) struct Policy {
    /// The most messages at once in one invocation. The drainer counts each binding by itself.
    #[schemars(range(min = 1), extend("default" = usual().max_in_flight))]
    max_in_flight: Option<usize>,
    /// A retryable message is given up after this many failures, once `replay_budget` has passed too.
    #[schemars(range(min = 1), extend("default" = usual().max_replay_attempts))]
    max_replay_attempts: Option<u32>,
    /// How long a message is retried at least, from its first failure.
    #[schemars(extend("default" = Period(usual().replay_budget)))]
    replay_budget: Option<Period>,
    /// The limit on one send, cut to the invocation's deadline.
    #[schemars(extend("default" = Period(usual().send_timeout)))]
    send_timeout: Option<Period>,
    /// The waits between retries.
    backoff: Option<Backoff>,
    /// Where a message goes that is given up. `block` keeps it and holds back its ordering key.
    #[schemars(extend("default" = usual().on_permanent_failure))]
    on_permanent_failure: Option<OnPermanentFailure>,
    /// An older message is not sent. Off by default.
    message_ttl: Option<Period>,
    /// Where a message goes after its `message_ttl`.
    #[schemars(extend("default" = usual().on_expired))]
    on_expired: Option<Discard>,
    /// Where a filtered message goes.
    #[schemars(extend("default" = usual().on_filtered))]
    on_filtered: Option<Discard>,
    /// With `ignore`, a field that cannot be read or compared counts as missing, so a filter may discard the message.
    #[serde(default)]
    on_unreadable: OnUnreadable,
    /// A backlog this deep holds new messages at the source. Off by default.
    #[schemars(range(min = 1))]
    max_outbox_depth: Option<usize>,
    /// How many bridges a message may cross.
    #[schemars(range(min = 1), extend("default" = usual().max_hops))]
    max_hops: Option<u32>,
    /// The same as on the route. Set one of the two.
    swap_over: Option<Size>,
    /// The same as on the route. Set one of the two.
    memory_limit: Option<Size>,
    /// From GoBridge. `delivery_mode` decides this, and `outbox_persist` needs `shared_outbox`.
    #[schemars(extend("enum" = Self::ACK_AFTER))]
    ack_after: Option<String>,
    /// From GoBridge. It changes nothing.
    allow_unfenced: Option<bool>,
}

impl Policy {
    pub const ACK_AFTER: &[&str] = &["target_accept", "outbox_persist"];
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Backoff")]
pub(crate) struct Backoff {
    /// The first wait.
    #[schemars(extend("default" = Period(usual().backoff.initial_interval)))]
    initial_interval: Option<Period>,
    /// The longest wait.
    #[schemars(extend("default" = Period(usual().backoff.max_interval)))]
    max_interval: Option<Period>,
    /// Each wait is this many times the last.
    #[schemars(range(min = 1), extend("default" = usual().backoff.multiplier))]
    multiplier: Option<f64>,
    /// How far a wait may stray either way, as a share of itself.
    #[schemars(range(min = 0, max = 1), extend("default" = usual().backoff.jitter))]
    jitter: Option<f64>,
}
