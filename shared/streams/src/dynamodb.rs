//! The `dynamodb_stream` receiver.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::extension::{ReceiverType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::source::{Arrival, Records};
use pontoon_core::route::Intake;
use pontoon_core::{Timestamp, meta};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::{Dialect, Record};
use crate::item::Item;
use crate::naming::Naming;

const NAMING: Naming =
    Naming { service: "dynamodb", name_option: "table_name", kind: "table", suffix: "/stream/LABEL" };
const DIALECT: Dialect =
    Dialect { detail: "dynamodb", sequence: "SequenceNumber", time: "ApproximateCreationDateTime" };

/// The `dynamodb_stream` transport.
pub struct DynamoDbStream;

/// Give `table_name` or `stream_arn`.
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A table in the stack's account.
    table_name: Option<String>,
    /// The ARN of a table's stream. It stands for whichever stream that table has.
    stream_arn: Option<String>,
}

/// The body of a message.
#[derive(Serialize)]
struct Change {
    event: String,
    keys: Item,
    new: Option<Item>,
    old: Option<Item>,
}

#[async_trait]
impl ReceiverType for DynamoDbStream {
    type Options = Options;

    fn name(&self) -> &'static str {
        "dynamodb_stream"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<Intake>, SetupError> {
        let address = NAMING.address(options.table_name.as_deref(), options.stream_arn.as_deref(), setup.stack)?;
        Ok(Arc::new(Intake::stream(address)))
    }

    fn read_event<'a>(&self, json: &'a str, now: Timestamp) -> Option<Records<'a>> {
        let records = DIALECT.records(json, now)?;
        Some(Box::new(records.map(|record| vec![read(&record).unwrap_or_else(|flaw| record.unreadable(flaw))])))
    }
}

fn read(record: &Record<'_>) -> Result<Arrival, &'static str> {
    record.offset()?;
    let image = |name, flaw| record.detail.raw(name).map(|_| record.detail.get(name).ok_or(flaw)).transpose();
    let change = Change {
        event: record.top.get("eventName").ok_or("`eventName` is missing or not text")?,
        keys: record.detail.get("Keys").ok_or("`Keys` is missing or is not an item")?,
        new: image("NewImage", "`NewImage` is not an item")?,
        old: image("OldImage", "`OldImage` is not an item")?,
    };
    let key = String::from_utf8(change.keys.to_json()).ok();
    let mut arrival = record.arrival(serde_json::to_vec(&change).expect("items are JSON"), key);
    let facts = &mut arrival.message.envelope.meta;
    facts.insert(meta::DYNAMODB_SEQUENCE_NUMBER.into(), record.sequence.into());
    facts.extend(record.top.inner("userIdentity").get("principalId").map(|it| (meta::DYNAMODB_PRINCIPAL.into(), it)));
    Ok(arrival)
}
