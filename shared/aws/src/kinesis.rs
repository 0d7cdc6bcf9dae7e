//! The `kinesis` sender.

use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use pontoon_core::access::{Grant, Presence};
use pontoon_core::digest::digest;
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::sender::{Destination, Outgoing, Sender, preview_body};
use pontoon_core::route::Stack;
use pontoon_core::{Fault, Size};
use pontoon_signed::{Client, Hosts, Request, Service};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::bulk::{Bulk, BulkCall, EntryResult, Positional, bulk, by_position};
use crate::naming::{Located, Naming, is_word};
use crate::role::{Caller, ExternalId, RoleArn};
use crate::sending::{no_address, render_key, too_large};
use crate::{Aws, faults};

const SERVICE: Service = Service::new("Kinesis", "kinesis", Hosts::GovCloudIpv4IsFips);
const STREAMS: Naming = Naming { service: "kinesis", kind: "stream/", is_name: |name| is_word(name, 128, "_.-") };
const MAX_KEY_CHARACTERS: usize = 256;
/// Keys count towards this, and towards a record's limit.
const MAX_REQUEST_BYTES: usize = 10 << 20;
/// What a stream's limit for one record can be set to. It starts at the least.
const RECORD_LIMITS: RangeInclusive<usize> = 1 << 20..=10 << 20;

/// The `kinesis` transport.
pub struct KinesisTransport(Aws);

impl KinesisTransport {
    pub const SERVICE: Service = SERVICE;

    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

/// Give `stream_name` or `stream_arn`.
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A stream in the stack's account.
    stream_name: Option<String>,
    /// A stream by its ARN.
    stream_arn: Option<String>,
    /// Chooses the shard. By default the message's ordering key, else its id.
    partition_key: Option<Template>,
    /// The stream's limit for one record, if it has been raised from 1 MiB.
    max_record_bytes: Option<Size>,
    /// The destination's region, if nothing else tells. By default the stack's.
    region: Option<String>,
    role_arn: Option<RoleArn>,
    external_id: Option<ExternalId>,
}

#[async_trait]
impl SenderType for KinesisTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "kinesis"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        let Caller { aws, stack, role } = Caller::new(&self.0, options.role_arn, options.external_id, setup).await?;
        let (option, written) = match (&options.stream_name, &options.stream_arn) {
            (Some(name), None) => ("stream_name", name),
            (None, Some(arn)) => ("stream_arn", arn),
            _ => return Err(SetupError::invalid("", "give exactly one of `stream_name` and `stream_arn`")),
        };
        let stream = Stream::new(&aws, STREAMS.locate(option, written, options.region.as_deref(), &stack)?);
        let max_record_bytes = options.max_record_bytes.map_or(*RECORD_LIMITS.start(), Size::bytes);
        if !RECORD_LIMITS.contains(&max_record_bytes) {
            return Err(SetupError::invalid("max_record_bytes", "`max_record_bytes` must be from 1MiB to 10MiB"));
        }
        let (place, partition_key) = (stream.place.clone(), options.partition_key);
        Ok(role.wrap(KinesisSender { place, partition_key, max_record_bytes, batches: bulk(stream) }))
    }

    async fn probe(&self, stream: &Grant, _: &Stack) -> Option<Presence> {
        let Stream { client, place } = Stream::new(&self.0, STREAMS.of_arn(&stream.arn)?);
        let request = Request::json("Kinesis_20131202.DescribeStreamSummary", &json!({ "StreamARN": place.arn }));
        Some(faults::presence("kinesis:DescribeStreamSummary", client.send(request).await))
    }
}

struct KinesisSender {
    place: Located,
    partition_key: Option<Template>,
    max_record_bytes: usize,
    batches: Bulk<Stream>,
}

struct Record {
    key: String,
    data: Bytes,
}

impl Record {
    fn size(&self) -> usize {
        self.key.len() + self.data.len()
    }
}

impl KinesisSender {
    fn record(&self, Outgoing { envelope, .. }: &Outgoing) -> Result<Record, Fault> {
        let key = match &self.partition_key {
            Some(template) => render_key(template, "partition_key", envelope)?,
            None => envelope.ordering_key.as_ref().unwrap_or(&envelope.id).clone(),
        };
        // Counted in UTF-16, which is never less than AWS's count.
        let is_legal = (1..=MAX_KEY_CHARACTERS).contains(&key.encode_utf16().count());
        let record = Record { key: if is_legal { key } else { digest([key]) }, data: envelope.body.clone() };
        if record.size() > self.max_record_bytes {
            Err(too_large(record.size(), self.max_record_bytes))
        } else {
            Ok(record)
        }
    }
}

#[async_trait]
impl Sender for KinesisSender {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.batches.submit(self.record(&outgoing)?).await
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let record = self.record(outgoing)?;
        let (key, body) = preview_body(&record.data);
        Ok(json!({ "stream_name": self.place.name, "partition_key": record.key, key: body }))
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        no_address(address, "kinesis", "put fields in its `partition_key`")?;
        let mut destination = Destination::resource(&self.place.arn, [Stream::ACTION]);
        // With the default key, each part of a message that has no ordering key has a partition key of its own.
        destination.is_ordered = self.partition_key.is_some();
        Ok(destination)
    }
}

struct Stream {
    client: Client,
    place: Located,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    #[serde(default)]
    records: Vec<Positional>,
}

impl Stream {
    fn new(aws: &Aws, place: Located) -> Self {
        Self { client: Client::new(aws.settings(Some(&place.region)), &SERVICE), place }
    }
}

#[async_trait]
impl BulkCall for Stream {
    type Entry = Record;

    const ACTION: &'static str = "kinesis:PutRecords";
    const MAX_ENTRIES: usize = 500;

    /// Kinesis keeps no order within a request, so a request has one record of a key at most.
    fn fits(&self, batch: &[Record], record: &Record) -> bool {
        batch.iter().all(|other| other.key != record.key)
            && batch.iter().chain([record]).map(Record::size).sum::<usize>() <= MAX_REQUEST_BYTES
    }

    async fn request(&self, batch: &[Record]) -> Result<Vec<EntryResult>, Fault> {
        let entry =
            |record: &Record| json!({ "PartitionKey": record.key, "Data": BASE64_STANDARD.encode(&record.data) });
        let mut input = json!({ "StreamARN": self.place.arn });
        input["Records"] = batch.iter().map(entry).collect();
        let request = Request::json("Kinesis_20131202.PutRecords", &input);
        drop(input);
        let reply: Reply = self.client.call(request).await.map_err(|error| faults::of_call(Self::ACTION, &error))?;
        by_position::<Self>(reply.records, batch.len())
    }
}
