//! Packs on an SQS queue, where a write costs a twelfth of what it does in S3. No trigger reads the queue, so it costs
//! nothing while no route has an archive.

use std::time::Duration;

use async_trait::async_trait;
use aws_sdk_sqs::types::{DeleteMessageBatchRequestEntry, Message, MessageAttributeValue};
use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::Bytes;
use pontoon_core::port::archive::{PackQueue, Received};
use pontoon_core::port::store::StoreError;

use crate::resource::Resource;

/// The functions may write to this queue, so a sender whose address comes from the message could be led to it. Routes
/// remove such a header from what producers send, so a message that lacks it is no pack.
const MARK: &str = "x-bridge.pack";
/// A poll that does not wait can come back empty while the queue has messages.
const POLL_SECONDS: i32 = 1;

/// The resource's name is the queue's URL.
pub(crate) struct SqsPacks(pub Resource);

#[async_trait]
impl PackQueue for SqsPacks {
    async fn send(&self, pack: Bytes) -> Result<(), StoreError> {
        let mark = MessageAttributeValue::builder().data_type("Number").string_value("1").build();
        let request = self.0.clients.sqs().send_message().queue_url(&self.0.name);
        let request = request.message_attributes(MARK, mark.expect("it has a type"));
        self.0.call(request.message_body(BASE64_STANDARD.encode(pack)).send()).await.map(drop)
    }

    async fn receive(&self, hide_for: Duration) -> Result<Vec<Received>, StoreError> {
        let request = (self.0.clients.sqs().receive_message().queue_url(&self.0.name))
            .max_number_of_messages(10)
            .wait_time_seconds(POLL_SECONDS)
            .visibility_timeout(hide_for.as_secs_f64().ceil() as i32)
            .message_attribute_names(MARK);
        Ok(self.0.call(request.send()).await?.messages.into_iter().flatten().filter_map(received).collect())
    }

    async fn acknowledge(&self, receipts: &[String]) -> Result<(), StoreError> {
        let entry = |(place, receipt): (usize, &String)| {
            let entry = DeleteMessageBatchRequestEntry::builder().id(place.to_string()).receipt_handle(receipt);
            entry.build().expect("it has an id and a handle")
        };
        let entries = receipts.iter().enumerate().map(entry).collect();
        let request = self.0.clients.sqs().delete_message_batch().queue_url(&self.0.name).set_entries(Some(entries));
        match self.0.call(request.send()).await?.failed.first() {
            Some(refused) => Err(StoreError::Unavailable(format!("{} kept a pack ({})", self.0, refused.code))),
            None => Ok(()),
        }
    }
}

/// A stray message is handed over as its text, which can never be read as a pack. The gatherer then sets it aside.
fn received(message: Message) -> Option<Received> {
    let is_marked = message.message_attributes().is_some_and(|attributes| attributes.contains_key(MARK));
    let body = message.body.unwrap_or_default();
    let pack = BASE64_STANDARD.decode(&body).ok().filter(|_| is_marked).unwrap_or(body.into_bytes());
    Some(Received::new(pack.into(), message.receipt_handle?))
}
