//! The `kinesis` receiver.

use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::digest::digest;
use pontoon_core::extension::{ReceiverType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::source::{Arrival, Records};
use pontoon_core::route::Intake;
use pontoon_core::{Bytes, Timestamp, meta};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::event::{Dialect, Record};
use crate::kpl;
use crate::naming::Naming;

const NAMING: Naming = Naming { service: "kinesis", name_option: "stream_name", kind: "stream", suffix: "" };
const DIALECT: Dialect = Dialect { detail: "kinesis", sequence: "sequenceNumber", time: "approximateArrivalTimestamp" };

/// The `kinesis` transport, for receivers.
pub struct Kinesis;

/// Give `stream_name` or `stream_arn`.
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A stream in the stack's account.
    stream_name: Option<String>,
    /// A stream by its ARN.
    stream_arn: Option<String>,
}

#[async_trait]
impl ReceiverType for Kinesis {
    type Options = Options;

    fn name(&self) -> &'static str {
        "kinesis"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<Intake>, SetupError> {
        let address = NAMING.address(options.stream_name.as_deref(), options.stream_arn.as_deref(), setup.stack)?;
        Ok(Arc::new(Intake::stream(address)))
    }

    fn read_event<'a>(&self, json: &'a str, now: Timestamp) -> Option<Records<'a>> {
        let mut records = DIALECT.records(json, now)?.peekable();
        // With enhanced fan-out Lambda unpacks an aggregate itself, into records that share a sequence number.
        let next_record = move || {
            let first = records.next()?;
            let mut arrivals = read(&first);
            while let Some(sibling) = records.next_if(|it| it.sequence == first.sequence && first.offset().is_ok()) {
                arrivals.extend(read(&sibling));
            }
            number(&mut arrivals, first.source.contains("/consumer/"));
            Some(arrivals)
        };
        Some(Box::new(std::iter::from_fn(next_record)))
    }
}

fn read(record: &Record<'_>) -> Vec<Arrival> {
    let data = record.detail.get::<String>("data").and_then(|data| BASE64_STANDARD.decode(data).ok());
    let data = match record.offset().and(data.ok_or("`data` is missing or is not base64")) {
        Ok(data) => Bytes::from(data),
        Err(flaw) => return vec![record.unreadable(flaw)],
    };
    let message = |key: Option<String>, data: Bytes| {
        let mut arrival = record.arrival(data, key.clone());
        let facts = &mut arrival.message.envelope.meta;
        facts.extend(key.map(|key| (meta::KINESIS_PARTITION_KEY.into(), key)));
        facts.insert(meta::KINESIS_SEQUENCE_NUMBER.into(), record.sequence.into());
        arrival
    };
    let key = record.detail.get::<String>("partitionKey").filter(|key| !key.is_empty());
    match kpl::unpack(&data) {
        Some(Ok(inner)) => inner.into_iter().map(|(key, data)| message(Some(key), data)).collect(),
        Some(Err(fault)) => vec![Arrival { fault: Some(fault), ..message(key, data) }],
        None => vec![message(key, data)],
    }
}

/// Gives each of one record's messages an id and an offset of its own.
///
/// A batch from a consumer may begin in the middle of an aggregate, where counting starts again. So there the id also
/// holds a digest of the body, or a message could be taken for a repeat of an earlier one.
fn number(arrivals: &mut [Arrival], is_from_consumer: bool) {
    if arrivals.len() == 1 && !is_from_consumer {
        return;
    }
    for (Arrival { message, .. }, index) in arrivals.iter_mut().zip(0..) {
        let envelope = &mut message.envelope;
        envelope.offset = envelope.offset.take().map(|offset| offset.at(index).into());
        envelope.id = format!("{}:{index}", envelope.id);
        if is_from_consumer {
            envelope.id = format!("{}:{}", envelope.id, &digest([&envelope.body])[..12]);
        }
    }
}
