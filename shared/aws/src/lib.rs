//! Adapters for SQS, IoT Core, SNS, EventBridge and SSM.

mod account;
mod bulk;
mod cache;
mod eventbridge;
mod faults;
mod message;
mod mqtt;
mod payloads;
mod pool;
mod rules;
mod s3;
mod signed;
mod sns;
mod sqs;
mod ssm;
mod trace;

use std::sync::Arc;

use pontoon_config::Registry;

pub use account::{Aws, sdk_config};
pub use eventbridge::EventBridgeTransport;
pub use mqtt::MqttTransport;
pub use payloads::Payloads;
pub use rules::{IotRules, undelivered};
pub use signed::{SignedClient, SignedReply};
pub use sns::SnsTransport;
pub use sqs::{SqsPoller, SqsSource, SqsTransport, max_receive_count};
pub use ssm::{AwsResources, Parameters, SsmDocuments, author_of, token_by};

/// Adds the senders for AWS's own services, and the reading of payloads from S3.
pub fn register(registry: Registry, aws: &Aws) -> Registry {
    let payloads = Payloads::new(aws);
    registry
        .with_sender(SqsTransport::new(aws))
        .with_sender(MqttTransport::new(aws))
        .with_sender(SnsTransport::new(aws))
        .with_sender(EventBridgeTransport::new(aws))
        .with_payload_fetcher(Arc::new(move |buckets| payloads.fetcher(buckets)))
}
