//! The `sqs` sender.

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::access::{Grant, Presence};
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::forwarding::{Forwarding, Overflow};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::sender::{Destination, Outgoing, Sender};
use pontoon_core::route::{QueueOptions, QueueRef, Stack, StackQueue, is_fifo};
use pontoon_core::{Fault, Reason, Size};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{Deserializer, Error as _};
use serde_json::{Value, json};

use super::address::locate;
use super::send_batch::{Entry, MAX_BYTES, SendBatch};
use crate::bulk::{Bulk, BulkCall, bulk};
use crate::message::pointer::Offload;
use crate::message::{OnBinaryBody, Packing};
use crate::naming::choose_region;
use crate::role::{Caller, ExternalId, RoleArn};
use crate::sending::without_nulls;
use crate::{Aws, faults, trace};

const MAX_DELAY_SECONDS: u16 = 900;
const NO_FIFO_DELAY: &str = "a FIFO queue takes no `delay_seconds`; set the queue's own `DelaySeconds`";
const NAME_RULE: &str = "the name of a queue: 1 to 80 of `A-Z a-z 0-9 _ -`, and `.fifo` if FIFO";

/// Stored routes may have `0` or `false`. Both leave the queue's own delay in force, so a FIFO queue takes them too.
fn delay_unless_off<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u16>, D::Error> {
    let written = Value::deserialize(deserializer)?;
    let text = written.as_str().map_or_else(|| written.to_string(), |text| text.trim().to_ascii_lowercase());
    if written.is_null() || ["0", "false", "no", "off"].contains(&text.as_str()) {
        return Ok(None);
    }
    let refusal = || format!("expected a whole number of seconds, up to {MAX_DELAY_SECONDS}, found `{written}`");
    text.parse().map(Some).map_err(|_| D::Error::custom(refusal()))
}

/// The `sqs` transport.
pub struct SqsTransport {
    aws: Aws,
    webhook_queue: Option<String>,
}

impl SqsTransport {
    pub const SERVICE: pontoon_signed::Service = super::SERVICE;

    pub fn new(aws: &Aws) -> Self {
        Self { aws: aws.clone(), webhook_queue: None }
    }

    /// Never sends to the queue of this name. Ingress's role may write to the webhook queue, so IAM cannot keep a route
    /// out of it.
    #[must_use]
    pub fn with_webhook_queue(self, name: Option<String>) -> Self {
        Self { webhook_queue: name, ..self }
    }
}

/// Give exactly one of `queue`, `queue_name`, `queue_url` and `queue_arn`.
#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// One of the stack's own queues.
    queue: Option<StackQueue>,
    /// A queue in the stack's account.
    queue_name: Option<String>,
    /// A queue by its URL.
    queue_url: Option<String>,
    /// A queue by its ARN.
    queue_arn: Option<String>,
    /// The destination's region, if nothing else tells. By default the stack's.
    region: Option<String>,
    /// By default, a FIFO destination's group is the message's ordering key, else its group, else its id.
    message_group_id: Option<Template>,
    /// How long the queue hides each message at first. A FIFO queue takes no delay for a single message.
    #[schemars(range(max = MAX_DELAY_SECONDS))]
    #[serde(default, deserialize_with = "delay_unless_off")]
    delay_seconds: Option<u16>,
    /// The headers to send, most important first. By default all.
    forward_headers: Option<Vec<String>>,
    #[serde(default)]
    on_header_overflow: Overflow,
    #[serde(default)]
    on_binary_body: OnBinaryBody,
    /// A body that is too large goes to this bucket, and a pointer to it is sent.
    payload_bucket: Option<String>,
    /// A smaller size from which to use `payload_bucket`.
    offload_over: Option<Size>,
    role_arn: Option<RoleArn>,
    external_id: Option<ExternalId>,
}

#[async_trait]
impl SenderType for SqsTransport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "sqs"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        if options.queue.is_some() && options.role_arn.is_some() {
            return Err(SetupError::invalid("role_arn", "the stack's own queues need no `role_arn`"));
        }
        let Caller { aws, mut stack, role } =
            Caller::new(&self.aws, options.role_arn, options.external_id, setup).await?;
        if let (Some(region), None) = (&options.region, options.queue) {
            stack.region.clone_from(region);
        }
        let queue = stack.queue(QueueOptions {
            queue: options.queue,
            queue_name: options.queue_name.as_deref(),
            queue_url: options.queue_url.as_deref(),
            queue_arn: options.queue_arn.as_deref(),
        })?;
        if self.webhook_queue.as_ref() == Some(&queue.name) {
            return Err(SetupError::invalid("", format!("the queue `{}` is reserved for webhooks", queue.name)));
        }
        let region = choose_region(queue.region.as_deref(), options.region.as_deref(), &stack.region)?;
        if options.delay_seconds > Some(MAX_DELAY_SECONDS) {
            let rule = format!("`delay_seconds` can be {MAX_DELAY_SECONDS} at most");
            return Err(SetupError::invalid("delay_seconds", rule));
        }
        let packing = Packing {
            message_group_id: options.message_group_id,
            forwarding: Forwarding::new(options.forward_headers, options.on_header_overflow),
            on_binary_body: options.on_binary_body,
            offload: Offload::new(options.payload_bucket, options.offload_over, &stack.name)?,
        };
        Ok(role.wrap(SqsSender {
            queues_url: aws.queues_url(&region, queue.account.as_ref().unwrap_or(&stack.account)),
            batches: bulk(SendBatch::new(&aws, &region)),
            aws,
            region,
            queue,
            stack,
            packing,
            delay_seconds: options.delay_seconds,
            webhook_queue: self.webhook_queue.clone(),
        }))
    }

    async fn probe(&self, queue: &Grant, _: &Stack) -> Option<Presence> {
        let (client, url) = locate(&self.aws, &queue.arn).ok()?;
        Some(match client.get_queue_attributes().queue_url(url).send().await {
            Ok(_) => Presence::Found,
            Err(error) if error.as_service_error().is_some_and(|it| it.is_queue_does_not_exist()) => Presence::Missing,
            Err(error) => Presence::Unknown(faults::of_call("sqs:GetQueueAttributes", &error).detail.into()),
        })
    }
}

struct SqsSender {
    aws: Aws,
    stack: Stack,
    queue: QueueRef,
    region: String,
    queues_url: String,
    packing: Packing,
    delay_seconds: Option<u16>,
    webhook_queue: Option<String>,
    batches: Bulk<SendBatch>,
}

impl SqsSender {
    fn queue_name(&self, outgoing: &Outgoing) -> Result<Cow<'_, str>, Fault> {
        match outgoing.address.as_ref().map(ToString::to_string) {
            None => Ok(Cow::from(&self.queue.name)),
            // Whoever could write to the topic rules' queue could pose as any MQTT client.
            Some(name) if name == self.stack.mqtt_queue => {
                Err(Fault::poison(Reason::INVALID_ADDRESS, "the address is the queue reserved for `mqtt` receivers"))
            }
            Some(name) if self.webhook_queue.as_ref() == Some(&name) => {
                Err(Fault::poison(Reason::INVALID_ADDRESS, "the address is the queue reserved for webhooks"))
            }
            Some(name) if self.delay_seconds.is_some() && is_fifo(&name) => {
                Err(Fault::poison(Reason::INVALID_ADDRESS, NO_FIFO_DELAY))
            }
            Some(name) if QueueRef::is_valid_name(&name) => Ok(name.into()),
            Some(_) => Err(Fault::poison(Reason::INVALID_ADDRESS, format!("the address is not {NAME_RULE}"))),
        }
    }

    fn entry(&self, outgoing: &Outgoing, max_bytes: usize) -> Result<Entry, Fault> {
        let url = [self.queues_url.as_str(), &self.queue_name(outgoing)?].concat();
        let message = self.packing.pack(outgoing, url, max_bytes)?;
        Ok(Entry { message, delay_seconds: self.delay_seconds, trace_header: trace::header(&outgoing.envelope) })
    }

    async fn send_within(&self, outgoing: &Outgoing, max_bytes: usize) -> Result<(), Fault> {
        let mut entry = self.entry(outgoing, max_bytes)?;
        entry.message.upload(&self.aws, &self.region).await?;
        self.batches.submit(entry).await
    }
}

/// A queue's own `MaximumMessageSize`, which SQS quotes when it refuses a message. Learning it
/// this way costs the usual send no call and no permission.
fn quoted_limit(fault: &Fault) -> Option<usize> {
    let (_, rest) = fault.detail.split_once("must be shorter than ")?;
    rest.split(' ').next()?.parse().ok().filter(|limit| *limit < MAX_BYTES)
}

#[async_trait]
impl Sender for SqsSender {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        let result = self.send_within(&outgoing, MAX_BYTES).await;
        match result.as_ref().err().and_then(quoted_limit) {
            // It may still fit without the bridge's attributes, or as a pointer.
            Some(limit) => self.send_within(&outgoing, limit).await,
            None => result,
        }
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let entry = self.entry(outgoing, MAX_BYTES)?;
        let mut preview = entry.message.preview();
        preview["queue"] = json!(self.queue_name(outgoing)?);
        preview["delay_seconds"] = json!(entry.delay_seconds);
        preview["trace_header"] = json!(entry.trace_header);
        Ok(without_nulls(preview))
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        let mut queue = self.queue.clone();
        if let Some(address) = address {
            if !QueueRef::is_valid_name(&address.with_placeholder("x")) {
                return Err(format!("an `sqs` address is {NAME_RULE}"));
            }
            queue.name = address.with_placeholder("*");
        }
        if self.delay_seconds.is_some() && is_fifo(&queue.name) {
            return Err(NO_FIFO_DELAY.into());
        }
        let mut destination = self.packing.destination(self.stack.queue_arn(&queue), SendBatch::ACTION);
        destination.queue = address.is_none_or(Template::is_fixed).then_some(queue);
        Ok(destination)
    }
}
