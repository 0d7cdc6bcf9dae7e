//! The queues that messages are held in.

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_sqs::types::{ChangeMessageVisibilityBatchRequestEntry, QueueAttributeName};
use pontoon_core::Fault;
use pontoon_core::port::source::{Receipt, Source};

use super::address::locate;
use super::sdk::{entry_results, unbuildable};
use crate::bulk::{Bulk, BulkCall, EntryResult, bulk};
use crate::cache::Cache;
use crate::{Aws, faults};

/// SQS's twelve hours count from the receive, which may be a whole invocation ago.
const MAX_VISIBILITY: Duration = Duration::from_mins(12 * 60 - 30);
const LIMITS_LIFETIME: Duration = Duration::from_mins(5);
/// A missing permission will not be back soon, and each held message asks.
const UNKNOWN_LIMITS_LIFETIME: Duration = Duration::from_secs(30);

/// Any SQS queue, by its ARN.
pub struct SqsSource {
    aws: Aws,
    changes: Bulk<ChangeVisibility>,
    limits: Cache<Limits>,
}

/// What ends a queue's hold on a message.
#[derive(Clone, Copy, Default)]
struct Limits {
    retention: Option<Duration>,
    receives: Option<u32>,
}

impl SqsSource {
    pub fn new(aws: &Aws) -> Self {
        Self { aws: aws.clone(), changes: bulk(ChangeVisibility(aws.clone())), limits: Cache::new(aws.clock().clone()) }
    }

    async fn limits(&self, queue: &str) -> Limits {
        let refresh = async |last: Option<Limits>| match self.read_limits(queue).await {
            Ok(limits) => (limits, LIMITS_LIFETIME),
            Err(fault) => {
                tracing::warn!(queue, error = %fault, "could not read the queue's retention");
                (last.unwrap_or_default(), UNKNOWN_LIMITS_LIFETIME)
            }
        };
        self.limits.get(queue, refresh).await
    }

    async fn read_limits(&self, queue: &str) -> Result<Limits, Fault> {
        let (client, url) = locate(&self.aws, queue)?;
        let request = (client.get_queue_attributes().queue_url(url))
            .attribute_names(QueueAttributeName::MessageRetentionPeriod)
            .attribute_names(QueueAttributeName::RedrivePolicy);
        let reply = request.send().await.map_err(|error| faults::of_call("sqs:GetQueueAttributes", &error))?;
        let attribute = |name| reply.attributes()?.get(&name);
        let seconds = attribute(QueueAttributeName::MessageRetentionPeriod).and_then(|text| text.parse().ok());
        let receives = attribute(QueueAttributeName::RedrivePolicy).and_then(|policy| max_receive_count(policy));
        Ok(Limits { retention: seconds.map(Duration::from_secs), receives })
    }
}

/// Reads a queue's `RedrivePolicy`, which has the count as a number or as text.
pub fn max_receive_count(redrive_policy: &str) -> Option<u32> {
    let policy: serde_json::Value = serde_json::from_str(redrive_policy).ok()?;
    policy["maxReceiveCount"].to_string().trim_matches('"').parse().ok()
}

#[async_trait]
impl Source for SqsSource {
    async fn delay(&self, receipt: &Receipt, delay: Duration) -> Result<(), String> {
        let seconds = delay.min(MAX_VISIBILITY).as_secs_f64().ceil() as i32;
        self.changes.submit((receipt.clone(), seconds)).await.map_err(|fault| fault.detail.into())
    }

    async fn retention(&self, queue: &str) -> Option<Duration> {
        self.limits(queue).await.retention
    }

    async fn receive_limit(&self, queue: &str) -> Option<u32> {
        self.limits(queue).await.receives
    }
}

struct ChangeVisibility(Aws);

#[async_trait]
impl BulkCall for ChangeVisibility {
    /// With the seconds to wait.
    type Entry = (Receipt, i32);

    const ACTION: &'static str = "sqs:ChangeMessageVisibility";

    fn fits(&self, batch: &[Self::Entry], (receipt, _): &Self::Entry) -> bool {
        batch[0].0.queue == receipt.queue
    }

    async fn request(&self, batch: &[Self::Entry]) -> Result<Vec<EntryResult>, Fault> {
        let entries = batch.iter().enumerate().map(|(position, (receipt, seconds))| {
            let entry = ChangeMessageVisibilityBatchRequestEntry::builder().id(position.to_string());
            entry.receipt_handle(&receipt.handle).visibility_timeout(*seconds).build()
        });
        let entries = entries.collect::<Result<_, _>>().map_err(unbuildable)?;
        let (client, url) = locate(&self.0, &batch[0].0.queue)?;
        let request = client.change_message_visibility_batch().queue_url(url).set_entries(Some(entries));
        let reply = request.send().await.map_err(|error| faults::of_call(Self::ACTION, &error))?;
        Ok(entry_results!(reply))
    }
}
