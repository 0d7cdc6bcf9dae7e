//! Receiving and deleting, which Lambda does for a function and a long-running process does itself.

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_sqs::types::{self, DeleteMessageBatchRequestEntry, MessageSystemAttributeName as Name};
use pontoon_core::forwarding::SUBJECT;
use pontoon_core::port::source::{Arrival, Receipt};
use pontoon_core::{Envelope, Fault, Header, Message, Timestamp};

use super::address::locate;
use super::sdk::{entry_results, unbuildable};
use crate::bulk::{Bulk, BulkCall, EntryResult, bulk};
use crate::{Aws, faults};

/// Short, because a poll that is dropped hides whatever it was about to return, so a process that
/// is stopping waits it out.
const LONG_POLL_SECONDS: i32 = 5;

/// Any SQS queue, by its ARN.
pub struct SqsPoller {
    aws: Aws,
    deletes: Bulk<Delete>,
}

impl SqsPoller {
    pub fn new(aws: &Aws) -> Self {
        Self { aws: aws.clone(), deletes: bulk(Delete(aws.clone())) }
    }

    /// Waits a few seconds for up to ten messages, and hides them for `visibility`.
    pub async fn receive(&self, queue: &str, visibility: Duration) -> Result<Vec<Arrival>, Fault> {
        let (client, url) = locate(&self.aws, queue)?;
        let request = (client.receive_message().queue_url(url).max_number_of_messages(10))
            .wait_time_seconds(LONG_POLL_SECONDS)
            .visibility_timeout(visibility.as_secs_f64().ceil() as i32)
            .message_attribute_names("All")
            .message_system_attribute_names(Name::All);
        let reply = request.send().await.map_err(|error| faults::of_call("sqs:ReceiveMessage", &error))?;
        let now = self.aws.clock().now();
        Ok(reply.messages.into_iter().flatten().filter_map(|message| arrival(queue, message, now)).collect())
    }

    pub async fn acknowledge(&self, receipt: &Receipt) -> Result<(), Fault> {
        self.deletes.submit(receipt.clone()).await
    }
}

/// A message with no id or no receipt is left on the queue.
fn arrival(queue: &str, message: types::Message, now: Timestamp) -> Option<Arrival> {
    let system = message.attributes.unwrap_or_default();
    let number = |name| system.get(&name)?.parse::<u128>().ok();
    let sent_at = number(Name::SentTimestamp).and_then(|millis| millis.try_into().ok());
    let mut envelope = Envelope::new(message.message_id?, message.body?, sent_at.map_or(now, Timestamp::from_millis));
    envelope.group_id = system.get(&Name::MessageGroupId).cloned();
    envelope.sequence = number(Name::SequenceNumber);
    envelope.trace_header = system.get(&Name::AwsTraceHeader).cloned();
    for (name, attribute) in message.message_attributes.into_iter().flatten() {
        let value = match attribute.binary_value.filter(|_| attribute.data_type.starts_with("Binary")) {
            Some(blob) => blob.into_inner(),
            None => attribute.string_value.unwrap_or_default().into_bytes(),
        };
        envelope.headers.insert(name, Header::new(attribute.data_type, value));
    }
    envelope.subject = envelope.header_text(SUBJECT).map(Into::into);

    let receive_count = number(Name::ApproximateReceiveCount).and_then(|count| count.try_into().ok()).unwrap_or(1);
    let receipt = Receipt { queue: queue.into(), handle: message.receipt_handle?, receive_count };
    Some(Arrival { message: Message { source: queue.into(), envelope }, receipt, fault: None })
}

struct Delete(Aws);

#[async_trait]
impl BulkCall for Delete {
    type Entry = Receipt;

    const ACTION: &'static str = "sqs:DeleteMessage";

    fn fits(&self, batch: &[Receipt], receipt: &Receipt) -> bool {
        batch[0].queue == receipt.queue
    }

    async fn request(&self, batch: &[Receipt]) -> Result<Vec<EntryResult>, Fault> {
        let entries = batch.iter().enumerate().map(|(position, receipt)| {
            DeleteMessageBatchRequestEntry::builder().id(position.to_string()).receipt_handle(&receipt.handle).build()
        });
        let entries = entries.collect::<Result<_, _>>().map_err(unbuildable)?;
        let (client, url) = locate(&self.0, &batch[0].queue)?;
        let request = client.delete_message_batch().queue_url(url).set_entries(Some(entries));
        let reply = request.send().await.map_err(|error| faults::of_call(Self::ACTION, &error))?;
        Ok(entry_results!(reply))
    }
}
