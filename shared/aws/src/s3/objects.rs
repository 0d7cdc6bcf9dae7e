//! Writing the lines that are ready together as one object.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use pontoon_core::batch::BatchCall;
use pontoon_core::digest::digest;
use pontoon_core::{Clock, Fault, Timestamp};
use pontoon_signed::services::s3::Bucket;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::faults;

pub(super) const PUT: &str = "s3:PutObject";
/// Before compression. A longer line has an object to itself.
pub(super) const MAX_OBJECT_BYTES: usize = 8 << 20;
/// For an object's name, of a key's 1,024 bytes.
pub(super) const NAME_BYTES: usize = 64;
const MAX_ENTRIES: usize = 1000;
/// An object is written once nothing has joined it for this long, or after so many of these pauses.
const PAUSE: Duration = Duration::from_millis(15);
const MAX_PAUSES: usize = 16;

/// How each object is compressed.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Compression {
    #[default]
    Gzip,
    None,
}

/// One message, or several of one ordering key.
pub(super) struct Entry {
    /// It is empty, or ends in a slash.
    pub folder: String,
    pub lines: String,
    pub delivery_ids: String,
}

pub(super) struct Objects {
    bucket: Bucket,
    compression: Compression,
    clock: Arc<dyn Clock>,
    /// The time in the last name.
    named_at: Mutex<Timestamp>,
}

impl Objects {
    pub fn new(bucket: Bucket, compression: Compression, clock: Arc<dyn Clock>) -> Self {
        Self { bucket, compression, clock, named_at: Mutex::default() }
    }

    /// Athena tells the compression by this.
    pub fn extension(&self) -> &'static str {
        if self.compression == Compression::Gzip { "jsonl.gz" } else { "jsonl" }
    }

    /// It begins with the time, so that a key's objects sort in order. The rest is a digest of the deliveries, so two
    /// objects can have one name only if they hold the same ones.
    fn name(&self, batch: &[Entry]) -> String {
        let mut named_at = self.named_at.lock();
        *named_at = self.clock.now().max(*named_at + Duration::from_millis(1));
        let time = named_at.to_string().replace(['-', ':', '.'], "");
        format!("{time}-{}.{}", digest(batch.iter().map(|entry| &entry.delivery_ids)), self.extension())
    }

    fn content(&self, batch: Vec<Entry>) -> (Vec<u8>, &'static str) {
        let mut lines = batch.into_iter().map(|entry| entry.lines);
        if self.compression == Compression::None {
            return (String::from_iter(lines).into(), "application/x-ndjson");
        }
        let mut gzip = GzEncoder::new(Vec::new(), flate2::Compression::new(3));
        let written = lines.try_for_each(|lines| gzip.write_all(lines.as_bytes())).and_then(|()| gzip.finish());
        (written.expect("memory takes any bytes"), "application/gzip")
    }
}

#[async_trait]
impl BatchCall for Objects {
    type Item = Entry;
    type Reply = Result<(), Fault>;

    fn max_items(&self) -> usize {
        MAX_ENTRIES
    }

    fn fits(&self, batch: &[Entry], entry: &Entry) -> bool {
        batch[0].folder == entry.folder
            && batch.iter().chain([entry]).map(|entry| entry.lines.len()).sum::<usize>() <= MAX_OBJECT_BYTES
    }

    /// A write costs as much as a second of a function's time. So this waits for messages that come a little apart, as
    /// they do after a look-up or from several outbox partitions.
    async fn gather(&self, count: &(dyn Fn() -> usize + Sync)) {
        for _ in 0..MAX_PAUSES {
            let before = count();
            self.clock.sleep(PAUSE).await;
            if count() == before {
                break;
            }
        }
    }

    async fn call(&self, batch: Vec<Entry>) -> Vec<Self::Reply> {
        let (count, key) = (batch.len(), format!("{}{}", batch[0].folder, self.name(&batch)));
        let (content, content_type) = self.content(batch);
        let headers = [("content-type", content_type), ("if-none-match", "*")];
        let written = match self.bucket.put_object(&key, content.into(), &headers).await {
            // These very deliveries are there already, as when the SDK repeats a call whose reply was lost.
            Err(error) if error.code() == Some("PreconditionFailed") => Ok(()),
            // S3 never looks inside an object, so no refusal blames a message.
            result => result.map_err(|error| faults::blameless(faults::of_call(PUT, &error))),
        };
        vec![written; count]
    }
}
