//! JSON as text, opened one level at a time.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use bigdecimal::BigDecimal;
use indexmap::IndexMap;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Arithmetic on a longer number, or one with a larger exponent, could take a message's whole batch.
const MAX_NUMBER_DIGITS: usize = 1000;

/// Checks that `body` is JSON. Any depth is safe, since nothing is built.
pub fn parse_body(body: &[u8]) -> Result<&RawValue, serde_json::Error> {
    serde_json::from_slice(without_bom(body))
}

pub(super) fn without_bom(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}

/// An object's members in order. Of a repeated name, the last value counts.
pub fn members(object: &RawValue) -> Option<IndexMap<Cow<'_, str>, &RawValue>> {
    #[derive(PartialEq, Eq, Hash, Deserialize)]
    struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

    let members: IndexMap<Name<'_>, &RawValue> = serde_json::from_str(object.get()).ok()?;
    Some(members.into_iter().map(|(name, value)| (name.0, value)).collect())
}

/// `text` as an exact number, if it is one of a sane size.
pub fn decimal(text: &str) -> Option<BigDecimal> {
    let numeric = |byte: u8| byte.is_ascii_digit() || b"+-.eE".contains(&byte);
    let text = Some(text.trim()).filter(|text| text.len() <= MAX_NUMBER_DIGITS && text.bytes().all(numeric))?;
    // `BigDecimal` alone would take a sign after the point, and read `.-5` as a number.
    text.parse::<f64>().ok()?;
    let number = BigDecimal::from_str(text).ok()?;
    (number.fractional_digit_count().unsigned_abs() <= MAX_NUMBER_DIGITS as u64).then_some(number)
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
