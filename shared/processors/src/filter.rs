//! `filter`: keeps, drops or diverts the messages that meet every condition.

use std::sync::Arc;

use pontoon_core::expr::Condition;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::json_schema::{Id, OptionsSchema};
use pontoon_core::{Envelope, Fault, Next, Outcome, Processor, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) struct FilterType;

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("required" = ["conditions", "action"]))]
pub(crate) struct Options {
    /// A message matches if all of them hold.
    #[serde(default)]
    #[schemars(length(min = 1))]
    conditions: Vec<Condition>,
    /// What to do with a match. `pass` filters out all the others.
    // It has no default, since a wrong guess would discard the very messages that were wanted.
    action: Action,
    /// For `route`: the binding that matches go to.
    #[schemars(with = "Option<Id>")]
    route_to: Option<String>,
    /// Swaps matches and the others.
    #[serde(default)]
    invert: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Pass,
    Drop,
    Route,
}

#[async_trait]
impl ProcessorType for FilterType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "filter"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        match (options.action, &options.route_to) {
            _ if options.conditions.is_empty() => {
                Err(SetupError::invalid("conditions", "a filter needs at least one entry in `conditions`"))
            }
            (Action::Route, None) => {
                Err(SetupError::invalid("action", "`action: route` needs a binding in `route_to`"))
            }
            (Action::Pass | Action::Drop, Some(_)) => {
                Err(SetupError::invalid("route_to", "`route_to` applies only with `action: route`"))
            }
            _ => Ok(Arc::new(Filter { id: setup.id.to_owned(), options })),
        }
    }
}

struct Filter {
    id: String,
    options: Options,
}

#[async_trait]
impl Processor for Filter {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let Options { conditions, action, route_to, invert } = &self.options;
        let failed = conditions.iter().find(|condition| !condition.holds(&envelope));
        let matches = failed.is_none() != *invert;
        let filtered = |why: &str| match failed {
            Some(condition) => Fault::filtered(format_args!("{why}: `{condition}` does not hold")),
            None => Fault::filtered(format_args!("{why}: every condition holds")),
        };
        match (action, route_to) {
            (Action::Pass, _) if !matches => Err(filtered("it does not match a filter that passes matches")),
            (Action::Drop, _) if matches => Err(filtered("it matches a filter that drops matches")),
            (Action::Route, Some(binding)) if matches => next.to_binding(binding).run(envelope).await,
            _ => next.run(envelope).await,
        }
    }

    fn bindings(&self) -> Vec<&str> {
        self.options.route_to.as_deref().into_iter().collect()
    }
}
