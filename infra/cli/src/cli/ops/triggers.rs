//! The event source mappings that invoke a stack's functions.

use pontoon_core::route::addresses_of;
use pontoon_signed::services::lambda::{EventSourceMapping, Lambda};

use super::deployment::Deployment;
use crate::cli::exit::{Failure, Result};

pub(super) type Trigger = EventSourceMapping;

pub(super) struct Triggers(pub Vec<Trigger>);

impl Triggers {
    /// Those of the function with the logical id `function`.
    pub async fn read(deployment: &Deployment, function: &str) -> Result<Self> {
        let lambda = Lambda::new(deployment.aws.settings(None));
        let triggers = lambda.list_event_source_mappings(deployment.function_name(function)).await;
        triggers.map(Self).map_err(|error| Failure::of_call("lambda:ListEventSourceMappings", &error))
    }

    /// The ARNs of what they read.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|trigger| trigger.event_source_arn.as_deref())
    }

    /// Those that read `source` or, if that is a table, any of its streams.
    pub fn of(&self, source: &str) -> Vec<&Trigger> {
        let is_of = |trigger: &&Trigger| {
            trigger.event_source_arn.iter().flat_map(|arn| addresses_of(arn)).any(|address| address == source)
                && trigger.state.as_deref() != Some("Deleting")
        };
        self.0.iter().filter(is_of).collect()
    }

    pub fn is_live(&self, source: &str) -> bool {
        self.of(source).into_iter().any(is_enabled)
    }
}

pub(super) fn is_enabled(trigger: &Trigger) -> bool {
    !trigger.state.as_deref().is_some_and(|state| state.starts_with("Disabl"))
}
