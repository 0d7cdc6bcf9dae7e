//! The `sns` sender.

use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;
use aws_sdk_sns::Client;
use aws_sdk_sns::types::PublishBatchRequestEntry;
use pontoon_core::Fault;
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::forwarding::{Forwarding, Overflow};
use pontoon_core::port::sender::{Destination, Outgoing, Sender};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::account::{choose_region, read_arn};
use crate::bulk::{Bulk, BulkCall, EntryResult, bulk, entry_results, unbuildable};
use crate::message::pointer::Offload;
use crate::message::{OnBinaryBody, Packing, TextMessage, sdk_attributes, without_nulls};
use crate::{Aws, faults, trace};

const DEFAULT_MAX_BYTES: usize = 256 * 1024;
const TOPIC_SIZE_LIMITS: RangeInclusive<usize> = 1024..=1024 * 1024;
const MAX_SUBJECT_BYTES: usize = 99;

/// The `sns` transport.
pub struct SnsTransport(Aws);

impl SnsTransport {
    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

#[derive(Deserialize)]
pub struct Options {
    topic_arn: String,
    max_message_bytes: Option<usize>,
    payload_bucket: Option<String>,
    offload_over: Option<usize>,
    #[serde(default)]
    on_binary_body: OnBinaryBody,
    forward_headers: Option<Vec<String>>,
    #[serde(default)]
    on_header_overflow: Overflow,
}

#[async_trait]
impl SenderType for SnsTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "sns"
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        let (region, _) =
            read_arn(&options.topic_arn, "sns").filter(|(_, name)| is_topic_name(name)).ok_or_else(|| {
                SetupError::invalid("topic_arn", "`topic_arn` must be like arn:aws:sns:REGION:ACCOUNT:NAME")
            })?;
        let region = choose_region(Some(region), None, &setup.stack.region)?;
        let max_bytes = options.max_message_bytes.unwrap_or(DEFAULT_MAX_BYTES);
        if !TOPIC_SIZE_LIMITS.contains(&max_bytes) {
            return Err(SetupError::invalid("max_message_bytes", "`max_message_bytes` must be from 1024 to 1048576"));
        }
        let topic = Topic { aws: self.0.clone(), arn: options.topic_arn, region, max_bytes };
        let packing = Packing {
            offload: Offload::new(options.payload_bucket, options.offload_over, &setup.stack.name)?,
            on_binary_body: options.on_binary_body,
            forwarding: Forwarding::new(options.forward_headers, options.on_header_overflow),
        };
        Ok(Arc::new(SnsSender { batches: bulk(topic.clone()), topic, packing }))
    }
}

fn is_topic_name(name: &str) -> bool {
    let stem = name.strip_suffix(".fifo").unwrap_or(name);
    !stem.is_empty() && name.len() <= 256 && stem.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

struct SnsSender {
    topic: Topic,
    packing: Packing,
    batches: Bulk<Topic>,
}

struct Entry {
    message: TextMessage,
    subject: Option<String>,
    trace_header: Option<String>,
}

impl Entry {
    fn sampled_trace(&self) -> Option<&str> {
        self.trace_header.as_deref().filter(|header| trace::may_be_sampled(header))
    }
}

impl SnsSender {
    fn entry(&self, outgoing: &Outgoing) -> Result<Entry, Fault> {
        let mut message = self.packing.pack(outgoing, self.topic.arn.clone(), self.topic.max_bytes)?;
        // The attribute always carries the subject. SNS's own field is stricter, and gets a copy if it can.
        let plain = |subject: &&str| {
            subject.len() <= MAX_SUBJECT_BYTES
                && !subject.starts_with(' ')
                && subject.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        };
        let subject = message.subject().filter(plain).map(str::to_owned);
        let subject = subject.filter(|subject| message.make_room(subject.len(), self.topic.max_bytes));
        Ok(Entry { message, subject, trace_header: trace::header(&outgoing.envelope) })
    }
}

#[async_trait]
impl Sender for SnsSender {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        let mut entry = self.entry(&outgoing)?;
        entry.message.upload(&self.topic.aws, &self.topic.region).await?;
        self.batches.submit(entry).await
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let Entry { message, subject, trace_header } = self.entry(outgoing)?;
        let mut preview = message.preview();
        preview["topic_arn"] = json!(self.topic.arn);
        preview["subject"] = json!(subject);
        preview["trace_header"] = json!(trace_header);
        Ok(without_nulls(preview))
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        match address {
            Some(_) => Err("an `sns` sender takes no address; give each topic a sender of its own".into()),
            None => Ok(self.packing.destination(self.topic.arn.clone(), Topic::ACTION)),
        }
    }
}

#[derive(Clone)]
struct Topic {
    aws: Aws,
    arn: String,
    region: String,
    /// For one message, and for one request.
    max_bytes: usize,
}

#[async_trait]
impl BulkCall for Topic {
    type Entry = Entry;

    const ACTION: &'static str = "sns:Publish";

    fn fits(&self, batch: &[Entry], entry: &Entry) -> bool {
        // SNS takes one trace header for a whole request. Only a trace that is being recorded is worth its own.
        entry.sampled_trace() == batch[0].sampled_trace()
            && entry.message.may_join(batch.iter().map(|other| &other.message), self.max_bytes)
    }

    async fn request(&self, batch: &[Entry]) -> Result<Vec<EntryResult>, Fault> {
        let entries = batch.iter().enumerate().map(|(position, Entry { message, subject, .. })| {
            PublishBatchRequestEntry::builder()
                .id(position.to_string())
                .message(message.body())
                .set_subject(subject.clone())
                .set_message_attributes(sdk_attributes!(aws_sdk_sns, message)?)
                .set_message_group_id(message.group_id.clone())
                .set_message_deduplication_id(message.deduplication_id.clone())
                .build()
        });
        let entries = entries.collect::<Result<_, _>>().map_err(unbuildable)?;
        let client = self.aws.client(Some(&self.region), Client::new);
        let request = client.publish_batch().topic_arn(&self.arn).set_publish_batch_request_entries(Some(entries));
        let shared =
            batch[0].trace_header.clone().filter(|_| batch.iter().all(|e| e.trace_header == batch[0].trace_header));
        let request = request.customize().mutate_request(move |request| {
            if let Some(header) = &shared {
                request.headers_mut().insert("x-amzn-trace-id", header.clone());
            }
        });
        let reply = request.send().await.map_err(|error| faults::of_call(Self::ACTION, &error))?;
        Ok(entry_results!(reply))
    }
}
