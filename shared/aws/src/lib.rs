//! Adapters for AWS's services: senders, the origins of look-ups, the SQS source, and the config in SSM.

mod account;
mod bulk;
mod cache;
mod credentials;
mod dynamodb;
mod eventbridge;
mod faults;
mod firehose;
mod kinesis;
mod lambda;
mod message;
mod mqtt;
mod naming;
mod payloads;
mod pool;
mod role;
mod rules;
mod s3;
mod sending;
mod signed;
mod sigv4;
mod sns;
mod sqs;
mod ssm;
mod step_functions;
mod streams;
mod trace;

use std::sync::Arc;

use pontoon_config::Registry;

pub use account::{Aws, sdk_config};
pub use dynamodb::DynamoDbOrigins;
pub use eventbridge::EventBridgeTransport;
pub use firehose::FirehoseTransport;
pub use kinesis::KinesisTransport;
pub use lambda::{LambdaOrigins, LambdaTransport};
pub use mqtt::MqttTransport;
pub use payloads::Payloads;
pub use rules::{IotRules, undelivered};
pub use s3::S3Transport;
pub use signed::{SignedClient, SignedReply};
pub use sigv4::SigV4Signers;
pub use sns::SnsTransport;
pub use sqs::{SqsPoller, SqsSource, SqsTransport, WebhookQueue, max_receive_count};
pub use ssm::{AwsResources, Parameters, SsmDocuments, author_of, token_by};
pub use step_functions::StepFunctionsTransport;
pub use streams::Stream;

/// Adds the senders for AWS's own services, and the reading of payloads from S3.
pub fn register(registry: Registry, aws: &Aws) -> Registry {
    let payloads = Payloads::new(aws);
    registry
        .with_sender(SqsTransport::new(aws))
        .with_sender(MqttTransport::new(aws))
        .with_sender(SnsTransport::new(aws))
        .with_sender(EventBridgeTransport::new(aws))
        .with_sender(LambdaTransport::new(aws))
        .with_sender(StepFunctionsTransport::new(aws))
        .with_sender(KinesisTransport::new(aws))
        .with_sender(FirehoseTransport::new(aws))
        .with_sender(S3Transport::new(aws))
        .with_payload_fetcher(Arc::new(move |buckets| payloads.fetcher(buckets)))
}
