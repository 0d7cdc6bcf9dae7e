//! Whole objects in and out of S3, and the `s3` sender.

mod line;
mod objects;
mod sender;

use aws_smithy_types::byte_stream::ByteStream;
use bytes::Bytes;
use pontoon_core::text::with_causes;
use pontoon_core::{Fault, Reason};
use pontoon_signed::services::s3::Bucket;

pub use self::sender::S3Transport;
use crate::{Aws, faults};

pub(crate) enum ReadError {
    Missing,
    TooLarge,
    Failed(Fault),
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
    let reply = Bucket::new(aws.settings(None), bucket).get_object(key).await;
    let failed = |error| ReadError::Failed(faults::blameless(faults::of_call("s3:GetObject", &error)));
    let object = reply.map_err(failed)?.ok_or(ReadError::Missing)?;
    let size = object.size.map_or(max_bytes, |length| usize::try_from(length).unwrap_or(usize::MAX));
    if size > max_bytes { Err(ReadError::TooLarge) } else { Ok(Object { size, content: object.content }) }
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
    let put = Bucket::new(aws.settings(Some(region)), bucket).put_object(key, content, &[]).await;
    put.map_err(|error| faults::blameless(faults::of_call(objects::PUT, &error)))
}
