//! `schema`: checks a body against a JSON Schema, an Avro schema or a protobuf message type.
//!
//! A check runs without yielding, so each format spends from the message's budget and bounds its stack.

mod avro;
mod framing;
mod instance;
mod json;
mod patterns;
mod protobuf;
mod violation;
mod wire;

use std::sync::Arc;

use pontoon_core::expr::{Json, Reading, Value, parse_body};
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::{Bytes, Envelope, Fault, Next, Outcome, Processor, async_trait};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::framing::Framing;
use self::violation::Violation;
use crate::base64_text;

pub(crate) struct SchemaType;

/// Give exactly one of `schema` and `schema_ref`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Options {
    /// The schema's language.
    #[serde(default)]
    format: Format,
    /// The schema itself, as a map or as text.
    schema: Option<Json>,
    /// A parameter under `schemas/`, `s3://BUCKET/KEY`, or locally a file.
    schema_ref: Option<String>,
    /// For `protobuf`: the message type, if the schema has several.
    message: Option<String>,
    /// For `avro`, `protobuf` and any `framing`: how the body holds its bytes. `auto` means base64 if it reads as that.
    #[schemars(extend("default" = Encoding::default()))]
    encoding: Option<Encoding>,
    /// The schema registry's header that comes before the datum. `auto` takes any of them, or none.
    #[serde(default)]
    framing: Framing,
    /// For `json_schema`: whether `format` is checked. By default only a schema of draft 7 or earlier checks it.
    check_formats: Option<bool>,
}

/// How a binary format's bytes are in the body. SQS carries only text, so they cross it in base64.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Encoding {
    #[default]
    Auto,
    Base64,
    Binary,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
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

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let (option, source) = source(&options, setup).await?;
        let unusable = |flaw: String| SetupError::invalid(option, format!("the schema is not usable: {flaw}"));
        let is_json = matches!(options.format, Format::JsonSchema);
        if !is_json && options.check_formats.is_some() {
            return Err(SetupError::invalid("check_formats", "`check_formats` applies only to `format: json_schema`"));
        }
        let is_text = is_json && options.framing == Framing::None;
        let checker = match (options.format, options.message.as_deref()) {
            (Format::Protobuf, message) => {
                let file = protobuf::compile(&source).map_err(unusable)?;
                let chosen = protobuf::Checker::new(&file, message);
                Checker::Protobuf(chosen.map_err(|flaw| SetupError::invalid("message", flaw))?)
            }
            (_, Some(_)) => return Err(SetupError::invalid("message", "`message` applies only to `format: protobuf`")),
            _ if is_text && options.encoding.is_some() => {
                return Err(SetupError::invalid(
                    "encoding",
                    "`encoding` applies only to `avro`, `protobuf` and a `framing`",
                ));
            }
            (Format::JsonSchema, None) => {
                Checker::Json(Box::new(json::Checker::new(&source, options.check_formats).map_err(unusable)?))
            }
            (Format::Avro, None) => Checker::Avro(Box::new(avro::Checker::new(&source).map_err(unusable)?)),
        };
        let encoding = if is_text { Encoding::Binary } else { options.encoding.unwrap_or_default() };
        Ok(Arc::new(Schema { id: setup.id.to_owned(), checker, encoding, framing: options.framing }))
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
    framing: Framing,
}

impl Schema {
    fn reads_json_body(&self) -> bool {
        matches!(self.checker, Checker::Json(_)) && self.framing == Framing::None
    }

    fn check(&self, body: &Bytes, reading: &Reading) -> Result<(), Violation> {
        let decoded = match self.encoding {
            Encoding::Binary => None,
            Encoding::Auto => base64_text::decode(body),
            Encoding::Base64 => Some(base64_text::decode(body).ok_or_else(|| Violation::new("it is not base64"))?),
        };
        let Some(decoded) = decoded else { return self.check_framed(body, reading) };
        self.check_framed(&decoded.into(), reading).or_else(|violation| match (self.encoding, &self.checker) {
            // A raw datum can pass for base64: a string of 26 letters has a `4` before it, as its length.
            // Protobuf gets no such second try, since it would take much damaged base64 for unknown fields.
            (Encoding::Auto, Checker::Avro(_)) => self.check_framed(body, reading).or(Err(violation)),
            _ => Err(violation),
        })
    }

    fn check_framed(&self, bytes: &Bytes, reading: &Reading) -> Result<(), Violation> {
        let after = |framing: Framing| {
            let is_protobuf = matches!(self.checker, Checker::Protobuf(_));
            self.check_datum(&framing.datum(bytes, is_protobuf, reading.budget())?, reading)
        };
        if !matches!(self.framing, Framing::None | Framing::Auto) {
            return after(self.framing);
        }
        let Err(violation) = self.check_datum(bytes, reading) else { return Ok(()) };
        match Framing::suggested_by(bytes).filter(|suggested| after(*suggested).is_ok()) {
            Some(_) if self.framing == Framing::Auto => Ok(()),
            Some(found) => Err(Violation::new(format_args!(
                "it begins with {}, which `framing: {found}` reads past",
                found.header()
            ))),
            None => Err(violation),
        }
    }

    fn check_datum(&self, datum: &Bytes, reading: &Reading) -> Result<(), Violation> {
        match &self.checker {
            Checker::Json(checker) => checker.check(datum, reading),
            Checker::Avro(checker) => checker.check(datum, reading.budget()),
            Checker::Protobuf(checker) => checker.check(datum, reading.budget()),
        }
    }
}

#[async_trait]
impl Processor for Schema {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let reading = envelope.reading();
        if let Err(violation) = self.check(&envelope.body, &reading) {
            let is_unread = self.reads_json_body() && parse_body(&envelope.body).is_err();
            return Err(if is_unread { reading.unread(violation.into()) } else { violation.into() });
        }
        next.run(envelope).await
    }
}
