//! The deployment that a config is read for, which gives short names their meaning.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::QueueRef;
use crate::setup_error::SetupError;
use crate::text::shorten;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack {
    pub name: String,
    /// The AWS partition, such as `aws`.
    pub partition: String,
    pub region: String,
    pub account: String,
    /// The names of the stack's own queues.
    pub queues: BTreeMap<StackQueue, String>,
    /// Where the `mqtt` receivers' topic rules deliver. No route may name it.
    pub mqtt_queue: String,
}

/// What the `queue` option can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StackQueue {
    Ingress,
    IngressFifo,
    SampleOut,
}

/// The four options that can name a queue, of which exactly one is given.
#[derive(Clone, Copy, Debug, Default)]
pub struct QueueOptions<'a> {
    pub queue: Option<StackQueue>,
    pub queue_name: Option<&'a str>,
    pub queue_url: Option<&'a str>,
    pub queue_arn: Option<&'a str>,
}

impl Stack {
    /// Stands in for a stack when there is none: in `pontoon check`, `pontoon run` and tests.
    pub fn offline() -> Self {
        let queues = [
            (StackQueue::Ingress, "ingress"),
            (StackQueue::IngressFifo, "ingress.fifo"),
            (StackQueue::SampleOut, "sample_out"),
        ];
        Self {
            name: "pontoon".into(),
            partition: "aws".into(),
            region: "us-east-1".into(),
            account: "000000000000".into(),
            queues: queues.into_iter().map(|(queue, name)| (queue, name.into())).collect(),
            mqtt_queue: "pontoon-mqtt".into(),
        }
    }

    /// The queue that `options` name, in this stack's account and region unless they say otherwise.
    pub fn queue(&self, options: QueueOptions<'_>) -> Result<QueueRef, SetupError> {
        let (option, queue, form) = match (options.queue, options.queue_name, options.queue_url, options.queue_arn) {
            (Some(own), None, None, None) => {
                ("queue", self.queues.get(&own).map(QueueRef::named), "one of the stack's queues")
            }
            (None, Some(name), None, None) => {
                ("queue_name", Some(QueueRef::named(name)), "1 to 80 of `A-Z a-z 0-9 _ -`, and `.fifo` if FIFO")
            }
            (None, None, Some(url), None) => {
                ("queue_url", QueueRef::from_url(url), "like https://sqs.REGION.amazonaws.com/ACCOUNT/NAME")
            }
            (None, None, None, Some(arn)) => {
                ("queue_arn", QueueRef::from_arn(arn), "like arn:aws:sqs:REGION:ACCOUNT:NAME")
            }
            _ => {
                return Err(SetupError::invalid(
                    "",
                    "give exactly one of `queue`, `queue_name`, `queue_url` and `queue_arn`",
                ));
            }
        };
        let queue = queue.filter(|queue| QueueRef::is_valid_name(&queue.name));
        // The text is shown, since a variable may have put the fault in it.
        let written = options.queue_name.or(options.queue_url).or(options.queue_arn);
        let found = written.map(|text| format!("; found `{}`", shorten(text, 200))).unwrap_or_default();
        queue
            .map(|queue| self.locate(queue))
            .ok_or_else(|| SetupError::invalid(option, format!("`{option}` must be {form}{found}")))
    }

    /// `queue`, in this stack's account and region unless it has its own.
    pub fn locate(&self, queue: QueueRef) -> QueueRef {
        QueueRef {
            account: queue.account.or_else(|| Some(self.account.clone())),
            region: queue.region.or_else(|| Some(self.region.clone())),
            name: queue.name,
        }
    }

    /// The ARN of a queue, or the address of another source.
    pub fn queue_arn(&self, queue: &QueueRef) -> String {
        if let Some(address) = queue.address() {
            return address.into();
        }
        let region = queue.region.as_ref().unwrap_or(&self.region);
        let account = queue.account.as_ref().unwrap_or(&self.account);
        format!("arn:{}:sqs:{region}:{account}:{}", self.partition, queue.name)
    }
}
