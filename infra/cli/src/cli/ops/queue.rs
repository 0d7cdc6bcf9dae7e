//! What SQS says about a queue.

use std::collections::HashMap;

use aws_sdk_sqs::types::QueueAttributeName;
use futures::{StreamExt, stream};
use pontoon_aws::Aws;
use pontoon_core::route::QueueRef;

use crate::cli::exit::{Failure, Result};

const QUEUES_AT_ONCE: usize = 10;

pub(super) struct Queue(HashMap<QueueAttributeName, String>);

impl Queue {
    /// Nothing if it does not exist.
    pub async fn read(aws: &Aws, arn: &str) -> Result<Option<Self>> {
        let located = QueueRef::from_arn(arn).and_then(|queue| queue.region).zip(aws.queue_url(arn));
        let (region, url) = located.ok_or_else(|| Failure::unavailable(format!("{arn} is not the ARN of a queue")))?;
        let request = aws_sdk_sqs::Client::new(&aws.settings(Some(&region))).get_queue_attributes().queue_url(url);
        match request.attribute_names(QueueAttributeName::All).send().await {
            Ok(reply) => Ok(Some(Self(reply.attributes.unwrap_or_default()))),
            Err(error) if error.as_service_error().is_some_and(|error| error.is_queue_does_not_exist()) => Ok(None),
            Err(error) => Err(Failure::of_call("sqs:GetQueueAttributes", &error)),
        }
    }

    /// In the order of `arns`.
    pub async fn read_all<'a>(
        aws: &Aws,
        arns: impl IntoIterator<Item = &'a String>,
    ) -> Vec<(&'a String, Result<Option<Self>>)> {
        let reads = Vec::from_iter(arns.into_iter().map(|arn| async move { (arn, Self::read(aws, arn).await) }));
        stream::iter(reads).buffered(QUEUES_AT_ONCE).collect().await
    }

    pub fn number(&self, name: &QueueAttributeName) -> Option<u64> {
        self.0.get(name)?.parse().ok()
    }

    /// How many messages wait, and how many are in flight, by SQS's own estimate.
    pub fn depth(&self) -> (u64, u64) {
        let number = |name| self.number(&name).unwrap_or(0);
        let visible = number(QueueAttributeName::ApproximateNumberOfMessages);
        let delayed = number(QueueAttributeName::ApproximateNumberOfMessagesDelayed);
        (visible + delayed, number(QueueAttributeName::ApproximateNumberOfMessagesNotVisible))
    }

    /// The `maxReceiveCount`, which SQS gives as a number or as text.
    pub fn receive_limit(&self) -> Option<u64> {
        pontoon_aws::max_receive_count(self.0.get(&QueueAttributeName::RedrivePolicy)?).map(u64::from)
    }

    /// Its KMS key, unless AWS manages that.
    pub fn customer_key(&self) -> Option<&str> {
        let key = self.0.get(&QueueAttributeName::KmsMasterKeyId)?;
        Some(key.as_str()).filter(|key| !key.is_empty() && !key.ends_with("alias/aws/sqs"))
    }
}
