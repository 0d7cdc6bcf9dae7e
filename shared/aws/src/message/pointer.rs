//! The SQS Extended Client's format, in which the body is in S3 and the message points to it.

use bytes::Bytes;
use pontoon_core::expr::without_bom;
use pontoon_core::extension::SetupError;
use pontoon_core::{Header, Size};
use serde::{Deserialize, Serialize};

use crate::s3;

/// The name that is written, then the one that old clients write.
const CLASSES: [&str; 2] =
    ["software.amazon.payloadoffloading.PayloadS3Pointer", "com.amazon.sqs.javamessaging.MessageS3Pointer"];
/// Likewise. One of these marks a message as a pointer.
pub(crate) const SIZE_ATTRIBUTES: [&str; 2] = ["ExtendedPayloadSize", "SQSLargePayloadSize"];

#[derive(Serialize, Deserialize)]
pub(crate) struct Location {
    #[serde(rename = "s3BucketName")]
    pub bucket: String,
    #[serde(rename = "s3Key")]
    pub key: String,
}

/// A sender's `payload_bucket` and `offload_over` options.
pub(crate) struct Offload {
    pub bucket: String,
    key_prefix: String,
    pub over: usize,
}

/// A body on its way to S3.
pub(crate) struct Upload {
    pub location: Location,
    pub content: Bytes,
}

impl Location {
    pub(crate) fn from_pointer(body: &[u8]) -> Option<Self> {
        let (class, location): (String, Self) = serde_json::from_slice(without_bom(body)).ok()?;
        CLASSES.contains(&class.as_str()).then_some(location)
    }
}

impl Offload {
    pub(crate) fn new(bucket: Option<String>, over: Option<Size>, stack: &str) -> Result<Option<Self>, SetupError> {
        match (bucket, over) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err(SetupError::invalid("offload_over", "`offload_over` needs a `payload_bucket`")),
            (Some(bucket), _) if !s3::is_bucket_name(&bucket) => {
                Err(SetupError::invalid("payload_bucket", format!("{bucket:?} is not the name of a bucket")))
            }
            (Some(bucket), over) => {
                Ok(Some(Self { bucket, key_prefix: format!("{stack}/"), over: over.map_or(usize::MAX, Size::bytes) }))
            }
        }
    }

    /// A retry writes the same object again. No two deliveries share one, since a reader deletes it.
    pub(super) fn upload(&self, delivery_id: &str, content: Bytes) -> Upload {
        let key = format!("{}{delivery_id}", self.key_prefix);
        Upload { location: Location { bucket: self.bucket.clone(), key }, content }
    }
}

impl Upload {
    pub(super) fn pointer(&self) -> Bytes {
        serde_json::to_vec(&(CLASSES[0], &self.location)).expect("strings serialize").into()
    }

    pub(super) fn size_attribute(&self) -> (String, Header) {
        (SIZE_ATTRIBUTES[0].into(), Header::number(self.content.len()))
    }
}
