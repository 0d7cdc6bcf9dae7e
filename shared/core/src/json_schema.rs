//! How options describe themselves to editors and to the manual's reference.
//!
//! An options struct derives `schemars::JsonSchema`. Its doc comments become the descriptions, and serde's defaults
//! become the defaults, so neither is written a second time. This file describes the values that many options take.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::expr::{Field, Jq, Json, Template};
use crate::{Period, Size};

/// The JSON Schema of a type's `options`.
#[derive(Clone, Copy, Debug)]
pub struct OptionsSchema(fn(&mut SchemaGenerator) -> Schema);

impl OptionsSchema {
    pub fn of<Options: JsonSchema>() -> Self {
        Self(Options::json_schema)
    }

    #[doc(hidden)]
    pub fn generate(self, generator: &mut SchemaGenerator) -> Schema {
        self.0(generator)
    }
}

/// A reference to `schema`, which the whole document defines once as `name`. The reference shows that name as the
/// kind of value that an option takes.
pub fn named(generator: &mut SchemaGenerator, name: &str, schema: Schema) -> Schema {
    generator.definitions_mut().insert(name.into(), schema.into());
    Schema::new_ref(format!("#/definitions/{name}"))
}

/// For `#[schemars(with = "Id")]`, on text that is the id of an entry.
#[derive(serde::Deserialize)]
#[non_exhaustive]
pub struct Id;

macro_rules! describe {
    ($($value:ty as $name:literal: $schema:tt)*) => {$(
        impl JsonSchema for $value {
            fn schema_name() -> Cow<'static, str> {
                $name.into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                named(generator, $name, json_schema!($schema))
            }
        }
    )*};
}

describe! {
    Id as "id": { "type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$" }
    Field as "field": {
        "type": "string",
        "minLength": 1,
        "examples": ["id", "subject", "subject.0", "header.x-tenant-id", "meta.sns.message_id", "$.user.name", "{$.a}/{$.b}"]
    }
    Template as "template": { "type": "string", "examples": ["devices/{device-id}/{$.kind}"] }
    Jq as "jq": { "type": "string", "minLength": 1, "examples": ["del(.card)", ".total > 1000"] }
    Period as "duration": {
        "anyOf": [{ "type": "string", "pattern": r"^\s*(0|[-+0-9Pp].*[A-Za-z])\s*$" }, { "const": 0 }],
        "examples": ["500ms", "30s", "1m30s", "2h", "7d"]
    }
    Size as "size": {
        "anyOf": [
            { "type": "integer", "minimum": 0 },
            { "type": "string", "pattern": "^[0-9][0-9_.]* *([KkMmGg][Ii]?)?[Bb]?$" }
        ],
        "examples": [65536, "64KiB", "1MB"]
    }
}

impl JsonSchema for Json {
    fn schema_name() -> Cow<'static, str> {
        "value".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        Schema::default()
    }
}
