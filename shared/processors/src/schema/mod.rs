//! `schema`: checks a body against a JSON Schema, an Avro schema or a protobuf message type.
//!
//! A check runs without yielding, so each format bounds its own time, memory and stack.

mod avro;
mod json;
mod protobuf;
mod unique_items;
mod violation;
mod wire;

use std::borrow::Cow;
use std::sync::Arc;

use pontoon_core::expr::{Json, Value};
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::{Envelope, Fault, Next, Outcome, Processor, async_trait};
use serde::Deserialize;

use self::violation::Violation;
use crate::base64_text;

pub(crate) struct SchemaType;

#[derive(Deserialize)]
pub(crate) struct Options {
    #[serde(default)]
    format: Format,
    schema: Option<Json>,
    schema_ref: Option<String>,
    message: Option<String>,
    encoding: Option<Encoding>,
}

/// How a binary format's bytes are in the body. SQS carries only text, so they cross it in base64.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Encoding {
    /// Base64 if the body can be read as that.
    #[default]
    Auto,
    Base64,
    Binary,
}

impl Encoding {
    fn decode(self, body: &[u8]) -> Result<Cow<'_, [u8]>, Violation> {
        let decoded = || base64_text::decode(body).map(Cow::Owned);
        match self {
            Self::Auto => Ok(decoded().unwrap_or(Cow::Borrowed(body))),
            Self::Base64 => decoded().ok_or_else(|| Violation::new("it is not base64")),
            Self::Binary => Ok(Cow::Borrowed(body)),
        }
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    JsonSchema,
    Avro,
    Protobuf,
}

#[async_trait]
impl ProcessorType for SchemaType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "schema"
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let (option, source) = source(&options, setup).await?;
        let unusable = |flaw: String| SetupError::invalid(option, format!("the schema is not usable: {flaw}"));
        let checker = match (options.format, options.message.as_deref()) {
            (Format::Protobuf, message) => {
                let file = protobuf::compile(&source).map_err(unusable)?;
                let chosen = protobuf::Checker::new(&file, message);
                Checker::Protobuf(chosen.map_err(|flaw| SetupError::invalid("message", flaw))?)
            }
            (_, Some(_)) => return Err(SetupError::invalid("message", "`message` applies only to `format: protobuf`")),
            (Format::JsonSchema, None) if options.encoding.is_some() => {
                return Err(SetupError::invalid("encoding", "`encoding` applies only to `avro` and `protobuf`"));
            }
            (Format::JsonSchema, None) => Checker::Json(Box::new(json::Checker::new(&source).map_err(unusable)?)),
            (Format::Avro, None) => Checker::Avro(Box::new(avro::Checker::new(&source).map_err(unusable)?)),
        };
        Ok(Arc::new(Schema { id: setup.id.to_owned(), checker, encoding: options.encoding.unwrap_or_default() }))
    }
}

/// The option that gave the schema, and the schema's text.
async fn source(options: &Options, setup: Setup<'_>) -> Result<(&'static str, String), SetupError> {
    match (&options.schema, &options.schema_ref) {
        (Some(inline), None) => match Value::from_json(&inline.0) {
            Value::Text(text) => Ok(("schema", text.into_owned())),
            Value::Json(json) => Ok(("schema", json.get().to_owned())),
        },
        (None, Some(reference)) => {
            let bytes = setup.resources.schema(reference).await?;
            let not_text = |_| SetupError::invalid("schema_ref", format!("{reference:?} is not UTF-8 text"));
            let text = std::str::from_utf8(&bytes).map_err(not_text)?;
            Ok(("schema_ref", text.trim_start_matches('\u{feff}').to_owned()))
        }
        _ => Err(SetupError::invalid("", "give exactly one of `schema` and `schema_ref`")),
    }
}

enum Checker {
    Json(Box<json::Checker>),
    Avro(Box<avro::Checker>),
    Protobuf(protobuf::Checker),
}

struct Schema {
    id: String,
    checker: Checker,
    encoding: Encoding,
}

impl Schema {
    fn check(&self, body: &[u8]) -> Result<(), Violation> {
        match &self.checker {
            Checker::Json(checker) => checker.check(body),
            Checker::Avro(checker) => checker.check(&self.encoding.decode(body)?),
            Checker::Protobuf(checker) => checker.check(&self.encoding.decode(body)?),
        }
    }
}

#[async_trait]
impl Processor for Schema {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        self.check(&envelope.body)?;
        next.run(envelope).await
    }
}
