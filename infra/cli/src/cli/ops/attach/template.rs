//! The resources of an attachment. A logical id comes from a name and never from a position, so
//! adding or removing one queue touches no other's trigger.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_aws::Stream;
use pontoon_core::digest::digest;
use pontoon_core::route::{QueueRef, is_fifo};
use serde_json::{Value, json};

use super::grants::Grants;
use crate::cli::exit::{Exit, Result};
use crate::cli::needs::bucket_arn;
use crate::cli::ops::deployment::{Deployment, INGRESS};
use crate::cli::ops::preflight::MAX_PLAIN_BATCH;
use crate::cli::terminal::json_line;

/// CloudFormation's limit for one stack.
const MAX_RESOURCES: usize = 500;
/// A shard has one batch at a time, so a small one would cap its rate.
const MIN_STREAM_BATCH: u64 = 100;
/// Lambda gives a record up this long before its stream would delete it, so that it can still be copied to the bucket.
const EXPIRY_MARGIN: Duration = Duration::from_hours(1);
/// The most that Lambda takes, short of no limit.
const MAX_RECORD_AGE: Duration = Duration::from_hours(7 * 24);

/// How the stack reads a source and watches it, from its parameters.
pub(super) struct Reader {
    function: String,
    account: String,
    bucket_arn: String,
    pub batch_size: u64,
    pub batch_window: u64,
    concurrency: u64,
    has_alarms: bool,
    alarm_age: u64,
    alarm_topic: String,
}

impl Reader {
    pub fn of(deployment: &Deployment) -> Self {
        let number = |name, default| deployment.parameter(name).parse().unwrap_or(default);
        Self {
            function: deployment.function_name(INGRESS).into(),
            account: deployment.settings.stack.account.clone(),
            bucket_arn: bucket_arn(&deployment.settings.stack, &deployment.settings.tables.bucket),
            batch_size: number("SourceBatchSize", MAX_PLAIN_BATCH),
            batch_window: number("SourceBatchWindow", 0),
            concurrency: number("MaxConcurrency", 20),
            has_alarms: deployment.parameter("Monitoring") != "false",
            alarm_age: number("AlarmAgeSeconds", 900),
            alarm_topic: deployment.parameter("AlarmTopicArn").into(),
        }
    }

    /// The batch size and the window for one queue.
    pub fn batch(&self, arn: &str) -> (u64, u64) {
        if is_fifo(arn) { (self.batch_size.min(MAX_PLAIN_BATCH), 0) } else { (self.batch_size, self.batch_window) }
    }
}

/// Resources by logical id.
#[derive(Default)]
pub(super) struct Template(BTreeMap<String, Value>);

impl Template {
    /// Returns their logical ids.
    pub fn add_policies(&mut self, name: &str, grants: &Grants, roles: &[String]) -> Vec<String> {
        let mut ids = Vec::new();
        for ((part, parts), document) in grants.documents() {
            let id = format!("{name}Policy{part}of{parts}");
            let properties = json!({ "Roles": roles, "PolicyDocument": document });
            self.0.insert(id.clone(), json!({ "Type": "AWS::IAM::ManagedPolicy", "Properties": properties }));
            ids.push(id);
        }
        ids
    }

    /// Lambda refuses a trigger whose function may not yet read the queue, so it waits for `policies`.
    pub fn add_source(&mut self, arn: &str, reader: &Reader, policies: &[String]) {
        let queue = QueueRef::from_arn(arn).expect("a route's source is a queue");
        let (id, (size, window)) = (logical_id(&queue.name, arn), reader.batch(arn));
        let mut trigger = json!({
            "EventSourceArn": arn,
            "FunctionName": reader.function,
            "BatchSize": size,
            "ScalingConfig": { "MaximumConcurrency": reader.concurrency },
            "FunctionResponseTypes": ["ReportBatchItemFailures"],
        });
        if !is_fifo(arn) {
            trigger["MaximumBatchingWindowInSeconds"] = window.into();
        }
        let trigger =
            json!({ "Type": "AWS::Lambda::EventSourceMapping", "DependsOn": policies, "Properties": trigger });
        self.0.insert(format!("{id}Trigger"), trigger);

        // A queue's metrics are in its own account.
        if queue.account.as_ref() == Some(&reader.account) {
            let description = format!("A message has waited long in {}. Run pontoon status.", queue.name);
            let metric = ("AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", json!(queue.name));
            self.add_alarm(format!("{id}AgeAlarm"), &description, metric, reader.alarm_age, reader);
        }
    }

    /// Lambda tries a batch until its records are about to expire, and then writes them to the stack's bucket. A queue
    /// would be told only their sequence numbers.
    pub fn add_stream(&mut self, stream: &Stream, reader: &Reader, policies: &[String]) {
        let name = stream.arn.split('/').nth(1).unwrap_or_default();
        let id = format!("{}Trigger", logical_id(name, &stream.arn));
        let max_age = Some(stream.retention.saturating_sub(EXPIRY_MARGIN)).filter(|age| *age <= MAX_RECORD_AGE);
        let trigger = json!({
            "EventSourceArn": stream.arn,
            "FunctionName": reader.function,
            "StartingPosition": "TRIM_HORIZON",
            "BatchSize": reader.batch_size.max(MIN_STREAM_BATCH),
            "MaximumBatchingWindowInSeconds": reader.batch_window,
            "FunctionResponseTypes": ["ReportBatchItemFailures"],
            "BisectBatchOnFunctionError": true,
            "MaximumRetryAttempts": -1,
            "MaximumRecordAgeInSeconds": max_age.map_or(json!(-1), |age| json!(age.as_secs())),
            "DestinationConfig": { "OnFailure": { "Destination": reader.bucket_arn } },
            "MetricsConfig": { "Metrics": ["EventCount"] },
        });
        let description = format!("Lambda has given up on records of {name}. Run pontoon doctor.");
        let metric =
            ("AWS/Lambda", "OnFailureDestinationDeliveredEventCount", "EventSourceMappingUUID", json!({ "Ref": id }));
        self.add_alarm(format!("{id}GivenUpAlarm"), &description, metric, 0, reader);
        self.0.insert(
            id,
            json!({ "Type": "AWS::Lambda::EventSourceMapping", "DependsOn": policies, "Properties": trigger }),
        );

        // Lambda has one such metric for all of a function's streams.
        let metric = ("AWS/Lambda", "IteratorAge", "FunctionName", json!(reader.function));
        let (description, millis) = ("Ingress is far behind a stream. Read its log.", reader.alarm_age * 1000);
        self.add_alarm("StreamAgeAlarm".into(), description, metric, millis, reader);
    }

    /// `metric` is its namespace and its name, and the name and the value of its one dimension.
    fn add_alarm(
        &mut self,
        id: String,
        description: &str,
        metric: (&str, &str, &str, Value),
        threshold: u64,
        reader: &Reader,
    ) {
        if !reader.has_alarms {
            return;
        }
        let (namespace, name, dimension, value) = metric;
        let mut alarm = json!({
            "AlarmDescription": description,
            "Namespace": namespace,
            "MetricName": name,
            "Dimensions": [{ "Name": dimension, "Value": value }],
            "Statistic": "Maximum",
            "Period": 300,
            "EvaluationPeriods": 1,
            "ComparisonOperator": "GreaterThanThreshold",
            "Threshold": threshold,
            "TreatMissingData": "notBreaching",
        });
        if !reader.alarm_topic.is_empty() {
            alarm["AlarmActions"] = json!([reader.alarm_topic]);
        }
        self.0.insert(id, json!({ "Type": "AWS::CloudWatch::Alarm", "Properties": alarm }));
    }

    /// JSON with a line for each resource, which keeps it small and its differences readable.
    pub fn into_text(mut self, description: &str) -> Result<String> {
        if self.0.len() > MAX_RESOURCES {
            return Err(Exit::Failed.because(format!(
                "the template would have {} resources, and a stack takes {MAX_RESOURCES}; attach the files in parts",
                self.0.len()
            )));
        }
        // A template needs a resource, and a pipeline that removes its last queue needs a template.
        if self.0.is_empty() {
            self.0.insert("NothingAttached".into(), json!({ "Type": "AWS::CloudFormation::WaitConditionHandle" }));
        }
        let resources: Vec<_> =
            self.0.iter().map(|(id, resource)| format!("    \"{id}\": {}", json_line(resource))).collect();
        let head =
            format!("  \"AWSTemplateFormatVersion\": \"2010-09-09\",\n  \"Description\": {}", json_line(&description));
        Ok(format!("{{\n{head},\n  \"Resources\": {{\n{}\n  }}\n}}\n", resources.join(",\n")))
    }
}

/// An id has only letters and digits, so the digest tells `a-b` from `a_b`. Another id would make a
/// second trigger for a deployed queue, so this can never change.
fn logical_id(name: &str, arn: &str) -> String {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let capitalised: String = words.map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect();
    capitalised + &digest([arn])[..8].to_ascii_uppercase()
}
