//! Typed headers, which keep an SQS attribute's type label and value exactly.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// Names with this prefix belong to the bridge.
pub const BRIDGE_PREFIX: &str = "x-bridge.";
/// How many bridges the message has crossed.
pub const HOPS: &str = "x-bridge.hops";
/// The id of one delivery, the same on every retry.
pub const DELIVERY_ID: &str = "x-bridge.id";
/// Set by the `tenant` processor.
pub const TENANT_ID: &str = "x-bridge.tenant-id";

/// The headers in which Pontoon passes on what a wrapper or a broker says about a message.
pub mod provenance {
    pub const EVENTBRIDGE_ACCOUNT: &str = "eventbridge.account";
    pub const EVENTBRIDGE_ID: &str = "eventbridge.id";
    pub const EVENTBRIDGE_REGION: &str = "eventbridge.region";
    pub const EVENTBRIDGE_RESOURCES: &str = "eventbridge.resources";
    pub const EVENTBRIDGE_SOURCE: &str = "eventbridge.source";
    pub const EVENTBRIDGE_TIME: &str = "eventbridge.time";
    pub const MQTT_CLIENT_ID: &str = "mqtt.client-id";
    pub const MQTT_CONTENT_TYPE: &str = "mqtt.content-type";
    pub const MQTT_SUBJECT: &str = "mqtt.subject";
    pub const S3_BUCKET: &str = "s3.bucket";
    pub const S3_KEY: &str = "s3.key";

    pub const ALL: &[&str] = &[
        EVENTBRIDGE_ACCOUNT,
        EVENTBRIDGE_ID,
        EVENTBRIDGE_REGION,
        EVENTBRIDGE_RESOURCES,
        EVENTBRIDGE_SOURCE,
        EVENTBRIDGE_TIME,
        MQTT_CLIENT_ID,
        MQTT_CONTENT_TYPE,
        MQTT_SUBJECT,
        S3_BUCKET,
        S3_KEY,
    ];
}

/// Whether `name` is one of the bridge's own headers, in any letter case.
pub fn is_bridge_header(name: &str) -> bool {
    name.get(..BRIDGE_PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(BRIDGE_PREFIX))
}

/// Headers by case-sensitive name.
pub type Headers = BTreeMap<String, Header>;

/// One header's value and its type, such as `String`, `Number.int` or `Binary.png`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    #[serde(rename = "type")]
    data_type: String,
    #[serde(with = "crate::stored_as::text_or_base64")]
    value: Bytes,
}

impl Header {
    pub fn new(data_type: impl Into<String>, value: impl Into<Bytes>) -> Self {
        Self { data_type: data_type.into(), value: value.into() }
    }

    pub fn text(value: impl Into<String>) -> Self {
        Self::new("String", value.into())
    }

    pub fn number(value: impl ToString) -> Self {
        Self::new("Number", value.to_string())
    }

    pub fn binary(value: impl Into<Bytes>) -> Self {
        Self::new("Binary", value)
    }

    /// Several values in one header, in the form that SNS uses: a JSON array.
    pub fn list(values: Vec<String>) -> Self {
        Self::new("String.Array", serde_json::Value::from(values).to_string())
    }

    /// The type with its label, if any.
    pub fn data_type(&self) -> &str {
        &self.data_type
    }

    /// The type without its label.
    pub fn base_type(&self) -> &str {
        self.data_type.split('.').next().unwrap_or_default()
    }

    pub fn is_binary(&self) -> bool {
        self.base_type() == "Binary"
    }

    pub fn as_bytes(&self) -> &Bytes {
        &self.value
    }

    /// The value of a `String` or `Number` header.
    pub fn as_text(&self) -> Option<&str> {
        if self.is_binary() { None } else { std::str::from_utf8(&self.value).ok() }
    }

    /// The value as text, a binary one in base64.
    pub fn to_text(&self) -> std::borrow::Cow<'_, str> {
        use base64::prelude::{BASE64_STANDARD, Engine};
        self.as_text().map_or_else(|| BASE64_STANDARD.encode(&self.value).into(), Into::into)
    }
}
