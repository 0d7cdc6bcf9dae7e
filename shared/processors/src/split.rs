//! `split`: makes a part of each value that a JSONPath selects.

use std::sync::Arc;

use pontoon_core::expr::{JsonPath, TooCostly, Value, output_limit};
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::part::MAX_PARTS;
use pontoon_core::{Bytes, Envelope, Fault, Next, Outcome, Processor, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) struct SplitType;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// A JSONPath such as `$.items[*]`. One that names a single array, such as `$.items`, stands for its items.
    #[schemars(with = "String")]
    path: JsonPath,
    /// A part that is a string is written without quotes.
    #[serde(default)]
    raw: bool,
}

#[async_trait]
impl ProcessorType for SplitType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "split"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let Options { path, raw } = options;
        let items = path.is_singular().then(|| format!("{path}[*]").parse()).transpose();
        let items = items.map_err(|flaw: String| SetupError::invalid("path", flaw))?;
        Ok(Arc::new(Split { id: setup.id.to_owned(), path, items, raw }))
    }
}

struct Split {
    id: String,
    path: JsonPath,
    /// The items of what `path` selects, if that is one value at most.
    items: Option<JsonPath>,
    raw: bool,
}

impl Split {
    fn bodies(&self, envelope: &Envelope) -> Result<Vec<Bytes>, Fault> {
        let mut values = self.path.select_in(envelope);
        if let Some(items) = self.items.as_ref().filter(|_| values.iter().any(|it| it.get().starts_with('['))) {
            values = items.select_in(envelope);
        }
        let limit = output_limit(&envelope.body);
        if values.is_empty() {
            return Err(Fault::filtered(format_args!("`{}` selects nothing", self.path)));
        } else if values.len() > MAX_PARTS {
            return Err(TooCostly::Parts(MAX_PARTS).into());
        } else if values.iter().map(|value| value.get().len()).sum::<usize>() > limit {
            return Err(TooCostly::Output(limit).into());
        }
        let body = |json| match self.raw.then(|| Value::from_json(json)) {
            Some(Value::Text(text)) => text.into_owned().into(),
            _ => Bytes::copy_from_slice(json.get().as_bytes()),
        };
        Ok(values.into_iter().map(body).collect())
    }
}

#[async_trait]
impl Processor for Split {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let bodies = self.bodies(&envelope)?;
        next.split(envelope.with_each_body(bodies)).await
    }
}
