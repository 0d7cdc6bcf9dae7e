//! A list that may be written as its only item.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

pub(super) const NEWTYPE_NAME: &str = "$pontoon::OneOrMore";

/// An option that takes `a` as well as `[a, b]`. Unlike an untagged enum, it reports a faulty item at
/// its line and in its own words.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename = "$pontoon::OneOrMore")]
#[non_exhaustive]
pub struct OneOrMore<T>(pub Vec<T>);

impl<T: JsonSchema> JsonSchema for OneOrMore<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("one or more of {}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [generator.subschema_for::<T>(), generator.subschema_for::<Vec<T>>()] })
    }
}
