//! What would fail the deploy of an attachment, or repeat its messages.

use std::sync::Arc;

use pontoon_aws::Stream;
use pontoon_core::route::{Route, is_fifo};

use super::role_name;
use super::template::Reader;
use crate::cli::exit::Result;
use crate::cli::needs::streams;
use crate::cli::ops::deployment::{Deployment, INGRESS};
use crate::cli::ops::doctor::queues::{check_budget, check_region, check_visibility};
use crate::cli::ops::doctor::streams::describe;
use crate::cli::ops::findings::Findings;
use crate::cli::ops::iam::Iam;
use crate::cli::ops::preflight::check_batch;
use crate::cli::ops::queue::Queue;
use crate::cli::ops::triggers::Triggers;

const MANAGED_POLICY_QUOTA: usize = 10;

/// Only what is certain is an error. A queue may be made by the same
/// pipeline, or belong to an account that the caller cannot read.
pub(super) async fn check(
    deployment: &Deployment,
    reader: &Reader,
    routes: &[Arc<Route>],
    sources: &[String],
) -> Result<Findings> {
    let (stack, mut findings) = (&deployment.settings.stack, Findings::default());
    let timeout = deployment.function(INGRESS).await?.timeout.unwrap_or(0);
    let mut queues = Vec::new();
    for (arn, queue) in Queue::read_all(&deployment.aws, sources).await {
        match findings.checked(arn, queue) {
            Some(Some(queue)) => queues.push((arn, queue)),
            Some(None) => findings.warning(
                "source_missing",
                arn,
                "the queue does not exist",
                "create it before this template is deployed",
            ),
            None => {}
        }
    }
    for (arn, queue) in &queues {
        let readers = routes.iter().filter(|route| stack.queue_arn(&route.receiver.queue) == **arn);
        readers.for_each(|route| check_budget(arn, queue, route, &mut findings));
        if let Some(key) = queue.customer_key().filter(|key| !deployment.parameter("KmsKeyArns").contains(key)) {
            let problem = format!("it is encrypted with the key {key}, which ingress may not be allowed to use");
            findings.warning("kms_key", arn, problem, "see that the stack's KmsKeyArns has the key's ARN");
        }
    }
    let checked = check_neighbours(deployment, sources, &mut findings).await;
    findings.checked("what is attached already", checked);
    findings.soften();

    sources.iter().for_each(|arn| check_region(arn, &stack.region, &mut findings));
    if !sources.iter().all(|arn| is_fifo(arn)) {
        check_batch("Source", reader.batch_size, reader.batch_window, &mut findings);
    }
    queues.iter().for_each(|(arn, queue)| check_visibility(arn, queue, timeout, reader.batch(arn).1, &mut findings));
    Ok(findings)
}

/// The streams that `routes` read. A Kinesis stream may be made by the same pipeline, but a table's must be there, since
/// its ARN cannot be guessed.
pub(super) async fn find_streams(
    deployment: &Deployment,
    routes: &[Arc<Route>],
    findings: &mut Findings,
) -> Vec<Stream> {
    let mut found = Vec::new();
    for address in streams(routes) {
        check_region(address, &deployment.settings.stack.region, findings);
        let mut own = Findings::default();
        let stream = describe(deployment, address, &mut own).await.or_else(|| Stream::presumed(address));
        if stream.is_some() {
            own.soften();
        } else if own.errors() == 0 {
            own.error("stream_unknown", address, "its stream's ARN is not known", "allow dynamodb:DescribeTable on it");
        }
        findings.append(own);
        found.extend(stream);
    }
    found
}

/// What other stacks have attached can fail this one's deploy. Nothing says which stack made a
/// trigger or a policy, so these are warnings.
async fn check_neighbours(deployment: &Deployment, sources: &[String], findings: &mut Findings) -> Result<()> {
    let (triggers, config) = (Triggers::read(deployment, INGRESS).await?, deployment.config().await?);
    let routes = config.iter().flat_map(|config| &config.routes);
    let routed: Vec<_> = routes.map(|route| deployment.settings.stack.queue_arn(&route.receiver.queue)).collect();
    let triggered: Vec<_> = sources.iter().filter(|arn| !triggers.of(arn).is_empty()).collect();
    for arn in triggered.iter().filter(|arn| !routed.contains(arn)) {
        let problem = "it has a trigger already, and Lambda refuses a second";
        findings.warning("trigger_exists", arn, problem, "if another stack made it, remove it from that one first");
    }
    // With none of its triggers in place, this is probably a new stack, which brings a new policy.
    if triggered.is_empty() {
        let role = role_name(deployment, INGRESS).await?;
        let count = Iam::new(deployment).managed_policies(&role).await?;
        if count >= MANAGED_POLICY_QUOTA {
            let problem = format!("it has {count} managed policies, and IAM's default quota is {MANAGED_POLICY_QUOTA}");
            findings.warning(
                "policy_quota",
                &role,
                problem,
                "raise the quota, or attach several teams' files together",
            );
        }
    }
    Ok(())
}
