//! Whether each AWS destination exists, and whether the functions may send to it.

use std::collections::BTreeMap;

use aws_sdk_lambda::error::ProvideErrorMetadata;
use pontoon_aws::SignedClient;
use pontoon_core::route::Config;

use super::Findings;
use crate::exit::{Failure, Result};
use crate::needs::destinations;
use crate::ops::deployment::{DRAINER, Deployment, INGRESS, REDRIVE};

pub(super) async fn check(deployment: &Deployment, config: &Config, findings: &mut Findings) {
    let mut roles = BTreeMap::<String, Vec<&str>>::new();
    for id in [INGRESS, DRAINER, REDRIVE] {
        if let Some(role) = findings.checked(id, deployment.function(id).await).and_then(|function| function.role) {
            roles.entry(role).or_default().push(id);
        }
    }
    let iam = SignedClient::iam(&deployment.aws, &deployment.settings.stack.partition);
    for (arn, used) in destinations(config) {
        let routes = Vec::from_iter(used.routes).join(", ");
        if findings.checked(&arn, is_missing(deployment, &arn).await) == Some(true) {
            let problem = format!("it does not exist, and these routes send to it: {routes}");
            findings.error("destination_missing", &arn, problem, "create it, or correct the sender");
        }
        let denials = async {
            let mut denials = Vec::new();
            for (role, functions) in &roles {
                for action in &used.actions {
                    if !is_allowed(&iam, role, action, &arn).await? {
                        denials.push(format!("{action} to {}", functions.join(" and ")));
                    }
                }
            }
            Ok(denials)
        };
        if let Some(denials) = findings.checked(&arn, denials.await).filter(|denials| !denials.is_empty()) {
            let problem = format!("IAM denies {}, and these routes send to it: {routes}", denials.join(", "));
            findings.error(
                "destination_denied",
                &arn,
                problem,
                "add the ARN to the stack's DestinationArns, and deploy",
            );
        }
    }
}

/// An MQTT topic needs no creating, and a templated name is not known until a message gives it.
async fn is_missing(deployment: &Deployment, arn: &str) -> Result<bool> {
    let ["arn", _, service, region, ..] = arn.split(':').collect::<Vec<_>>()[..] else { return Ok(false) };
    let config = deployment.sdk_config_in(region);
    match service {
        _ if arn.contains('*') => Ok(false),
        "sqs" => Ok(deployment.queue(arn).await?.is_none()),
        "sns" => {
            let reply = aws_sdk_sns::Client::new(&config).get_topic_attributes().topic_arn(arn).send().await;
            says_missing("sns:GetTopicAttributes", reply.err())
        }
        "events" => {
            let reply = aws_sdk_eventbridge::Client::new(&config).describe_event_bus().name(arn).send().await;
            says_missing("events:DescribeEventBus", reply.err())
        }
        _ => Ok(false),
    }
}

fn says_missing(action: &str, error: Option<impl ProvideErrorMetadata + std::error::Error>) -> Result<bool> {
    match error {
        None => Ok(false),
        Some(error) if error.code().is_some_and(|code| code.contains("NotFound")) => Ok(true),
        Some(error) => Err(Failure::of_call(action, &error)),
    }
}

/// By the role's own policies. A policy on the destination is not looked at.
async fn is_allowed(iam: &SignedClient, role: &str, action: &str, arn: &str) -> Result<bool> {
    const ACTION: &str = "iam:SimulatePrincipalPolicy";
    let form = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs([("Action", "SimulatePrincipalPolicy"), ("Version", "2010-05-08"), ("PolicySourceArn", role)])
        .extend_pairs([("ActionNames.member.1", action), ("ResourceArns.member.1", &arn.replace('*', "any"))])
        .finish();
    let reply = iam.request("POST", "/", &[("content-type", "application/x-www-form-urlencoded")], form).await;
    let xml = reply.and_then(|reply| reply.success(ACTION)).map_err(|fault| Failure::unavailable(fault.detail))?;
    let xml = String::from_utf8_lossy(&xml);
    let (_, decision) =
        xml.split_once("<EvalDecision>").ok_or_else(|| Failure::unavailable(format!("{ACTION}: no decision")))?;
    Ok(decision.starts_with("allowed<"))
}
