//! The keys of `receivers` and `sessions`.

use pontoon_core::json_schema::Id;
use pontoon_core::route::SessionMode;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Options;
use crate::limits::MAX_TOPICS;

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Receiver")]
pub(crate) struct Receiver {
    /// Unique within its list.
    id: Id,
    /// The kind of source.
    transport: String,
    /// The session that an `mqtt` receiver subscribes on. Without it, IoT Core's topic rules copy its topics.
    session_id: Option<Id>,
    /// The transport's options.
    options: Option<Options>,
    /// What an `mqtt` receiver subscribes to.
    #[schemars(length(max = MAX_TOPICS))]
    topics: Option<Vec<TopicOrFilter>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum TopicOrFilter {
    Topic(Topic),
    Filter(String),
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Topic")]
pub(crate) struct Topic {
    /// A topic filter, with `+` for one level and `#` for the rest.
    topic: String,
    /// On a session, 1 has the broker keep a message until it is acknowledged. A topic rule has no QoS.
    #[schemars(range(max = 2), extend("default" = 1))]
    qos: Option<u8>,
}

/// The options that every receiver has.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CommonReceiverOptions {
    /// Takes each message out of this wrapper or encoding, or out of several, outermost first.
    unwrap: Option<serde_json::Value>,
    /// The buckets that an SQS Extended Client pointer may be followed into.
    payload_buckets: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Session")]
pub(crate) struct Session {
    /// Unique within its list.
    id: Id,
    /// The broker's protocol.
    transport: String,
    /// The broker keeps a `persistent` session's messages while the bridge is away. An `exclusive` one is also held under
    /// a lease, so that a standby can take over. It keeps nothing for an `ephemeral` one.
    #[schemars(extend("default" = SessionMode::default()))]
    session_mode: Option<SessionMode>,
    /// The transport's options.
    options: Option<Options>,
}
