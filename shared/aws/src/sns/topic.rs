//! The calls to one topic.

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::Fault;
use pontoon_core::access::Presence;
use pontoon_signed::{Client, Form, Hosts, Members, Request, Service};
use serde::Deserialize;

use crate::bulk::{BulkCall, EntryResult, Identified, by_id};
use crate::message::TextMessage;
use crate::{Aws, faults, trace};

pub(super) const SERVICE: Service = Service::new("SNS", "sns", Hosts::GovCloudIpv4IsFips);
const API_VERSION: &str = "2010-03-31";

#[derive(Clone)]
pub(super) struct Topic {
    client: Client,
    pub arn: String,
    /// For one message, and for one request.
    pub max_bytes: usize,
}

pub(super) struct Entry {
    pub message: TextMessage,
    pub subject: Option<String>,
    pub trace_header: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Reply {
    publish_batch_result: Outcomes,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Outcomes {
    successful: Members<Identified>,
    failed: Members<Identified>,
}

impl Topic {
    pub fn new(aws: &Aws, region: &str, arn: String, max_bytes: usize) -> Self {
        Self { client: Client::new(aws.settings(Some(region)), &SERVICE), arn, max_bytes }
    }

    pub async fn presence(&self) -> Presence {
        let described = self.client.send(Request::query(self.form("GetTopicAttributes"))).await;
        faults::presence("sns:GetTopicAttributes", described)
    }

    fn form(&self, action: &str) -> Form {
        let mut form = Form::new(action, API_VERSION);
        form.field("TopicArn", &*self.arn);
        form
    }
}

impl Entry {
    fn sampled_trace(&self) -> Option<&str> {
        self.trace_header.as_deref().filter(|header| trace::may_be_sampled(header))
    }

    fn write(&self, position: usize, form: &mut Form) {
        let Self { message, subject, .. } = self;
        let entry = format!("PublishBatchRequestEntries.member.{}", position + 1);
        form.field(format_args!("{entry}.Id"), &*position.to_string())
            .field(format_args!("{entry}.Message"), message.body())
            .field(format_args!("{entry}.Subject"), subject.as_deref())
            .field(format_args!("{entry}.MessageGroupId"), message.group_id.as_deref())
            .field(format_args!("{entry}.MessageDeduplicationId"), message.deduplication_id.as_deref());
        for ((name, header), number) in message.attributes.iter().zip(1..) {
            let attribute = format!("{entry}.MessageAttributes.entry.{number}");
            let binary = header.as_text().is_none().then(|| BASE64_STANDARD.encode(header.as_bytes()));
            form.field(format_args!("{attribute}.Name"), &**name)
                .field(format_args!("{attribute}.Value.DataType"), header.data_type())
                .field(format_args!("{attribute}.Value.StringValue"), header.as_text())
                .field(format_args!("{attribute}.Value.BinaryValue"), binary.as_deref());
        }
    }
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
        let mut form = self.form("PublishBatch");
        batch.iter().enumerate().for_each(|(position, entry)| entry.write(position, &mut form));
        let mut request = Request::query(form);
        if let Some(header) = &batch[0].trace_header
            && batch.iter().all(|entry| entry.trace_header.as_ref() == Some(header))
        {
            request = request.header("x-amzn-trace-id", header);
        }
        let reply: Reply = self.client.call(request).await.map_err(|error| faults::of_call(Self::ACTION, &error))?;
        let Outcomes { successful, failed } = reply.publish_batch_result;
        Ok(by_id(&successful.items, &failed.items))
    }
}
