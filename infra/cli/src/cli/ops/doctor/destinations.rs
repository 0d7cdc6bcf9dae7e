//! Whether each AWS resource that the routes use exists, and whether the functions may use it.

use std::collections::BTreeMap;

use pontoon_core::access::{Grant, Presence};
use pontoon_core::port::config::Compiled;

use super::ATTACH;
use crate::cli::exit::Failure;
use crate::cli::needs::{destinations, other_resources};
use crate::cli::ops::deployment::{DRAINER, Deployment, INGRESS, REDRIVE};
use crate::cli::ops::findings::Findings;
use crate::cli::ops::iam::Iam;

/// How findings speak of one kind of resource.
struct Words {
    verb: &'static str,
    if_missing: &'static str,
    if_denied: &'static str,
}

const DESTINATION: Words = Words {
    verb: "send to",
    if_missing: "create it, or correct the sender",
    if_denied: "deploy what `pontoon attach` prints, or add the ARN to the stack's DestinationArns",
};
const OTHER: Words =
    Words { verb: "use", if_missing: "create it, or correct the option that names it", if_denied: ATTACH };

pub(super) async fn check(deployment: &Deployment, compiled: &Compiled, findings: &mut Findings) {
    let mut roles = BTreeMap::<String, Vec<&str>>::new();
    for id in [INGRESS, DRAINER, REDRIVE] {
        if let Some(role) = findings.checked(id, deployment.function(id).await).and_then(|function| function.role) {
            roles.entry(role).or_default().push(id);
        }
    }
    let (iam, stack) = (Iam::new(deployment), &deployment.settings.stack);
    let compiler = deployment.compiler(deployment.resources());
    let routes = &compiled.config.routes;
    let sent_to = destinations(routes, stack).into_iter().map(|resource| (resource, &DESTINATION));
    for ((arn, used), words) in
        sent_to.chain(other_resources(routes, compiled).into_iter().map(|resource| (resource, &OTHER)))
    {
        let users = format!("these routes {} it: {}", words.verb, Vec::from_iter(used.routes).join(", "));
        // Objects are not there until they are written, but their bucket must be.
        let bucket = arn.split_once('/').filter(|(bucket, key)| bucket.contains(":s3:::") && key.ends_with('*'));
        let grant = Grant::new(bucket.map_or(&*arn, |(bucket, _)| bucket), used.actions.iter().copied());
        // A templated name is not known until a message gives it.
        let presence = if grant.arn.contains('*') { None } else { compiler.registry().probe(&grant, stack).await };
        match presence {
            Some(Presence::Missing) => {
                findings.error(
                    "destination_missing",
                    &arn,
                    format!("it does not exist, and {users}"),
                    words.if_missing,
                );
            }
            Some(Presence::Faulty { check, problem, fix }) => {
                findings.error(check, &arn, format!("{problem}, and {users}"), fix);
            }
            Some(Presence::Unknown(cause)) => _ = findings.checked::<()>(&arn, Err(Failure::unavailable(cause))),
            _ => {}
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
            let problem = format!("IAM denies {}, and {users}", denials.join(", "));
            findings.error("destination_denied", &arn, problem, words.if_denied);
        }
    }
}
