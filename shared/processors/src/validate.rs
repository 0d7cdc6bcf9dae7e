//! `validate`: cheap checks on a message's size and fields.

use std::sync::Arc;

use pontoon_core::expr::{Field, Value};
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::{Envelope, Fault, Next, Outcome, Processor, Reason, Size, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::message::check_size;
use crate::options::size;

pub(crate) struct ValidateType;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// A larger body is a dead letter.
    max_bytes: Option<Size>,
    /// Lets an empty body through.
    #[serde(default)]
    allow_empty: bool,
    /// Fields that must be present and not `null`.
    #[serde(default)]
    required: Vec<Field>,
}

#[async_trait]
impl ProcessorType for ValidateType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "validate"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        size("max_bytes", options.max_bytes)?;
        Ok(Arc::new(Validate { id: setup.id.to_owned(), options }))
    }
}

struct Validate {
    id: String,
    options: Options,
}

impl Validate {
    fn check(&self, envelope: &Envelope) -> Result<(), Fault> {
        check_size(envelope, "max_bytes", self.options.max_bytes)?;
        if envelope.body.is_empty() && !self.options.allow_empty {
            return Err(Fault::poison(Reason::VALIDATION_FAILED, "the body is empty"));
        }
        let missing = self.options.required.iter().filter(|field| field.values(envelope).iter().all(Value::is_null));
        let missing = missing.map(|field| format!("`{field}`")).collect::<Vec<_>>().join(", ");
        if missing.is_empty() {
            return Ok(());
        }
        Err(Fault::poison(Reason::VALIDATION_FAILED, format_args!("required, but missing or null: {missing}")))
    }
}

#[async_trait]
impl Processor for Validate {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        self.check(&envelope)?;
        next.run(envelope).await
    }
}
