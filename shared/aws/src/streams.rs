//! What `attach` and `doctor` need to know of a stream that a receiver reads.

use std::time::Duration;

use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use pontoon_core::Fault;
use pontoon_signed::{Client, Error, Request};
use serde_json::{Value, json};

use crate::naming::{Arn, read_arn};
use crate::{Aws, DynamoDbOrigins, KinesisTransport, faults};

/// All that DynamoDB keeps, and the least that Kinesis does.
const A_DAY: Duration = Duration::from_hours(24);

/// A Kinesis stream, or a table's stream.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stream {
    /// What a trigger must name.
    pub arn: String,
    pub retention: Duration,
    /// Whether it spreads records over its shards whatever their keys.
    pub ignores_keys: bool,
    /// Whether its records hold an item's keys and nothing else.
    pub has_keys_only: bool,
}

impl Stream {
    /// The stream behind a receiver's address, which is the ARN of a Kinesis stream or of a table. Nothing if that is
    /// missing, or if the table has no stream.
    pub async fn describe(aws: &Aws, address: &str) -> Result<Option<Self>, Fault> {
        let (action, found) = match (read_arn(address, "kinesis"), read_arn(address, "dynamodb")) {
            (Some(Arn { region, .. }), _) => ("kinesis:DescribeStreamSummary", of_kinesis(aws, region, address).await),
            (_, Some(Arn { region, .. })) => ("dynamodb:DescribeTable", of_table(aws, region, address).await),
            _ => return Ok(None),
        };
        match found {
            Err(error) if error.code() == Some("ResourceNotFoundException") => Ok(None),
            found => found.map_err(|error| faults::of_call(action, &error)),
        }
    }

    /// What can be said of a Kinesis stream without a look at it. Nothing for a table, whose stream's ARN holds a time.
    pub fn presumed(address: &str) -> Option<Self> {
        read_arn(address, "kinesis").map(|_| Self::new(address, A_DAY))
    }

    /// Whether `address` is that of a Kinesis stream or a table.
    pub fn is_address(address: &str) -> bool {
        read_arn(address, "kinesis").or(read_arn(address, "dynamodb")).is_some()
    }

    fn new(arn: &str, retention: Duration) -> Self {
        Self { arn: arn.into(), retention, ignores_keys: false, has_keys_only: false }
    }
}

async fn of_kinesis(aws: &Aws, region: &str, arn: &str) -> Result<Option<Stream>, Error> {
    let request = Request::json("Kinesis_20131202.DescribeStreamSummary", &json!({ "StreamARN": arn }));
    let reply: Value = Client::new(aws.settings(Some(region)), &KinesisTransport::SERVICE).call(request).await?;
    let summary = &reply["StreamDescriptionSummary"];
    let retention = summary["RetentionPeriodHours"].as_u64().map_or(A_DAY, Duration::from_hours);
    Ok(Some(Stream { ignores_keys: summary["RecordDistributionStrategy"] == "AUTO", ..Stream::new(arn, retention) }))
}

async fn of_table(aws: &Aws, region: &str, arn: &str) -> Result<Option<Stream>, Error> {
    let request = Request::json_1_0("DynamoDB_20120810.DescribeTable", &json!({ "TableName": arn }));
    let reply: Value = Client::new(aws.settings(Some(region)), &DynamoDbOrigins::SERVICE).call(request).await?;
    let (table, settings) = (&reply["Table"], &reply["Table"]["StreamSpecification"]);
    // A table goes on naming its last stream after that is switched off.
    let arn = table["LatestStreamArn"].as_str().filter(|_| settings["StreamEnabled"] == true);
    Ok(arn.map(|arn| Stream { has_keys_only: settings["StreamViewType"] == "KEYS_ONLY", ..Stream::new(arn, A_DAY) }))
}
