//! `SendMessageBatch`.

use async_trait::async_trait;
use aws_sdk_sqs::Client;
use aws_sdk_sqs::error::BuildError;
use aws_sdk_sqs::types::{
    MessageAttributeValue, MessageSystemAttributeNameForSends, MessageSystemAttributeValue,
    SendMessageBatchRequestEntry,
};
use aws_smithy_types::Blob;
use pontoon_core::Fault;

use super::sdk::{entry_results, unbuildable};
use crate::bulk::{BulkCall, EntryResult};
use crate::message::TextMessage;
use crate::{Aws, faults};

/// For one message, and for one request.
pub(super) const MAX_BYTES: usize = 1024 * 1024;

pub(super) struct SendBatch {
    pub aws: Aws,
    pub region: String,
}

pub(super) struct Entry {
    pub message: TextMessage,
    pub delay_seconds: Option<u16>,
    pub trace_header: Option<String>,
}

#[async_trait]
impl BulkCall for SendBatch {
    type Entry = Entry;

    const ACTION: &'static str = "sqs:SendMessage";

    fn fits(&self, batch: &[Entry], entry: &Entry) -> bool {
        entry.message.may_join(batch.iter().map(|other| &other.message), MAX_BYTES)
    }

    async fn request(&self, batch: &[Entry]) -> Result<Vec<EntryResult>, Fault> {
        let entries = batch.iter().enumerate().map(sdk_entry).collect::<Result<_, _>>().map_err(unbuildable)?;
        let client = self.aws.client(Some(&self.region), Client::new);
        let request = client.send_message_batch().queue_url(&batch[0].message.target).set_entries(Some(entries));
        let reply = request.send().await.map_err(|error| faults::of_call(Self::ACTION, &error))?;
        Ok(entry_results!(reply))
    }
}

fn sdk_entry((position, entry): (usize, &Entry)) -> Result<SendMessageBatchRequestEntry, BuildError> {
    let mut builder = SendMessageBatchRequestEntry::builder()
        .id(position.to_string())
        .message_body(entry.message.body())
        .set_delay_seconds(entry.delay_seconds.map(i32::from))
        .set_message_group_id(entry.message.group_id.clone())
        .set_message_deduplication_id(entry.message.deduplication_id.clone());
    for (name, header) in &entry.message.attributes {
        let value = MessageAttributeValue::builder().data_type(header.data_type());
        let value = match header.as_text() {
            Some(text) => value.string_value(text),
            None => value.binary_value(Blob::from_maybe_shared(header.as_bytes().clone())),
        };
        builder = builder.message_attributes(name, value.build()?);
    }
    if let Some(header) = &entry.trace_header {
        let value = MessageSystemAttributeValue::builder().data_type("String").string_value(header).build()?;
        builder = builder.message_system_attributes(MessageSystemAttributeNameForSends::AwsTraceHeader, value);
    }
    builder.build()
}
