//! The keys of `receivers`.

use pontoon_core::json_schema::Id;
use pontoon_core::route::StackQueue;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Options;
use crate::limits::MAX_TOPICS;

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Receiver")]
pub(crate) struct Receiver {
    /// Unique within its list.
    id: Id,
    /// `sqs` reads a queue. `mqtt` copies IoT Core topics into the stack.
    transport: String,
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
    /// Checked only, since a topic rule has no QoS.
    #[schemars(range(max = 1))]
    qos: Option<u8>,
}

/// Give exactly one of `queue`, `queue_name`, `queue_url` and `queue_arn`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SqsOptions {
    /// One of the stack's own queues.
    queue: Option<StackQueue>,
    /// A queue in the stack's account.
    queue_name: Option<String>,
    /// A queue by its URL.
    queue_url: Option<String>,
    /// A queue by its ARN.
    queue_arn: Option<String>,
    /// The region of `queue_name`. By default the stack's.
    region: Option<String>,
    /// Takes each message out of this wrapper or encoding, or out of several, outermost first.
    unwrap: Option<serde_json::Value>,
    /// The buckets that an SQS Extended Client pointer may be followed into.
    payload_buckets: Option<Vec<String>>,
}

/// It has no options. Give it `topics`.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("properties" = {}))]
pub(crate) struct MqttOptions {}
