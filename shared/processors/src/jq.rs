//! `jq`: makes the new body with a jq program. No output filters the message out, and several split it.

use std::sync::Arc;

use pontoon_core::expr::{Jq, Raw};
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::{Envelope, Fault, Next, Outcome, Processor, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) struct JqType;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// Its input is the body. It also has `$headers`, `$meta`, `$subject`, `$id` and `$sent_at`.
    program: Jq,
    /// An output that is a string is written without quotes.
    #[serde(default)]
    raw: bool,
    /// The input is the whole body as one string, for a body that is not JSON.
    #[serde(default)]
    raw_input: bool,
}

#[async_trait]
impl ProcessorType for JqType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "jq"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let mut raw = Raw::default();
        (raw.input, raw.output) = (options.raw_input, options.raw);
        Ok(Arc::new(Program { id: setup.id.to_owned(), program: options.program, raw }))
    }
}

struct Program {
    id: String,
    program: Jq,
    raw: Raw,
}

#[async_trait]
impl Processor for Program {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, mut envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let mut bodies = self.program.outputs(&envelope, self.raw)?;
        match bodies.len() {
            0 => Err(Fault::filtered("the program has no output for it")),
            1 => {
                envelope.replace_body(bodies.remove(0));
                next.run(envelope).await
            }
            _ => next.split(envelope.with_each_body(bodies)).await,
        }
    }
}
