//! The `s3` sender.

use std::sync::Arc;

use async_trait::async_trait;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use pontoon_core::access::{Grant, Presence};
use pontoon_core::batch::Batcher;
use pontoon_core::expr::{Template, missing_key};
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::sender::{Destination, Outgoing, Sender, preview_body};
use pontoon_core::route::Stack;
use pontoon_core::{Envelope, Fault, Reason};
use pontoon_signed::escape;
use pontoon_signed::services::s3::Bucket;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::is_bucket_name;
use super::line::{Format, Lines};
use super::objects::{Compression, Entry, MAX_OBJECT_BYTES, NAME_BYTES, Objects, PUT};
use crate::naming::choose_region;
use crate::role::{Caller, ExternalId, RoleArn};
use crate::sending::no_address;
use crate::{Aws, faults};

const MAX_FOLDER_BYTES: usize = 1024 - NAME_BYTES;

/// The `s3` transport.
pub struct S3Transport(Aws);

impl S3Transport {
    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The bucket's name.
    bucket: String,
    /// The folder that objects go in. By default the sender's id.
    prefix: Option<Template>,
    #[serde(default)]
    time_partition: TimePartition,
    #[serde(default)]
    compression: Compression,
    #[serde(default)]
    format: Format,
    /// The bucket's region. By default the stack's.
    region: Option<String>,
    /// The headers that a `record` keeps. By default all.
    forward_headers: Option<Vec<String>>,
    role_arn: Option<RoleArn>,
    external_id: Option<ExternalId>,
}

/// The folders below `prefix`, from the time in UTC at which a message was sent: `dt=2026-03-01/`, and then `hour=09/`.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum TimePartition {
    #[default]
    Day,
    Hour,
    None,
}

#[async_trait]
impl SenderType for S3Transport {
    type Options = Options;

    fn name(&self) -> &'static str {
        "s3"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        let Caller { aws, stack, role } = Caller::new(&self.0, options.role_arn, options.external_id, setup).await?;
        let Options { bucket, time_partition, .. } = options;
        if !is_bucket_name(&bucket) {
            let rule = format!("{bucket:?} is not the name of a bucket; write it alone, with any folder in `prefix`");
            return Err(SetupError::invalid("bucket", rule));
        }
        let invalid = |flaw: String| SetupError::invalid("prefix", flaw);
        let prefix = options.prefix.map_or_else(|| setup.id.parse().map_err(invalid), Ok)?;
        as_folder(&prefix.with_placeholder("x")).map_err(|flaw| invalid(format!("`prefix` {flaw}")))?;
        let region = choose_region(None, options.region.as_deref(), &stack.region)?;
        let client = Bucket::new(aws.settings(Some(&region)), &bucket);
        Ok(role.wrap(S3Sender {
            bucket_arn: format!("arn:{}:s3:::{bucket}", stack.partition),
            objects: Batcher::new(Objects::new(client, options.compression, aws.clock().clone())),
            lines: Lines::new(options.format, options.forward_headers),
            bucket,
            prefix,
            time_partition,
        }))
    }

    async fn probe(&self, bucket: &Grant, _: &Stack) -> Option<Presence> {
        let name = bucket.arn.split_once(":s3:::").map(|(_, name)| name).filter(|name| is_bucket_name(name))?;
        Some(match Bucket::new(self.0.settings(None), name).list_objects("", 1).await {
            // S3 gives these only for a bucket that exists: one that the operator may not list, or in another region.
            Err(error) if matches!(error.code(), Some("AccessDenied" | "PermanentRedirect")) => Presence::Found,
            listed => faults::presence("s3:ListBucket", listed),
        })
    }
}

/// `prefix` with one slash at its end and none at its start, or what is wrong with it.
fn as_folder(prefix: &str) -> Result<String, &'static str> {
    let prefix = prefix.trim_matches('/');
    match prefix {
        "" => Ok(String::new()),
        // Athena passes over such folders, and a download would put their objects elsewhere.
        _ if prefix.split('/').any(|level| matches!(level, "" | "." | "..")) => {
            Err("cannot have a level that is empty, `.` or `..`")
        }
        _ if prefix.contains(char::is_control) => Err("cannot hold a control character"),
        _ if prefix.len() + "/dt=2026-03-01/hour=09/".len() > MAX_FOLDER_BYTES => Err("is too long for S3's keys"),
        _ => Ok(format!("{prefix}/")),
    }
}

struct S3Sender {
    bucket: String,
    bucket_arn: String,
    prefix: Template,
    time_partition: TimePartition,
    lines: Lines,
    objects: Batcher<Objects>,
}

impl S3Sender {
    fn folder(&self, envelope: &Envelope) -> Result<String, Fault> {
        // Percent-encoding keeps a value within its level, and is what Athena expects in a partition's value.
        let prefix = self.prefix.escaped_key(envelope, |value| escape(&value).to_string().into());
        envelope.reading().free_scratch();
        let folder = as_folder(&prefix.map_err(|field| missing_key(field, "prefix"))?)
            .map_err(|flaw| Fault::poison(Reason::INVALID_ADDRESS, format!("the prefix `{}` {flaw}", self.prefix)))?;
        let time = envelope.sent_at.to_string();
        let (day, hour) = (&time[..10], &time[11..13]);
        Ok(match self.time_partition {
            TimePartition::Day => format!("{folder}dt={day}/"),
            TimePartition::Hour => format!("{folder}dt={day}/hour={hour}/"),
            TimePartition::None => folder,
        })
    }

    fn entry(&self, outgoing: &Outgoing) -> Result<Entry, Fault> {
        let (folder, lines) = (self.folder(&outgoing.envelope)?, self.lines.of(outgoing)?);
        Ok(Entry { folder, lines, delivery_ids: outgoing.id.clone() })
    }
}

#[async_trait]
impl Sender for S3Sender {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.objects.submit(self.entry(&outgoing)?).await
    }

    fn batches_in_order(&self) -> bool {
        true
    }

    async fn send_in_order(&self, first: &Outgoing, behind: &[&Outgoing]) -> Result<usize, Fault> {
        let (mut entry, mut taken) = (self.entry(first)?, 0);
        // A message that is unfit ends the entry, and meets its fault when it comes first.
        for next in behind.iter().map_while(|next| self.entry(next).ok()) {
            if next.folder != entry.folder || entry.lines.len() + next.lines.len() > MAX_OBJECT_BYTES {
                break;
            }
            entry.lines += &next.lines;
            entry.delivery_ids += &next.delivery_ids;
            taken += 1;
        }
        self.objects.submit(entry).await.map(|()| taken)
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let Entry { folder, lines, .. } = self.entry(outgoing)?;
        let (key, body) = preview_body(&outgoing.envelope.body);
        let object = format!("{folder}*.{}", self.objects.call().extension());
        Ok(json!({ "bucket": self.bucket, "key": object, "line": lines.trim_end(), key: body }))
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        no_address(address, "s3", "put fields in its `prefix`")?;
        let folder = as_folder(&self.prefix.with_placeholder("*"))?;
        Ok(Destination::resource(format!("{}/{folder}*", self.bucket_arn), [PUT]))
    }
}
