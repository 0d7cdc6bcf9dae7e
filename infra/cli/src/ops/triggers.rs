//! The event source mappings that invoke a stack's functions.

use aws_sdk_lambda::types::EventSourceMappingConfiguration;

use super::deployment::Deployment;
use crate::exit::{Failure, Result};

pub(super) type Trigger = EventSourceMappingConfiguration;

pub(super) struct Triggers(pub Vec<Trigger>);

impl Triggers {
    /// Those of the function with the logical id `function`.
    pub async fn read(deployment: &Deployment, function: &str) -> Result<Self> {
        let lambda = aws_sdk_lambda::Client::new(deployment.aws.sdk_config());
        let request = lambda.list_event_source_mappings().function_name(deployment.function_name(function));
        let triggers = request.into_paginator().items().send().try_collect().await;
        triggers.map(Self).map_err(|error| Failure::of_call("lambda:ListEventSourceMappings", &error))
    }

    pub fn of(&self, source: &str) -> Vec<&Trigger> {
        let is_of =
            |trigger: &&Trigger| trigger.event_source_arn() == Some(source) && trigger.state() != Some("Deleting");
        self.0.iter().filter(is_of).collect()
    }

    pub fn is_live(&self, source: &str) -> bool {
        self.of(source).into_iter().any(is_enabled)
    }
}

pub(super) fn is_enabled(trigger: &Trigger) -> bool {
    !trigger.state().is_some_and(|state| state.starts_with("Disabl"))
}
