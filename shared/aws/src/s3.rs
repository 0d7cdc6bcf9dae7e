//! Whole objects in and out of S3.

use aws_config::SdkConfig;
use aws_sdk_s3::Client;
use aws_smithy_types::byte_stream::ByteStream;
use bytes::Bytes;
use pontoon_core::text::with_causes;
use pontoon_core::{Fault, Reason};

use crate::{Aws, faults};

pub(crate) enum ReadError {
    Missing,
    TooLarge,
    Failed(Fault),
}

fn client(config: &SdkConfig) -> Client {
    // An emulator has no host name for each bucket.
    let path_style = config.endpoint_url().is_some();
    Client::from_conf(aws_sdk_s3::config::Builder::from(config).force_path_style(path_style).build())
}

pub(crate) fn is_bucket_name(name: &str) -> bool {
    let legal = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-".contains(&byte);
    (3..=63).contains(&name.len()) && name.bytes().all(legal) && !name.contains("..")
}

/// An object whose size is known and whose content has not been read yet.
pub(crate) struct Object {
    pub size: usize,
    content: ByteStream,
}

pub(crate) async fn open(aws: &Aws, bucket: &str, key: &str, max_bytes: usize) -> Result<Object, ReadError> {
    let reply = aws.client(None, client).get_object().bucket(bucket).key(key).send().await;
    let reply = reply.map_err(|error| match error.as_service_error() {
        Some(refusal) if refusal.is_no_such_key() => ReadError::Missing,
        _ => ReadError::Failed(faults::blameless(faults::of_call("s3:GetObject", &error))),
    })?;
    let size = reply.content_length.map_or(max_bytes, |length| usize::try_from(length).unwrap_or(usize::MAX));
    if size > max_bytes { Err(ReadError::TooLarge) } else { Ok(Object { size, content: reply.body }) }
}

impl Object {
    pub(crate) async fn read(mut self) -> Result<Bytes, ReadError> {
        let broken = |error| {
            ReadError::Failed(Fault::retryable(Reason::UNAVAILABLE, format!("s3:GetObject: {}", with_causes(&error))))
        };
        let mut content = Vec::with_capacity(self.size);
        while let Some(chunk) = self.content.try_next().await.map_err(broken)? {
            if content.len() + chunk.len() > self.size {
                return Err(ReadError::TooLarge);
            }
            content.extend_from_slice(&chunk);
        }
        Ok(content.into())
    }
}

pub(crate) async fn write(aws: &Aws, region: &str, bucket: &str, key: &str, content: Bytes) -> Result<(), Fault> {
    let put = aws.client(Some(region), client).put_object().bucket(bucket).key(key).body(content.into());
    put.send().await.map(drop).map_err(|error| faults::blameless(faults::of_call("s3:PutObject", &error)))
}
