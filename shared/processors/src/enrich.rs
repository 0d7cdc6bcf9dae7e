//! `enrich`: sets headers from templates, and removes others.

use std::collections::BTreeMap;
use std::sync::Arc;

use pontoon_core::expr::Template;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::{Envelope, Fault, Header, Next, Outcome, Processor, Reason, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::options::writable_header;

pub(crate) struct EnrichType;

/// Give `set`, `remove` or both.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// Headers to set.
    #[serde(default)]
    set: BTreeMap<String, Template>,
    /// Headers to remove.
    #[serde(default)]
    remove: Vec<String>,
}

#[async_trait]
impl ProcessorType for EnrichType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "enrich"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        if options.set.is_empty() && options.remove.is_empty() {
            return Err(SetupError::invalid("", "`enrich` needs `set` or `remove`"));
        }
        let header = |option, name: &str| {
            writable_header(name.strip_prefix("header.").unwrap_or(name))
                .map_err(|flaw| SetupError::invalid(option, flaw))
        };
        let set = options.set.into_iter().map(|(name, template)| Ok((header("set", &name)?, template)));
        let set = set.collect::<Result<_, SetupError>>()?;
        let remove = options.remove.iter().map(|name| header("remove", name)).collect::<Result<_, _>>()?;
        Ok(Arc::new(Enrich { id: setup.id.to_owned(), set, remove }))
    }
}

struct Enrich {
    id: String,
    set: Vec<(String, Template)>,
    remove: Vec<String>,
}

#[async_trait]
impl Processor for Enrich {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, mut envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        // Every template reads the message as it came, so a header can be renamed or two swapped.
        let rendered = self.set.iter().map(|(name, template)| match template.render(&envelope) {
            Ok(text) => Ok((name.clone(), Header::text(text))),
            Err(field) => Err(Fault::poison(
                Reason::VALIDATION_FAILED,
                format_args!("`{field}`, for the header `{name}`, is missing or is not text, a number or a boolean"),
            )),
        });
        let rendered = rendered.collect::<Result<Vec<_>, _>>()?;
        envelope.headers.retain(|name, _| !self.remove.contains(name));
        rendered.into_iter().for_each(|(name, header)| envelope.set_header(name, header));
        next.run(envelope).await
    }
}
