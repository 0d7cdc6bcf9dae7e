//! Where a queue is, given its ARN.

use aws_sdk_sqs::Client;
use pontoon_core::route::QueueRef;
use pontoon_core::{Fault, Reason};

use crate::Aws;

impl Aws {
    /// The URL of the queue with this ARN, found without a call.
    pub fn queue_url(&self, arn: &str) -> Option<String> {
        let queue = QueueRef::from_arn(arn)?;
        Some(self.queues_url(&queue.region?, &queue.account?) + &queue.name)
    }

    /// What the URLs of an account's queues begin with.
    pub(crate) fn queues_url(&self, region: &str, account: &str) -> String {
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let service = self.endpoint().map_or_else(|| format!("https://sqs.{region}.{domain}"), str::to_owned);
        format!("{service}/{account}/")
    }
}

/// A client for the queue's region, and its URL.
pub(super) fn locate(aws: &Aws, arn: &str) -> Result<(Client, String), Fault> {
    let (queue, url) = QueueRef::from_arn(arn)
        .zip(aws.queue_url(arn))
        .ok_or_else(|| Fault::retryable(Reason::MISCONFIGURED, format!("{arn:?} is not the ARN of a queue")))?;
    Ok((aws.client(queue.region.as_deref(), Client::new), url))
}
