//! `pontoon attach`: a CloudFormation template with the triggers, permissions and alarms that some
//! routes need of a deployed stack.

mod checks;
mod grants;
mod template;

use std::sync::Arc;

use pontoon_aws::Stream;
use pontoon_core::route::Route;

use self::grants::Grants;
use self::template::{Reader, Template};
use super::config::{Files, Loaded};
use super::deployment::{DRAINER, Deployment, INGRESS, REDRIVE};
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::needs::{SOURCES, foreign_sources};
use crate::cli::terminal::{counted, note, warn, write_out};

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
    let mut findings = checks::check(deployment, &reader, &routes, &sources).await?;
    let streams = checks::find_streams(deployment, &routes, &mut findings).await;
    findings.note();
    if findings.errors() > 0 {
        return Err(Exit::Failed.because(format!("{}, so there is no template", counted(findings.errors(), "error"))));
    }

    let template = build(deployment, &reader, &loaded, &routes, &sources, &streams).await?;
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
    streams: &[Stream],
) -> Result<Template> {
    let (mut template, mut roles) = (Template::default(), Vec::new());
    for id in [INGRESS, DRAINER, REDRIVE] {
        roles.push(role_name(deployment, id).await?);
    }
    let mut grants = Grants::to_deliver(loaded, routes, &deployment.settings)?;
    template.add_policies("Delivery", &grants, &roles[1..]);
    // A role takes ten policies, so ingress has one with everything and not a share of two.
    grants.add_sources(sources);
    grants.add_streams(streams);
    let needed_first = template.add_policies("Ingress", &grants, &roles[..1]);
    sources.iter().for_each(|arn| template.add_source(arn, reader, &needed_first));
    streams.iter().for_each(|stream| template.add_stream(stream, reader, &needed_first));
    Ok(template)
}

async fn role_name(deployment: &Deployment, function: &str) -> Result<String> {
    let role = deployment.function(function).await?.role;
    let arn = role.ok_or_else(|| Failure::unavailable(format!("{function} has no role")))?;
    Ok(arn.rsplit('/').next().unwrap_or_default().to_owned())
}
