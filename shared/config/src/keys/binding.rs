//! The keys of `bindings`.

use pontoon_core::Size;
use pontoon_core::expr::{Condition, Field, Template};
use pontoon_core::json_schema::Id;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{MAX_PROCESSORS, MAX_SUBSCRIBERS};

pub(crate) const DEFAULT_PREFETCH: bool = true;

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Binding")]
pub(crate) struct Binding {
    /// Unique within its list.
    id: Id,
    /// The sender to use. Needed unless the durable has `subscribers`.
    sender_id: Option<Id>,
    /// From GoBridge. It is checked and changes nothing, since a sender names its own session.
    session_id: Option<Id>,
    /// The MQTT topic, the HTTP path after `url`, or the name of an SQS queue beside the sender's.
    address: Option<Template>,
    /// Run after the route's, on the messages for this binding alone.
    #[schemars(length(max = MAX_PROCESSORS))]
    processors: Option<Vec<Id>>,
    /// How the outbox serves it. Needs `shared_outbox`.
    durable: Option<Durable>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Durable")]
pub(crate) struct Durable {
    /// `standard` gives one subscriber every message. `shared` gives each message to one of its subscribers.
    /// `last_value` keeps the newest message for each key.
    #[schemars(extend("default" = DurableType::default()))]
    r#type: Option<DurableType>,
    /// For `standard`: with `false`, ingress sends directly and the outbox is the backup.
    #[schemars(extend("default" = DEFAULT_PREFETCH))]
    prefetch: Option<bool>,
    /// For `shared` and `last_value`, in place of the binding's `sender_id`.
    #[schemars(length(max = MAX_SUBSCRIBERS))]
    subscribers: Option<Vec<Subscriber>>,
    /// For `last_value`, which needs it: what a value is kept under.
    key: Option<Field>,
    /// It takes only the messages that meet all of these.
    r#match: Option<Vec<Condition>>,
    /// Outbox payloads over this size go to S3.
    swap_over: Option<Size>,
    /// The most bytes of payloads that a drainer holds at once for a binding.
    memory_limit: Option<Size>,
}

#[derive(
    Clone,
    Copy,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum DurableType {
    #[default]
    Standard,
    Shared,
    LastValue,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Subscriber")]
pub(crate) struct Subscriber {
    /// Its progress is kept under this. Without it, the id is made from the sender and the address.
    id: Option<Id>,
    /// The sender to use.
    sender_id: Id,
    /// The MQTT topic, the HTTP path after `url`, or the name of an SQS queue beside the sender's.
    address: Option<Template>,
    /// For `last_value`: it gets only the messages that meet all of these.
    r#match: Option<Vec<Condition>>,
}
