//! Values that the reader of a route file hands over as they were written.

use std::fmt;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Reads the text of a field or a template. It asks for a newtype called `name`, from which the route
/// reader knows what the text is for, and can warn of a slip in it.
pub(super) fn named_text<'de, D: Deserializer<'de>>(deserializer: D, name: &'static str) -> Result<String, D::Error> {
    struct Text;

    impl<'de> Visitor<'de> for Text {
        type Value = String;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        fn visit_str<E>(self, text: &str) -> Result<String, E> {
            Ok(text.to_owned())
        }

        fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
            String::deserialize(deserializer)
        }
    }

    deserializer.deserialize_newtype_struct(name, Text)
}

/// Any value from a route file, as JSON text whose numbers are as the user typed them.
#[derive(Clone, Debug)]
pub struct Json(pub Box<RawValue>);

impl Json {
    /// A deserializer that is asked for a newtype of this name may answer with JSON text.
    pub const NEWTYPE_NAME: &str = "$pontoon::Json";

    /// For `deserialize_with`, where `key: null` must differ from no key.
    pub fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        Self::deserialize(deserializer).map(Some)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrValue;

        impl<'de> Visitor<'de> for TextOrValue {
            type Value = Json;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("any value")
            }

            fn visit_str<E: Error>(self, json: &str) -> Result<Json, E> {
                RawValue::from_string(json.to_owned()).map(Json).map_err(E::custom)
            }

            fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json, D::Error> {
                self.visit_str(&serde_json::Value::deserialize(deserializer)?.to_string())
            }
        }

        deserializer.deserialize_newtype_struct(Self::NEWTYPE_NAME, TextOrValue)
    }
}
