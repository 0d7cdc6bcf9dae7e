//! The keys of `stores`.
//!
//! The options of the three built-in types are here and not with those types. The compiler turns them into a
//! `StoreSpec` even where a type is only stood in for, as `sqlite` is on Lambda and `dynamodb` is in the test kit.

use pontoon_core::Period;
use pontoon_core::json_schema::{OptionsSchema, named};
use pontoon_core::port::store::StoreSpec;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Options;

pub(crate) const DEFAULT_MAX_SCAN_PAGES: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Stores")]
pub(super) struct Stores {
    /// Who leads each partition and each redrive.
    lease: Option<Store>,
    /// The messages of `shared_outbox` routes.
    outbox: Option<Store>,
    /// Dead letters.
    dlq: Option<Store>,
    /// The record of installed IoT topic rules.
    managed_subscriptions: Option<Store>,
    /// The history of routes that have an `archive`.
    archive: Option<Store>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Store")]
pub(crate) struct Store {
    /// The backend. Lambda refuses `sqlite` and `memory`.
    r#type: String,
    /// The type's options.
    options: Option<Options>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CommonStoreOptions {
    /// How long an outbox remembers finished records (`1h`), or a DLQ keeps its dead letters (`forever`).
    #[serde(default)]
    #[schemars(schema_with = "retention")]
    retention: Option<String>,
    /// Outbox: when a claimed record may be claimed again. The default follows the drainer's timeout.
    stale_claim_duration: Option<Period>,
    /// DLQ: how many pages one request may read. Negative for no limit.
    #[schemars(extend("default" = DEFAULT_MAX_SCAN_PAGES))]
    max_scan_pages: Option<i64>,
    /// The limit on one call to the store.
    #[schemars(extend("default" = StoreSpec::new("").operation_timeout))]
    operation_timeout: Option<Period>,
    /// A `memory` lease needs this, since it is safe for one process only.
    #[serde(default)]
    acknowledge_single_replica: bool,
    /// A `memory` outbox or DLQ needs this, since it loses its messages on exit.
    #[serde(default)]
    acknowledge_volatile: bool,
}

#[derive(Deserialize, JsonSchema)]
struct DynamoDbOptions {
    /// A table's name or ARN. By default the stack's table for the role.
    table_name: Option<String>,
    /// Outbox: another name for `retention`.
    #[serde(default)]
    #[schemars(schema_with = "retention")]
    compaction_grace: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct SqliteOptions {
    /// The database file. Roles may share one.
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct MemoryOptions {}

/// The keys that a built-in type takes beside the common ones, and their schema.
pub(crate) fn built_in_store_options(name: &str) -> Option<(&'static [&'static str], OptionsSchema)> {
    fn of<T: DeserializeOwned + JsonSchema>() -> Option<(&'static [&'static str], OptionsSchema)> {
        Some((super::of::<T>(), OptionsSchema::of::<T>()))
    }
    match name {
        "dynamodb" => of::<DynamoDbOptions>(),
        "sqlite" => of::<SqliteOptions>(),
        "memory" => of::<MemoryOptions>(),
        _ => None,
    }
}

fn retention(generator: &mut SchemaGenerator) -> Schema {
    let duration = Period::json_schema(generator);
    let choices = json_schema!({ "anyOf": [duration, { "const": "forever" }, { "type": "integer", "maximum": -1 }] });
    named(generator, "retention", choices)
}
