//! `pontoon attach`: a CloudFormation template with the triggers, permissions and alarms that some
//! routes need of a deployed stack.

mod grants;
mod template;

use std::sync::Arc;

use pontoon_core::route::{Route, is_fifo};

use self::grants::Grants;
use self::template::{Reader, Template};
use super::config::{Files, Loaded};
use super::deployment::{DRAINER, Deployment, INGRESS, REDRIVE};
use super::doctor::queues::{check_budget, check_region, check_visibility};
use super::findings::Findings;
use super::preflight::check_batch;
use super::queue::Queue;
use crate::exit::{Exit, Failure, Result};
use crate::needs::{SOURCES, foreign_sources};
use crate::terminal::{counted, note, warn, write_out};

pub(super) async fn run(deployment: &Deployment, files: &Files) -> Result {
    let (owner, stack) = (files.owner.name.as_deref(), &deployment.settings.stack);
    // An owner's routes may use what others define. Files without an owner stand alone.
    let (held, others): (Vec<_>, Vec<_>) =
        deployment.documents().await?.into_iter().partition(|it| it.owner() == owner);
    let loaded = files.load(deployment, Vec::new(), held, if owner.is_some() { others } else { Vec::new() }).await?;
    loaded.compiled.config.warnings.iter().for_each(warn);
    let routes = loaded.routes_of(&files.owner);

    let (listed, sources): (Vec<_>, Vec<_>) =
        foreign_sources(&routes, stack).into_iter().partition(|arn| deployment.lists(SOURCES, arn));
    listed.iter().for_each(|arn| note(format_args!("{arn} is left out, since {SOURCES} lists it.")));
    let reader = Reader::of(deployment);
    let findings = check(deployment, &reader, &routes, &sources).await?;
    findings.note();
    if findings.errors() > 0 {
        return Err(Exit::Failed.because(format!("{}, so there is no template", counted(findings.errors(), "error"))));
    }

    let template = build(deployment, &reader, &loaded, &routes, &sources).await?;
    write_out(&template.into_text(&format!(
        "Attaches {} to the Pontoon stack {}",
        owner.unwrap_or("routes"),
        stack.name
    ))?)?;
    Ok(Exit::Done)
}

async fn build(
    deployment: &Deployment,
    reader: &Reader,
    loaded: &Loaded,
    routes: &[Arc<Route>],
    sources: &[String],
) -> Result<Template> {
    let (mut template, mut roles) = (Template::default(), Vec::new());
    for id in [INGRESS, DRAINER, REDRIVE] {
        let arn =
            deployment.function(id).await?.role.ok_or_else(|| Failure::unavailable(format!("{id} has no role")))?;
        roles.push(arn.rsplit('/').next().unwrap_or_default().to_owned());
    }
    let mut grants = Grants::to_deliver(loaded, routes, &deployment.settings)?;
    template.add_policies("Delivery", &grants, &roles[1..]);
    // A role takes ten policies, so ingress has one with everything and not a share of two.
    grants.add_sources(sources);
    let needed_first = template.add_policies("Ingress", &grants, &roles[..1]);
    sources.iter().for_each(|arn| template.add_source(arn, reader, &needed_first));
    Ok(template)
}

/// Only what would fail the deploy or repeat messages is an error. A queue may be made by the same
/// pipeline, or belong to an account that the caller cannot read.
async fn check(
    deployment: &Deployment,
    reader: &Reader,
    routes: &[Arc<Route>],
    sources: &[String],
) -> Result<Findings> {
    let (stack, mut findings) = (&deployment.settings.stack, Findings::default());
    let timeout = deployment.function(INGRESS).await?.timeout().map_or(0, |seconds| seconds.unsigned_abs().into());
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
    findings.soften();

    sources.iter().for_each(|arn| check_region(arn, &stack.region, &mut findings));
    if !sources.iter().all(|arn| is_fifo(arn)) {
        check_batch("Source", reader.batch_size, reader.batch_window, &mut findings);
    }
    queues.iter().for_each(|(arn, queue)| check_visibility(arn, queue, timeout, reader.batch(arn).1, &mut findings));
    Ok(findings)
}
