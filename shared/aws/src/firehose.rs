//! The `firehose` sender.

use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use pontoon_core::Fault;
use pontoon_core::access::{Grant, Presence};
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::sender::{Destination, Outgoing, Sender, preview_body};
use pontoon_core::route::Stack;
use pontoon_signed::{Client, Hosts, Request, Service};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::bulk::{Bulk, BulkCall, EntryResult, Positional, bulk, by_position};
use crate::naming::{Located, Naming, is_word, read_arn};
use crate::role::{Caller, ExternalId, RoleArn};
use crate::sending::{no_address, too_large};
use crate::{Aws, faults};

const SERVICE: Service = Service::new("Firehose", "firehose", Hosts::Regional);
const STREAMS: Naming =
    Naming { service: "firehose", kind: "deliverystream/", is_name: |name| is_word(name, 64, "_.-") };
const MAX_RECORD_BYTES: usize = 1000 * 1024;
/// AWS says 4 MB in one place and 4 MiB in another.
const MAX_REQUEST_BYTES: usize = 4_000_000;

/// The `firehose` transport.
pub struct FirehoseTransport(Aws);

impl FirehoseTransport {
    pub const SERVICE: Service = SERVICE;

    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A stream's name or ARN. Its source must be Direct PUT.
    delivery_stream_name: String,
    #[serde(default)]
    delimiter: Delimiter,
    /// The destination's region, if nothing else tells. By default the stack's.
    region: Option<String>,
    role_arn: Option<RoleArn>,
    external_id: Option<ExternalId>,
}

/// What ends each record. Firehose joins records with nothing between them, unless its stream is set to add a newline.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Delimiter {
    #[default]
    Newline,
    None,
}

#[async_trait]
impl SenderType for FirehoseTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "firehose"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        let Caller { aws, stack, role } = Caller::new(&self.0, options.role_arn, options.external_id, setup).await?;
        let (written, region) = (&options.delivery_stream_name, options.region.as_deref());
        let place = STREAMS.locate("delivery_stream_name", written, region, &stack)?;
        // The call takes only a name, which would mean a stream of that name in the caller's account. An offline
        // check does not know which account that is.
        let is_foreign = read_arn(&place.arn, STREAMS.service).is_some_and(|arn| arn.account != stack.account);
        if is_foreign && stack.account != Stack::offline().account {
            let rule = "a Firehose stream in another account needs a `role_arn` of that account";
            return Err(SetupError::invalid("delivery_stream_name", rule));
        }
        let batches = bulk(Stream::new(&aws, &place));
        Ok(role.wrap(FirehoseSender { place, delimiter: options.delimiter, batches }))
    }

    async fn probe(&self, stream: &Grant, _: &Stack) -> Option<Presence> {
        let Stream { client, name } = Stream::new(&self.0, &STREAMS.of_arn(&stream.arn)?);
        let request = Request::json("Firehose_20150804.DescribeDeliveryStream", &json!({ "DeliveryStreamName": name }));
        let described = client.call::<Value>(request).await;
        let source =
            described.as_ref().ok().and_then(|it| it["DeliveryStreamDescription"]["DeliveryStreamType"].as_str());
        Some(match source {
            Some(source) if source.ends_with("AsSource") => Presence::Faulty {
                check: "stream_not_direct",
                problem: format!("its type is {source}, so it takes no records from a sender"),
                fix: "send to its source, or to a stream whose source is Direct PUT".into(),
            },
            _ => faults::presence("firehose:DescribeDeliveryStream", described),
        })
    }
}

struct FirehoseSender {
    place: Located,
    delimiter: Delimiter,
    batches: Bulk<Stream>,
}

impl FirehoseSender {
    fn record(&self, body: &Bytes) -> Result<Bytes, Fault> {
        let needs_newline = self.delimiter == Delimiter::Newline && !body.ends_with(b"\n");
        match body.len() + usize::from(needs_newline) {
            bytes if bytes > MAX_RECORD_BYTES => Err(too_large(bytes, MAX_RECORD_BYTES)),
            _ if needs_newline => Ok([body, &b"\n"[..]].concat().into()),
            _ => Ok(body.clone()),
        }
    }
}

#[async_trait]
impl Sender for FirehoseSender {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.batches.submit(self.record(&outgoing.envelope.body)?).await
    }

    fn preview(&self, Outgoing { envelope, .. }: &Outgoing) -> Result<Value, Fault> {
        self.record(&envelope.body)?;
        let (key, body) = preview_body(&envelope.body);
        Ok(json!({ "delivery_stream_name": self.place.name, "delimiter": self.delimiter, key: body }))
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        no_address(address, "firehose", "give each stream a sender of its own")?;
        Ok(Destination::resource(&self.place.arn, [Stream::ACTION]))
    }
}

struct Stream {
    client: Client,
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    #[serde(default)]
    request_responses: Vec<Positional>,
}

impl Stream {
    fn new(aws: &Aws, place: &Located) -> Self {
        Self { client: Client::new(aws.settings(Some(&place.region)), &SERVICE), name: place.name.clone() }
    }
}

#[async_trait]
impl BulkCall for Stream {
    type Entry = Bytes;

    const ACTION: &'static str = "firehose:PutRecordBatch";
    const MAX_ENTRIES: usize = 500;

    fn fits(&self, batch: &[Bytes], record: &Bytes) -> bool {
        batch.iter().chain([record]).map(Bytes::len).sum::<usize>() <= MAX_REQUEST_BYTES
    }

    async fn request(&self, batch: &[Bytes]) -> Result<Vec<EntryResult>, Fault> {
        let mut input = json!({ "DeliveryStreamName": self.name });
        input["Records"] = batch.iter().map(|data| json!({ "Data": BASE64_STANDARD.encode(data) })).collect();
        let request = Request::json("Firehose_20150804.PutRecordBatch", &input);
        drop(input);
        let reply: Reply = self.client.call(request).await.map_err(|error| faults::of_call(Self::ACTION, &error))?;
        by_position::<Self>(reply.request_responses, batch.len())
    }
}
