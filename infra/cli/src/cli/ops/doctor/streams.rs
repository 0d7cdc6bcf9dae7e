//! Whether each stream that a route reads is there, and whether its trigger can lose a record.

use std::sync::Arc;

use pontoon_aws::Stream;
use pontoon_core::route::{Route, addresses_of};
use pontoon_signed::services::s3::Bucket;

use super::ATTACH;
use super::sources::{check_trigger, update_command};
use crate::cli::exit::{Failure, Result};
use crate::cli::needs::streams;
use crate::cli::ops::deployment::{Deployment, INGRESS};
use crate::cli::ops::findings::Findings;
use crate::cli::ops::triggers::{Trigger, Triggers};

/// Where Lambda writes to a bucket that is a trigger's destination for failures.
const GIVEN_UP_PREFIX: &str = "aws/lambda/";

pub(super) async fn check(
    deployment: &Deployment,
    routes: &[Arc<Route>],
    triggers: &Triggers,
    findings: &mut Findings,
) {
    let addresses = streams(routes);
    for address in &addresses {
        let Some(stream) = describe(deployment, address, findings).await else { continue };
        let own = triggers.of(&stream.arn);
        if own.is_empty() {
            findings.error(
                "no_trigger",
                &stream.arn,
                "it has no trigger, so nothing hands its records to ingress",
                ATTACH,
            );
        }
        for trigger in own {
            check_trigger(&stream.arn, trigger, findings);
            check_giving_up(&stream.arn, trigger, findings);
        }
    }
    let triggered = Vec::from_iter(triggers.sources().filter(|arn| Stream::is_address(arn)));
    for arn in triggered.iter().filter(|arn| addresses_of(arn).all(|it| !addresses.contains(it))) {
        let problem = "it has a trigger and no route, so its shards stand still until their records expire";
        findings.error("no_route", arn, problem, "add a receiver and a route for it, or remove its trigger");
    }
    if !(addresses.is_empty() && triggered.is_empty()) {
        let checked = check_given_up(deployment, findings).await;
        findings.checked("what Lambda has given up on", checked);
    }
}

/// Reports what is wrong with the stream itself.
pub(in crate::cli::ops) async fn describe(
    deployment: &Deployment,
    address: &str,
    findings: &mut Findings,
) -> Option<Stream> {
    let described = Stream::describe(&deployment.aws, address).await.map_err(Failure::unavailable);
    let Some(stream) = findings.checked(address, described)? else {
        let problem = "it does not exist, or is a table that has no stream";
        findings.error(
            "source_missing",
            address,
            problem,
            "create it, switch the table's stream on, or correct its name",
        );
        return None;
    };
    if stream.ignores_keys {
        let problem = "it spreads records over its shards whatever their keys, so a key's order is not kept";
        findings.warning("stream_order", address, problem, "change its RecordDistributionStrategy from AUTO");
    }
    if stream.has_keys_only {
        let problem = "its stream has keys only, so `new` and `old` are always null";
        findings.warning("stream_view", address, problem, "give the table a stream of NEW_AND_OLD_IMAGES");
    }
    Some(stream)
}

fn check_giving_up(arn: &str, trigger: &Trigger, findings: &mut Findings) {
    match trigger.on_failure() {
        None => {
            let problem = "its trigger has no destination for failures, so what Lambda gives up on leaves no trace";
            findings.error("no_failure_destination", arn, problem, ATTACH);
        }
        Some(destination) if !destination.contains(":s3:::") => {
            let problem =
                "its trigger's destination for failures is no bucket, so it gets no record, only their numbers";
            findings.warning("failure_destination", arn, problem, ATTACH);
        }
        Some(_) => {}
    }
    if let Some(retries) = trigger.maximum_retry_attempts.filter(|retries| *retries >= 0) {
        let problem =
            format!("Lambda gives a batch up after {retries} retries, which a short outage of a store uses up");
        let fix = format!("{} --maximum-retry-attempts -1", update_command(trigger));
        findings.warning("stream_retries", arn, problem, fix);
    }
    if trigger.starting_position.as_deref() == Some("LATEST") {
        let problem = "its trigger starts at LATEST, which can miss records while the trigger is made or changed";
        findings.warning("starting_position", arn, problem, ATTACH);
    }
}

async fn check_given_up(deployment: &Deployment, findings: &mut Findings) -> Result<()> {
    let name = &deployment.settings.tables.bucket;
    let listed = Bucket::new(deployment.aws.settings(None), name).list_objects(GIVEN_UP_PREFIX, 1).await;
    if let Some(key) = listed.map_err(|error| Failure::of_call("s3:ListBucket", &error))?.first() {
        let fix = format!(
            "invoke {} with each object's `payload`, and delete the object once no failure is listed",
            deployment.function_name(INGRESS)
        );
        let problem = format!("Lambda has given up on a stream's records and left them here, as in {key}");
        findings.error("records_given_up", &format!("s3://{name}/{GIVEN_UP_PREFIX}"), problem, fix);
    }
    Ok(())
}
