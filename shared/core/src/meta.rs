//! The names of the facts that Pontoon records about a message's origin, in [`Envelope::meta`](crate::Envelope::meta).
//! A route reads them as fields. They are never forwarded, so they use none of a destination's attributes.

/// SNS's own id, which is the same on each copy that SNS delivers.
pub const SNS_MESSAGE_ID: &str = "meta.sns.message_id";
pub const SNS_TOPIC_ARN: &str = "meta.sns.topic_arn";
/// When it was published, in RFC 3339.
pub const SNS_TIMESTAMP: &str = "meta.sns.timestamp";
/// Orders the events of one object. It is hexadecimal.
pub const S3_SEQUENCER: &str = "meta.s3.sequencer";
pub const KINESIS_PARTITION_KEY: &str = "meta.kinesis.partition_key";
pub const KINESIS_SEQUENCE_NUMBER: &str = "meta.kinesis.sequence_number";
pub const DYNAMODB_SEQUENCE_NUMBER: &str = "meta.dynamodb_stream.sequence_number";
/// `dynamodb.amazonaws.com` if the item's time to live removed it.
pub const DYNAMODB_PRINCIPAL: &str = "meta.dynamodb_stream.principal";
/// The provider's own id, which is the same each time that it sends the event.
pub const WEBHOOK_DELIVERY_ID: &str = "meta.webhook.delivery_id";

pub const ALL: &[&str] = &[
    SNS_MESSAGE_ID,
    SNS_TOPIC_ARN,
    SNS_TIMESTAMP,
    S3_SEQUENCER,
    KINESIS_PARTITION_KEY,
    KINESIS_SEQUENCE_NUMBER,
    DYNAMODB_SEQUENCE_NUMBER,
    DYNAMODB_PRINCIPAL,
    WEBHOOK_DELIVERY_ID,
];
