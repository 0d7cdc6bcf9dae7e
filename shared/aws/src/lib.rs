//! Adapters for SQS, IoT Core, SNS, EventBridge and SSM.

mod account;
mod bulk;
mod cache;
mod faults;
mod message;
mod mqtt;
mod pool;
mod s3;
mod signed;
mod sqs;
mod ssm;

pub use account::{Aws, sdk_config};
pub use mqtt::MqttTransport;
pub use signed::{SignedClient, SignedReply};
pub use sqs::{SqsSource, SqsTransport};
pub use ssm::{AwsResources, SsmDocuments};

/// Adds the senders for AWS's own services.
pub fn register(registry: pontoon_config::Registry, aws: &Aws) -> pontoon_config::Registry {
    registry.with_sender(SqsTransport::new(aws)).with_sender(MqttTransport::new(aws))
}
