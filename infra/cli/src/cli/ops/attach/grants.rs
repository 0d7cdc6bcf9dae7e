//! The permissions that routes need beyond the stack's own, as IAM policy documents.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pontoon_aws::Stream;
use pontoon_core::digest::spread;
use pontoon_core::route::Route;
use pontoon_lambda::Settings;
use serde_json::{Value, json};

use crate::cli::exit::{Exit, Result};
use crate::cli::needs::{bucket_arn, foreign_destinations, other_resources};
use crate::cli::ops::config::Loaded;

/// What a managed policy holds, not counting white space.
const MAX_POLICY_BYTES: usize = 6144;
const READ_QUEUE: &[&str] =
    &["sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage"];
const READ_KINESIS: &[&str] = &[
    "kinesis:DescribeStream",
    "kinesis:DescribeStreamSummary",
    "kinesis:GetRecords",
    "kinesis:GetShardIterator",
    "kinesis:ListShards",
];
const READ_CHANGES: &[&str] = &["dynamodb:DescribeStream", "dynamodb:GetRecords", "dynamodb:GetShardIterator"];
const READ_OBJECTS: &[&str] = &["s3:GetObject", "s3:ListBucket"];
/// MiniStack takes their batch forms for other actions. On AWS, a `*` after these matches nothing more.
const BATCHED: [&str; 2] = ["sqs:ChangeMessageVisibility", "sqs:SendMessage"];

/// The actions that are allowed on each ARN.
#[derive(Default)]
pub(super) struct Grants(BTreeMap<String, BTreeSet<&'static str>>);

impl Grants {
    /// What all three functions need.
    pub fn to_deliver(loaded: &Loaded, routes: &[Arc<Route>], settings: &Settings) -> Result<Self> {
        let (mut grants, stack) = (Self::default(), &settings.stack);
        for (arn, used) in
            foreign_destinations(routes, stack).into_iter().chain(other_resources(routes, &loaded.compiled))
        {
            grants.allow(arn, used.actions);
        }
        // Without ListBucket, S3 answers that a missing object is denied.
        let of_routes = routes.iter().filter_map(|route| loaded.compiled.settings.get(&route.id));
        let payloads = of_routes.flat_map(|route| &route.payload_buckets).map(|bucket| (bucket.as_str(), "*"));
        let schemas = loaded.fetched.iter().filter_map(|reference| reference.strip_prefix("s3://")?.split_once('/'));
        for (bucket, key) in payloads.chain(schemas) {
            let bucket = bucket_arn(stack, bucket);
            [format!("{bucket}/{key}"), bucket]
                .into_iter()
                .for_each(|arn| grants.allow(arn, READ_OBJECTS.iter().copied()));
        }
        for grant in &loaded.compiled.store_grants {
            grants.allow(grant.arn.clone(), grant.actions.iter().copied());
        }

        // CloudFormation reads `{{` as a look-up, and IAM reads `${` as a variable.
        match grants.0.keys().find(|arn| arn.contains('{') || arn.len() > MAX_POLICY_BYTES / 4) {
            Some(arn) => {
                Err(Exit::Failed.because(format!("{arn} cannot go into a policy: it has a brace, or is too long")))
            }
            None => Ok(grants),
        }
    }

    pub fn add_sources(&mut self, arns: &[String]) {
        arns.iter().for_each(|arn| self.allow(arn.clone(), READ_QUEUE.iter().copied()));
    }

    pub fn add_streams(&mut self, streams: &[Stream]) {
        for Stream { arn, .. } in streams {
            let is_kinesis = arn.contains(":kinesis:");
            self.allow(arn.clone(), if is_kinesis { READ_KINESIS } else { READ_CHANGES }.iter().copied());
            // These actions take no resource.
            self.allow("*".into(), [if is_kinesis { "kinesis:ListStreams" } else { "dynamodb:ListStreams" }]);
        }
    }

    fn allow(&mut self, arn: String, actions: impl IntoIterator<Item = &'static str>) {
        self.0.entry(arn).or_default().extend(actions);
    }

    /// As few documents as hold them, by the part of how many that each is. An ARN's part follows from
    /// the ARN alone, so that adding one never takes another out of its policy for a moment.
    pub fn documents(&self) -> BTreeMap<(u64, u64), Value> {
        let split = |count: u64| {
            let mut parts = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
            for (arn, actions) in &self.0 {
                parts.entry((spread([arn]) % count + 1, count)).or_default().entry(actions).or_default().push(arn);
            }
            BTreeMap::from_iter(parts.into_iter().map(|(part, statements)| (part, document(statements))))
        };
        let fits = |parts: &BTreeMap<_, Value>| parts.values().all(|it| it.to_string().len() <= MAX_POLICY_BYTES);
        (0..u64::BITS).map(|power| split(1 << power)).find(fits).expect("each ARN fits a policy by itself")
    }
}

fn document(statements: BTreeMap<&BTreeSet<&str>, Vec<&String>>) -> Value {
    let spell = |action: &&str| format!("{action}{}", if BATCHED.contains(action) { "*" } else { "" });
    let statement = |(actions, arns): (&BTreeSet<&str>, _)| json!({ "Effect": "Allow", "Action": Vec::from_iter(actions.iter().map(spell)), "Resource": arns });
    json!({ "Version": "2012-10-17", "Statement": Vec::from_iter(statements.into_iter().map(statement)) })
}
