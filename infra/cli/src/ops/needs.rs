//! What a config needs of a deployed stack's parameters, beside what they hold.

use pontoon_core::route::Config;
use serde::Serialize;

use super::deployment::Deployment;
use super::output::Page;
use crate::needs::parameters;

/// The values that the template's parameters need.
#[derive(Serialize)]
pub(super) struct Needs {
    destination_arns: Vec<String>,
    source_queue_arns: Vec<String>,
    /// Those of both that the stack's parameters do not list.
    unlisted: Vec<String>,
}

impl Needs {
    pub fn of(config: &Config, deployment: &Deployment) -> Self {
        let [(_, source_queue_arns), (_, destination_arns)] = parameters(config, &deployment.settings.stack);
        let unlisted = [("DestinationArns", &destination_arns), ("SourceQueueArns", &source_queue_arns)]
            .into_iter()
            .flat_map(|(parameter, arns)| arns.iter().map(move |arn| (parameter, arn)))
            .filter(|(parameter, arn)| !deployment.parameter(parameter).contains(&arn.as_str()))
            .map(|(_, arn)| arn.clone())
            .collect();
        Self { destination_arns, source_queue_arns, unlisted }
    }

    pub fn write(&self, page: &mut Page) {
        if self.destination_arns.is_empty() {
            page.line("The routes need no DestinationArns.");
        } else {
            page.line(format!("The routes need DestinationArns={}", self.destination_arns.join(",")));
        }
        if !self.source_queue_arns.is_empty() {
            page.line(format!("The routes need SourceQueueArns={}", self.source_queue_arns.join(",")));
        }
        if !self.unlisted.is_empty() {
            page.line(format!("The stack's parameters do not list {}.", self.unlisted.join(", ")));
            page.line("Pass them to `sam deploy --parameter-overrides`, and check with `pontoon doctor`.");
        }
    }
}
