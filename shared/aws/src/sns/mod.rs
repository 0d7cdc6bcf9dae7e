//! The `sns` sender.

mod topic;

use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::access::{Grant, Presence};
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::forwarding::{Forwarding, Overflow};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::sender::{Destination, Outgoing, Sender};
use pontoon_core::route::Stack;
use pontoon_core::{Fault, Size};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use self::topic::{Entry, Topic};
use crate::bulk::{Bulk, BulkCall, bulk};
use crate::message::pointer::Offload;
use crate::message::{OnBinaryBody, Packing};
use crate::naming::{Arn, choose_region, is_word, read_arn};
use crate::role::{Caller, ExternalId, RoleArn};
use crate::sending::{no_address, without_nulls};
use crate::{Aws, trace};

const DEFAULT_MAX_BYTES: usize = 256 * 1024;
const TOPIC_SIZE_LIMITS: RangeInclusive<usize> = 1024..=1024 * 1024;
const MAX_SUBJECT_BYTES: usize = 99;

/// The `sns` transport.
pub struct SnsTransport(Aws);

impl SnsTransport {
    pub const SERVICE: pontoon_signed::Service = topic::SERVICE;

    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A standard or FIFO topic.
    topic_arn: String,
    /// The topic's size limit, if it is not SNS's default.
    max_message_bytes: Option<Size>,
    /// A body that is too large goes to this bucket, and a pointer to it is sent.
    payload_bucket: Option<String>,
    /// A smaller size from which to use `payload_bucket`.
    offload_over: Option<Size>,
    #[serde(default)]
    on_binary_body: OnBinaryBody,
    /// By default, a FIFO destination's group is the message's ordering key, else its group, else its id.
    message_group_id: Option<Template>,
    /// The headers to send, most important first. By default all.
    forward_headers: Option<Vec<String>>,
    #[serde(default)]
    on_header_overflow: Overflow,
    role_arn: Option<RoleArn>,
    external_id: Option<ExternalId>,
}

#[async_trait]
impl SenderType for SnsTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "sns"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        let Caller { aws, role, .. } = Caller::new(&self.0, options.role_arn, options.external_id, setup).await?;
        let Arn { region, .. } =
            read_arn(&options.topic_arn, "sns").filter(|arn| is_topic_name(arn.resource)).ok_or_else(|| {
                SetupError::invalid("topic_arn", "`topic_arn` must be like arn:aws:sns:REGION:ACCOUNT:NAME")
            })?;
        let region = choose_region(Some(region), None, &setup.stack.region)?;
        let max_bytes = options.max_message_bytes.map_or(DEFAULT_MAX_BYTES, Size::bytes);
        if !TOPIC_SIZE_LIMITS.contains(&max_bytes) {
            return Err(SetupError::invalid("max_message_bytes", "`max_message_bytes` must be from 1024 to 1048576"));
        }
        let topic = Topic::new(&aws, &region, options.topic_arn, max_bytes);
        let packing = Packing {
            message_group_id: options.message_group_id,
            offload: Offload::new(options.payload_bucket, options.offload_over, &setup.stack.name)?,
            on_binary_body: options.on_binary_body,
            forwarding: Forwarding::new(options.forward_headers, options.on_header_overflow),
        };
        Ok(role.wrap(SnsSender { batches: bulk(topic.clone()), topic, packing, aws, region }))
    }

    async fn probe(&self, topic: &Grant, _: &Stack) -> Option<Presence> {
        let region = read_arn(&topic.arn, "sns")?.region;
        Some(Topic::new(&self.0, region, topic.arn.clone(), DEFAULT_MAX_BYTES).presence().await)
    }
}

fn is_topic_name(name: &str) -> bool {
    let stem = name.strip_suffix(".fifo").unwrap_or(name);
    name.len() <= 256 && is_word(stem, 256, "_-")
}

struct SnsSender {
    aws: Aws,
    region: String,
    topic: Topic,
    packing: Packing,
    batches: Bulk<Topic>,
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
        entry.message.upload(&self.aws, &self.region).await?;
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
        no_address(address, "sns", "give each topic a sender of its own")?;
        Ok(self.packing.destination(self.topic.arn.clone(), Topic::ACTION))
    }
}
