//! An S3 event notification.
//!
//! One SQS message is settled as a whole, and may hold several records. So the body stays the whole
//! notification, which loses none of them and has one shape however many there are.

use percent_encoding::percent_decode_str;
use pontoon_core::headers::provenance;
use pontoon_core::route::Unwrap;
use pontoon_core::{Envelope, Fault, Header, meta};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{any_text, open, record, wrong};

const WRAPPER: &str = "an S3 event notification";

pub(crate) struct S3;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Notification {
    event: Option<String>,
    records: Option<Vec<Record>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    event_name: String,
    s3: Entity,
}

#[derive(Deserialize)]
struct Entity {
    bucket: Bucket,
    object: Object,
}

#[derive(Deserialize)]
struct Bucket {
    name: String,
}

#[derive(Deserialize)]
struct Object {
    /// Encoded as in an HTML form.
    key: String,
    sequencer: Option<Box<RawValue>>,
}

impl Unwrap for S3 {
    fn unwrap(&self, mut envelope: Envelope) -> Result<Envelope, Fault> {
        let notification: Notification = open(&envelope.body, WRAPPER)?;
        let records = notification.records.unwrap_or_default();
        let Some(first) = records.first() else {
            return Err(match notification.event.as_deref() {
                Some("s3:TestEvent") => Fault::filtered("it is the test event that S3 sends to a new destination"),
                _ => wrong(WRAPPER, "it has no `Records`"),
            });
        };
        let shared = |part: fn(&Record) -> &str| {
            records.iter().all(|record| part(record) == part(first)).then(|| part(first).to_owned())
        };
        let decode = |key: String| percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned();
        let bucket = shared(|record| &record.s3.bucket.name);
        let key = shared(|record| &record.s3.object.key).map(decode);
        for (name, value) in [(provenance::S3_BUCKET, bucket), (provenance::S3_KEY, key)] {
            envelope.headers.extend(value.map(|value| (name.to_owned(), Header::text(value))));
        }
        envelope.subject = shared(|record| &record.event_name);
        // A sequencer orders the events of one object, so several records have none in common.
        let sequencer = first.s3.object.sequencer.as_deref().filter(|_| records.len() == 1);
        record(&mut envelope, [(meta::S3_SEQUENCER, any_text(sequencer))]);
        Ok(envelope)
    }
}
