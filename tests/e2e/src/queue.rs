//! A queue on the emulator, as a producer or a consumer uses it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::{
    DeleteMessageBatchRequestEntry, Message, MessageAttributeValue, MessageSystemAttributeName, QueueAttributeName,
    SendMessageBatchRequestEntry,
};
use pontoon_core::route::{QueueRef, is_fifo};

use crate::emulator::REGION;
use crate::wait::eventually;

const MAX_BATCH_ENTRIES: usize = 10;
const MAX_BATCH_BYTES: usize = 1_048_576;

/// A message to send. Text converts to one that has only a body.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Outgoing {
    body: String,
    group: Option<String>,
    attributes: HashMap<String, MessageAttributeValue>,
}

impl Outgoing {
    pub fn new(body: impl ToString) -> Self {
        Self { body: body.to_string(), ..Self::default() }
    }

    /// A FIFO queue needs one.
    pub fn group(self, group: impl ToString) -> Self {
        Self { group: Some(group.to_string()), ..self }
    }

    pub fn header(self, name: &str, value: impl ToString) -> Self {
        let value = MessageAttributeValue::builder().data_type("String").string_value(value.to_string());
        self.attribute(name, value.build().expect("it has a type"))
    }

    pub fn attribute(mut self, name: &str, value: MessageAttributeValue) -> Self {
        self.attributes.insert(name.into(), value);
        self
    }
}

impl<T: AsRef<str>> From<T> for Outgoing {
    fn from(body: T) -> Self {
        Self::new(body.as_ref())
    }
}

#[derive(Clone)]
pub struct Queue {
    client: Client,
    pub url: String,
}

impl Queue {
    pub fn at(client: &Client, url: &str) -> Self {
        Self { client: client.clone(), url: url.into() }
    }

    /// The queue with this name, made if need be.
    pub async fn create(client: &Client, name: &str) -> Self {
        let mut create = client.create_queue().queue_name(name);
        if is_fifo(name) {
            create = create.attributes(QueueAttributeName::FifoQueue, "true");
        }
        let url = match client.get_queue_url().queue_name(name).send().await {
            Ok(found) => found.queue_url,
            Err(_) => create.send().await.expect("a queue is made").queue_url,
        };
        Self::at(client, &url.expect("its URL"))
    }

    pub fn arn(&self) -> String {
        let queue = QueueRef::from_url(&self.url).expect("a queue's URL");
        format!("arn:aws:sqs:{REGION}:{}:{}", queue.account.unwrap_or_default(), queue.name)
    }

    pub async fn set(&self, attribute: &str, value: impl ToString) {
        let call = self.client.set_queue_attributes().queue_url(&self.url);
        call.attributes(attribute.into(), value.to_string()).send().await.expect("an attribute is set");
    }

    /// Sends in order, with no message taken for a duplicate, and returns the message ids.
    pub async fn send(&self, messages: impl IntoIterator<Item = impl Into<Outgoing>>) -> Vec<String> {
        let (mut ids, mut batch, mut bytes) = (Vec::new(), Vec::new(), 0);
        for message in messages.into_iter().map(Into::<Outgoing>::into) {
            if batch.len() == MAX_BATCH_ENTRIES || bytes + message.body.len() > MAX_BATCH_BYTES {
                ids.extend(self.send_batch(std::mem::take(&mut batch)).await);
                bytes = 0;
            }
            bytes += message.body.len();
            batch.push(message);
        }
        if !batch.is_empty() {
            ids.extend(self.send_batch(batch).await);
        }
        ids
    }

    async fn send_batch(&self, batch: Vec<Outgoing>) -> Vec<String> {
        static SENT: AtomicU64 = AtomicU64::new(0);
        let entries = batch.into_iter().enumerate().map(|(place, Outgoing { body, group, attributes })| {
            let unique = is_fifo(&self.url).then(|| SENT.fetch_add(1, Ordering::Relaxed).to_string());
            let entry = SendMessageBatchRequestEntry::builder().id(place.to_string()).message_body(body);
            let entry = entry.set_message_group_id(group).set_message_deduplication_id(unique);
            entry.set_message_attributes(Some(attributes)).build().expect("it has an id and a body")
        });
        let call = self.client.send_message_batch().queue_url(&self.url).set_entries(Some(entries.collect()));
        let mut reply = call.send().await.expect("a batch is sent");
        assert!(reply.failed.is_empty(), "SQS refused {:?}", reply.failed);
        reply.successful.sort_by(|a, b| a.id.cmp(&b.id));
        reply.successful.into_iter().map(|entry| entry.message_id).collect()
    }

    /// Receives and deletes whatever is there now, in the queue's order.
    pub async fn take_all(&self) -> Vec<Message> {
        let mut taken = Vec::new();
        loop {
            let call = self.client.receive_message().queue_url(&self.url).max_number_of_messages(10);
            let call =
                call.message_attribute_names("All").message_system_attribute_names(MessageSystemAttributeName::All);
            let messages = call.send().await.expect("a receive").messages.unwrap_or_default();
            if messages.is_empty() {
                return taken;
            }
            let entries = messages.iter().enumerate().map(|(place, message)| {
                let entry = DeleteMessageBatchRequestEntry::builder().id(place.to_string());
                entry.set_receipt_handle(message.receipt_handle.clone()).build().expect("it has a handle")
            });
            let delete = self.client.delete_message_batch().queue_url(&self.url).set_entries(Some(entries.collect()));
            delete.send().await.expect("a delete");
            taken.extend(messages);
        }
    }

    /// Takes messages until it has `count` or more.
    pub async fn receive(&self, count: usize) -> Vec<Message> {
        let mut taken = Vec::new();
        eventually(&format!("{count} messages on {}", self.url), async || {
            taken.extend(self.take_all().await);
            (taken.len() >= count).then_some(())
        })
        .await;
        taken
    }

    pub async fn receive_bodies(&self, count: usize) -> Vec<String> {
        self.receive(count).await.into_iter().filter_map(|message| message.body).collect()
    }

    /// How many messages it holds, visible or not.
    pub async fn depth(&self) -> usize {
        let call = self.client.get_queue_attributes().queue_url(&self.url).attribute_names(QueueAttributeName::All);
        let all = call.send().await.expect("the attributes").attributes.unwrap_or_default();
        let counts = all.iter().filter(|(name, _)| name.as_str().starts_with("ApproximateNumberOfMessages"));
        counts.map(|(_, count)| count.parse::<usize>().expect("a count")).sum()
    }

    /// Waits until every message has been acknowledged.
    pub async fn await_empty(&self) {
        eventually(&format!("{} to empty", self.url), async || (self.depth().await == 0).then_some(())).await;
    }
}
