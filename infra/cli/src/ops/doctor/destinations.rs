//! Whether each AWS destination exists, and whether the functions may send to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use aws_sdk_lambda::error::ProvideErrorMetadata;
use pontoon_core::route::Route;

use crate::exit::{Failure, Result};
use crate::needs::destinations;
use crate::ops::deployment::{DRAINER, Deployment, INGRESS, REDRIVE, sdk_config_in};
use crate::ops::findings::Findings;
use crate::ops::iam::Iam;
use crate::ops::queue::Queue;

const DESCRIBE_BUS: &str = "events:DescribeEventBus";

pub(super) async fn check(deployment: &Deployment, routes: &[Arc<Route>], findings: &mut Findings) {
    let mut roles = BTreeMap::<String, Vec<&str>>::new();
    for id in [INGRESS, DRAINER, REDRIVE] {
        if let Some(role) = findings.checked(id, deployment.function(id).await).and_then(|function| function.role) {
            roles.entry(role).or_default().push(id);
        }
    }
    let (iam, stack) = (Iam::new(deployment), &deployment.settings.stack);
    for (arn, used) in destinations(routes, stack) {
        let routes = Vec::from_iter(used.routes).join(", ");
        let is_foreign_bus = arn.contains(":event-bus/") && arn.split(':').nth(4) != Some(&stack.account);
        match is_missing(deployment, &arn).await {
            // AWS does not say that another account's bus can be described, so no answer is trusted.
            Ok(true) | Err(_) if is_foreign_bus => {
                if used.actions.contains(DESCRIBE_BUS) {
                    let problem =
                        format!("it cannot be described from here, which these routes do before they send: {routes}");
                    let fix = format!(
                        "if it exists, allow {DESCRIBE_BUS} in its policy, or give the sender `verify_bus: false`"
                    );
                    findings.error("bus_unverified", &arn, problem, fix);
                }
            }
            Ok(true) => {
                let problem = format!("it does not exist, and these routes send to it: {routes}");
                findings.error("destination_missing", &arn, problem, "create it, or correct the sender");
            }
            other => _ = findings.checked(&arn, other),
        }
        let denials = async {
            let mut denials = Vec::new();
            for (role, functions) in &roles {
                for action in &used.actions {
                    if !iam.allows(role, action, &arn).await? {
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
                "deploy what `pontoon attach` prints, or add the ARN to the stack's DestinationArns",
            );
        }
    }
}

/// An MQTT topic needs no creating, and a templated name is not known until a message gives it.
async fn is_missing(deployment: &Deployment, arn: &str) -> Result<bool> {
    let ["arn", _, service, region, ..] = arn.split(':').collect::<Vec<_>>()[..] else { return Ok(false) };
    let config = sdk_config_in(&deployment.aws, region);
    match service {
        _ if arn.contains('*') => Ok(false),
        "sqs" => Ok(Queue::read(&deployment.aws, arn).await?.is_none()),
        "sns" => {
            let reply = aws_sdk_sns::Client::new(&config).get_topic_attributes().topic_arn(arn).send().await;
            says_missing("sns:GetTopicAttributes", reply.err())
        }
        "events" => {
            let reply = aws_sdk_eventbridge::Client::new(&config).describe_event_bus().name(arn).send().await;
            says_missing(DESCRIBE_BUS, reply.err())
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
