//! What an SNS subscription without raw message delivery puts on a queue.

use std::collections::BTreeMap;

use pontoon_core::forwarding::SUBJECT;
use pontoon_core::route::Unwrap;
use pontoon_core::{Envelope, Fault, Header, meta};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Text, any_text, open, record, wrong};
use crate::base64_text;

const WRAPPER: &str = "an SNS notification";

pub(crate) struct Sns;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Notification {
    r#type: String,
    message: Text,
    subject: Option<Text>,
    message_attributes: Option<BTreeMap<String, Attribute>>,
    message_id: Option<Box<RawValue>>,
    topic_arn: Option<Box<RawValue>>,
    timestamp: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Attribute {
    r#type: String,
    value: Text,
}

impl Attribute {
    fn into_header(self) -> Result<Header, Fault> {
        let header = Header::new(self.r#type, self.value.0);
        if !header.is_binary() {
            return Ok(header);
        }
        let bytes = base64_text::decode(header.as_bytes());
        Ok(Header::new(header.data_type(), bytes.ok_or_else(|| wrong(WRAPPER, "a binary attribute is not base64"))?))
    }
}

impl Unwrap for Sns {
    fn unwrap(&self, mut envelope: Envelope) -> Result<Envelope, Fault> {
        let notification: Notification = open(&envelope.body, WRAPPER)?;
        match notification.r#type.as_str() {
            "Notification" => {}
            "SubscriptionConfirmation" => return Err(wrong(WRAPPER, "it asks for the subscription to be confirmed")),
            _ => return Err(wrong(WRAPPER, "its `Type` is not `Notification`")),
        }
        let facts = [
            (meta::SNS_MESSAGE_ID, notification.message_id),
            (meta::SNS_TOPIC_ARN, notification.topic_arn),
            (meta::SNS_TIMESTAMP, notification.timestamp),
        ];
        record(&mut envelope, facts.map(|(name, member)| (name, any_text(member.as_deref()))));
        // The attributes describe the new body, so they are added after it.
        envelope.replace_body(notification.message.0);
        for (name, attribute) in notification.message_attributes.unwrap_or_default() {
            envelope.headers.insert(name, attribute.into_header()?);
        }
        // The attribute is what a raw subscription would give, and it is not cut to 100 characters.
        envelope.subject = envelope.header_text(SUBJECT).map(String::from).or(notification.subject.map(|text| text.0));
        Ok(envelope)
    }
}
