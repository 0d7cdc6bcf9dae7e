//! Swaps an SQS Extended Client pointer for the payload that it points to.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::envelope::MAX_BODY_BYTES;
use pontoon_core::{Envelope, Fault, Next, Outcome, Processor, Reason};

use crate::Aws;
use crate::message::pointer::{Location, SIZE_ATTRIBUTES};
use crate::s3::{self, ReadError};

const MAX_KEY_BYTES: usize = 1024;

/// Payloads in S3.
#[derive(Clone)]
pub struct Payloads {
    aws: Aws,
}

impl Payloads {
    pub fn new(aws: &Aws) -> Self {
        Self { aws: aws.clone() }
    }

    /// A processor that follows pointers into `buckets` and no others, since the producer picks
    /// the bucket and the function's role may read more than the producer should. It never deletes
    /// an object, which a retry, a redrive or another queue may still need.
    pub fn fetcher(&self, buckets: Vec<String>) -> Arc<dyn Processor> {
        Arc::new(Fetcher { payloads: self.clone(), buckets })
    }
}

struct Fetcher {
    payloads: Payloads,
    buckets: Vec<String>,
}

impl Fetcher {
    fn locate(&self, body: &[u8]) -> Result<Location, &'static str> {
        let location = Location::from_pointer(body).ok_or("it is marked as an S3 pointer, but its body is not one")?;
        if !self.buckets.contains(&location.bucket) {
            return Err("it points into a bucket that the receiver does not list");
        }
        // Where the bucket is part of the path, a server that resolves dots could leave it.
        let climbs = location.key.split('/').any(|level| matches!(level, "." | ".."));
        if climbs || !(1..=MAX_KEY_BYTES).contains(&location.key.len()) {
            return Err("its S3 key is empty, is too long, or has a level that is `.` or `..`");
        }
        Ok(location)
    }
}

#[async_trait]
impl Processor for Fetcher {
    fn name(&self) -> &str {
        "s3_payload"
    }

    async fn process(&self, mut envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        if !SIZE_ATTRIBUTES.iter().any(|name| envelope.headers.contains_key(*name)) {
            return next.run(envelope).await;
        }
        let Location { bucket, key } =
            self.locate(&envelope.body).map_err(|flaw| Fault::poison(Reason::UNWRAP_FAILED, flaw))?;
        let fault = |error| match error {
            ReadError::Missing => {
                Fault::invalid_for_state(Reason::UNWRAP_FAILED, format!("its payload is not in {bucket}"))
            }
            ReadError::TooLarge => {
                Fault::poison(Reason::TOO_LARGE, format!("its payload is over {MAX_BODY_BYTES} bytes"))
            }
            ReadError::Failed(fault) => fault,
        };
        let object = s3::open(&self.payloads.aws, &bucket, &key, MAX_BODY_BYTES).await.map_err(fault)?;
        // A batch of small pointers must not add up to more memory than the function has.
        let _memory = next.context().reserve(object.size).await?;
        envelope.body = object.read().await.map_err(fault)?;
        envelope.headers.retain(|name, _| !SIZE_ATTRIBUTES.contains(&name.as_str()));
        next.run(envelope).await
    }
}
