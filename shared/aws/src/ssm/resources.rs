//! What a config refers to: secrets in Parameter Store, and schemas in S3.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use pontoon_core::extension::SetupError;
use pontoon_core::port::config::{Resources, Secret};
use pontoon_core::{Clock, Fault, Reason};
use pontoon_signed::services::ssm::{Parameter, Ssm};

use super::{SECRETS_FOLDER, folder};
use crate::cache::{Cache, kept_if_ok};
use crate::s3::{self, ReadError};
use crate::{Aws, faults};

const MAX_SCHEMA_BYTES: usize = 4 * 1024 * 1024;
const SECRET_LIFETIME: Duration = Duration::from_mins(1);
/// How long the last good value serves before SSM, which is struggling, is asked again.
const STALE_SECRET_LIFETIME: Duration = Duration::from_secs(10);

/// The secrets under one config path, and schemas in any bucket.
pub struct AwsResources {
    aws: Aws,
    folder: String,
    secrets: Cache<Result<Secret, String>>,
}

impl AwsResources {
    pub fn new(aws: &Aws, config_path: impl AsRef<str>, clock: Arc<dyn Clock>) -> Self {
        Self { aws: aws.clone(), folder: folder(config_path.as_ref()), secrets: Cache::new(clock) }
    }

    async fn read_secret(&self, parameter: &str) -> Result<Secret, Fault> {
        let found = Ssm::new(self.aws.settings(None)).get_parameter(parameter).await;
        let found = found.map_err(|error| faults::blameless(faults::of_call("ssm:GetParameter", &error)))?;
        let value = found.filter(Parameter::is_secure).and_then(|found| found.value);
        value.map(Secret::new).ok_or_else(|| Fault::retryable(Reason::MISCONFIGURED, "it is not a SecureString"))
    }
}

#[async_trait]
impl Resources for AwsResources {
    async fn schema(&self, reference: &str) -> Result<Bytes, SetupError> {
        let invalid = |flaw: &str| SetupError::invalid("schema_ref", format!("{reference:?} {flaw}"));
        let (bucket, key) = (reference.strip_prefix("s3://").and_then(|rest| rest.split_once('/')))
            .filter(|(bucket, key)| s3::is_bucket_name(bucket) && !key.is_empty())
            .ok_or_else(|| invalid(&format!("is neither under {}schemas/ nor like `s3://BUCKET/KEY`", self.folder)))?;
        let read = async { s3::open(&self.aws, bucket, key, MAX_SCHEMA_BYTES).await?.read().await };
        read.await.map_err(|error| match error {
            ReadError::TooLarge => invalid(&format!("is larger than {MAX_SCHEMA_BYTES} bytes")),
            // It can be uploaded without any change to the documents, so they are not refused for good.
            ReadError::Missing => SetupError::Unavailable(format!("{reference:?} does not exist")),
            ReadError::Failed(fault) => SetupError::Unavailable(format!("{reference:?}: {}", fault.detail)),
        })
    }

    async fn secret(&self, name: &str) -> Result<Secret, String> {
        let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
        if !name.split('/').all(|level| !matches!(level, "" | "." | "..") && level.bytes().all(legal)) {
            return Err(format!(
                "{name:?} is not the name of a secret: use `A-Z a-z 0-9 _ . -`, and `/` between levels"
            ));
        }
        let parameter = format!("{}{SECRETS_FOLDER}{name}", self.folder);
        let refresh = async |last| match (self.read_secret(&parameter).await, last) {
            // A secret that was deleted or denied has been revoked, and must stop being used.
            (Err(fault), Some(Ok(last))) if fault.reason != Reason::MISCONFIGURED => {
                tracing::warn!(parameter, error = %fault, "could not refresh a secret, so its last value stays in use");
                (Ok(last), STALE_SECRET_LIFETIME)
            }
            (result, _) => {
                kept_if_ok(result.map_err(|fault| format!("the secret {parameter}: {}", fault.detail)), SECRET_LIFETIME)
            }
        };
        self.secrets.get(name, refresh).await
    }
}
