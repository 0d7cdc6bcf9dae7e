//! The keys of a route document, apart from the `options` that each registered type declares.
//!
//! Each struct here is one map of the document. Its fields are the only keys that the compiler accepts there, and its
//! doc comments are what editors and the reference say about them. The structs are never built: `compile` reads each
//! key by itself, so that it can go on past a fault and report the next.

#![expect(dead_code, reason = "only the names, types and comments of the fields are used")]

mod binding;
mod receiver;
mod route;
mod store;

use std::collections::BTreeMap;

use pontoon_core::Period;
use pontoon_core::expr::Json;
use pontoon_core::json_schema::Id;
use pontoon_core::route::MAX_CEILING;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(crate) use self::binding::{Binding, DEFAULT_PREFETCH, Durable, DurableType, Subscriber};
pub(crate) use self::receiver::{CommonReceiverOptions, Receiver, Session, Topic};
pub(crate) use self::route::{Archive, Backoff, DEFAULT_PARTITIONS, Policy, Resolver, Route, Rule};
pub(crate) use self::store::{CommonStoreOptions, DEFAULT_MAX_SCAN_PAGES, Store, built_in_store_options};

/// The names of the keys of the map that `T` describes.
pub(crate) fn of<T: DeserializeOwned>() -> &'static [&'static str] {
    crate::read::key_names::<T>().expect("each map is a plain struct")
}

/// A Pontoon route document. The lists of all documents are joined.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Document")]
#[schemars(extend("patternProperties" = { r"^(x-|\$schema$)": { "description": "Free, such as for anchors." } }))]
pub(crate) struct Document {
    /// [Variables](#variables) and their defaults. One with no default must be given.
    #[schemars(extend("additionalProperties" = { "type": ["string", "number", "boolean", "null"] }))]
    vars: Option<BTreeMap<String, Json>>,
    /// Values that win over the defaults. `config apply` stores `--var` and `--var-file` here.
    #[schemars(extend("additionalProperties" = { "type": ["string", "number", "boolean"] }))]
    given_vars: Option<BTreeMap<String, Json>>,
    /// Connections to MQTT brokers, for receivers and senders.
    sessions: Option<Vec<Session>>,
    /// Where messages come from.
    receivers: Option<Vec<Receiver>>,
    /// Where messages can go.
    senders: Option<Vec<Sender>>,
    /// Senders with an address or a durable.
    bindings: Option<Vec<Binding>>,
    /// Steps that routes can run.
    processors: Option<Vec<Processor>>,
    /// Each joins a receiver to processors and bindings.
    routes: Option<Vec<Route>>,
    /// A role that is left out uses the stack's table on Lambda, and a SQLite file locally.
    stores: Option<store::Stores>,
    /// From GoBridge. It is checked and changes nothing.
    bridge: Option<Bridge>,
}

/// An entry's `options`, whose keys depend on its type.
type Options = serde_json::Map<String, serde_json::Value>;

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Sender")]
pub(crate) struct Sender {
    /// Unique within its list.
    id: Id,
    /// The kind of destination.
    transport: String,
    /// The session whose broker an `mqtt` sender publishes to. Without it, IoT Core.
    session_id: Option<Id>,
    /// The transport's options.
    options: Option<Options>,
    /// Bounds its sends from all copies together, with retries and redrives.
    rate_limit: Option<Rate>,
    /// The most of its sends that are in flight at once, from all copies together.
    #[schemars(range(min = 1, max = MAX_CEILING))]
    max_in_flight: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Sender's rate limit")]
pub(crate) struct Rate {
    /// The most messages in any window.
    #[schemars(range(min = 1))]
    max_requests: usize,
    /// The length of the sliding window.
    window: Period,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Processor")]
pub(crate) struct Processor {
    /// Unique within its list.
    id: Id,
    /// What it does.
    r#type: String,
    /// The type's options.
    options: Option<Options>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Bridge")]
pub(crate) struct Bridge {
    /// Any name.
    id: Option<String>,
    /// Lambda is clustered, whatever this says.
    deployment_mode: Option<DeploymentMode>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DeploymentMode {
    Standalone,
    Clustered,
}
