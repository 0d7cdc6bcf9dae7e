//! What routes need of a deployed stack's parameters, beside what those hold.

use std::sync::Arc;

use pontoon_core::port::config::Compiled;
use pontoon_core::route::Route;
use serde::Serialize;

use super::deployment::{Deployment, INGRESS};
use super::iam::Iam;
use super::output::Page;
use super::triggers::Triggers;
use crate::cli::needs::{
    DESTINATIONS, SOURCES, Use, foreign_sources, placed, to_be_listed, too_long, webhooks_parameter,
};

#[derive(Serialize)]
pub(crate) struct Needs {
    destination_arns: Vec<String>,
    source_queue_arns: Vec<String>,
    /// Those of both that the stack's parameters do not list, and that are not known to be attached.
    unlisted: Vec<String>,
    /// Each parameter as it is deployed, with those added.
    #[serde(serialize_with = "as_map")]
    parameters: Vec<(&'static str, String)>,
}

fn as_map<S: serde::Serializer>(pairs: &[(&str, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

impl Needs {
    pub async fn of(routes: &[Arc<Route>], compiled: &Compiled, deployment: &Deployment) -> Self {
        let stack = &deployment.settings.stack;
        let (sources, destinations) = (foreign_sources(routes, stack), to_be_listed(routes, compiled, stack));
        let mut more_sources: Vec<_> = sources.iter().filter(|arn| !deployment.lists(SOURCES, arn)).collect();
        if !more_sources.is_empty()
            && let Ok(triggers) = Triggers::read(deployment, INGRESS).await
        {
            more_sources.retain(|arn| triggers.of(arn).is_empty());
        }
        let more_destinations =
            denied(deployment, destinations.iter().filter(|it| !deployment.lists(DESTINATIONS, it.0))).await;

        let lists = [(SOURCES, &more_sources), (DESTINATIONS, &more_destinations)];
        let values = lists.map(|(name, more)| (name, placed(deployment.parameter(name), more.iter().copied())));
        Self {
            unlisted: more_destinations.into_iter().chain(more_sources).cloned().collect(),
            parameters: values
                .into_iter()
                .filter(|(_, value)| !value.is_empty())
                .chain(webhooks_parameter(routes))
                .collect(),
            destination_arns: destinations.into_keys().collect(),
            source_queue_arns: sources,
        }
    }

    pub fn parameters(self) -> Vec<(&'static str, String)> {
        self.parameters
    }

    pub(super) fn write(&self, page: &mut Page) {
        if self.parameters.iter().all(|(name, _)| *name != DESTINATIONS) {
            let are_attached =
                if self.destination_arns.is_empty() { "" } else { " The stack may send to theirs already." };
            page.line(format!("The routes need no DestinationArns.{are_attached}"));
        }
        for (name, value) in &self.parameters {
            page.line(too_long(name, value).unwrap_or_else(|| format!("The routes need {name}={value}")));
        }
        if !self.unlisted.is_empty() {
            page.line(format!("The stack's parameters do not list {}.", self.unlisted.join(", ")));
            page.line("Deploy what `pontoon attach` prints, or pass those parameters to `sam deploy`. Then run `pontoon doctor`.");
        }
    }
}

/// Those of `destinations` that ingress is not known to be allowed.
async fn denied<'a>(
    deployment: &Deployment,
    destinations: impl Iterator<Item = (&'a String, &'a Use)>,
) -> Vec<&'a String> {
    let (iam, mut denied) = (Iam::new(deployment), Vec::new());
    let mut role = deployment.function(INGRESS).await.ok().and_then(|function| function.role);
    for (arn, used) in destinations {
        let allowed = match (&role, used.actions.last()) {
            (Some(role), Some(action)) => iam.allows(role, action, arn).await,
            _ => Ok(false),
        };
        // A caller who may not ask is not made to wait for each refusal.
        role.take_if(|_| allowed.is_err());
        denied.extend((!allowed.unwrap_or(false)).then_some(arn));
    }
    denied
}
