//! `SendMessageBatch`. Most messages leave by this call, so it goes through the signed client, which writes each body
//! straight into the request. The SDK would copy the body first.

use std::borrow::Cow;
use std::collections::BTreeMap;

use async_trait::async_trait;
use pontoon_core::{Fault, Header};
use pontoon_signed::{Client, Request};
use serde::{Deserialize, Serialize};

use super::SERVICE;
use crate::bulk::{BulkCall, EntryResult, Identified, by_id};
use crate::message::TextMessage;
use crate::{Aws, faults};

/// For one message, and for one request.
pub(super) const MAX_BYTES: usize = 1024 * 1024;

pub(super) struct SendBatch(Client);

pub(super) struct Entry {
    pub message: TextMessage,
    pub delay_seconds: Option<u16>,
    pub trace_header: Option<String>,
}

impl SendBatch {
    pub fn new(aws: &Aws, region: &str) -> Self {
        Self(Client::new(aws.settings(Some(region)), &SERVICE))
    }
}

#[async_trait]
impl BulkCall for SendBatch {
    type Entry = Entry;

    const ACTION: &'static str = "sqs:SendMessage";

    fn fits(&self, batch: &[Entry], entry: &Entry) -> bool {
        entry.message.may_join(batch.iter().map(|other| &other.message), MAX_BYTES)
    }

    async fn request(&self, batch: &[Entry]) -> Result<Vec<EntryResult>, Fault> {
        let input =
            Input { queue_url: &batch[0].message.target, entries: batch.iter().enumerate().map(written).collect() };
        // The header asks for the error codes that SQS's documentation and the SDKs use.
        let request = Request::json_1_0("AmazonSQS.SendMessageBatch", &input).header("x-amzn-query-mode", "true");
        let reply: Reply = self.0.call(request).await.map_err(|error| faults::of_call(Self::ACTION, &error))?;
        Ok(by_id(&reply.successful, &reply.failed))
    }
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Input<'a> {
    queue_url: &'a str,
    entries: Vec<Written<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Written<'a> {
    id: String,
    message_body: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    delay_seconds: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message_group_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message_deduplication_id: Option<&'a str>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    message_attributes: BTreeMap<&'a str, Attribute<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    message_system_attributes: BTreeMap<&'a str, Attribute<'a>>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "PascalCase")]
enum Attribute<'a> {
    Text { data_type: &'a str, string_value: &'a str },
    Binary { data_type: &'a str, binary_value: Cow<'a, str> },
}

fn written((position, Entry { message, delay_seconds, trace_header }): (usize, &Entry)) -> Written<'_> {
    let trace = trace_header.as_deref().map(|string_value| Attribute::Text { data_type: "String", string_value });
    Written {
        id: position.to_string(),
        message_body: message.body(),
        delay_seconds: *delay_seconds,
        message_group_id: message.group_id.as_deref(),
        message_deduplication_id: message.deduplication_id.as_deref(),
        message_attributes: message.attributes.iter().map(|(name, header)| (&**name, attribute(header))).collect(),
        message_system_attributes: trace.map(|trace| ("AWSTraceHeader", trace)).into_iter().collect(),
    }
}

fn attribute(header: &Header) -> Attribute<'_> {
    let data_type = header.data_type();
    match header.as_text() {
        Some(string_value) => Attribute::Text { data_type, string_value },
        None => Attribute::Binary { data_type, binary_value: header.to_text() },
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Reply {
    successful: Vec<Identified>,
    failed: Vec<Identified>,
}
