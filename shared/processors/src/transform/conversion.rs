//! Exact conversions between JSON types. None goes through a float.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use bigdecimal::BigDecimal;
use pontoon_core::expr::{Value, decimal, parse_body};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::document::{Json, quote};
use crate::base64_text;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(transform = list_aliases)]
pub(super) enum Conversion {
    String,
    Int,
    Float,
    Bool,
    // Parses a string as JSON.
    Json,
    #[serde(alias = "base64_encode")]
    Base64Encode,
    #[serde(alias = "base64_decode")]
    Base64Decode,
}

/// `schemars` leaves serde's aliases out, and an editor would mark them as mistakes.
fn list_aliases(schema: &mut schemars::Schema) {
    if let Some(serde_json::Value::Array(names)) = schema.get_mut("enum") {
        names.extend(["base64_encode".into(), "base64_decode".into()]);
    }
}

impl Conversion {
    /// The converted value, or what the value is not. `null` has every type.
    pub(super) fn apply(self, json: Json<'_>) -> Result<Json<'_>, &'static str> {
        let converted = match (self, json.get().as_bytes().first()) {
            (_, Some(b'n')) | (Self::String, Some(b'"')) | (Self::Float, Some(b'-' | b'0'..=b'9')) => return Ok(json),
            (Self::Json, Some(b'"')) => {
                parse_body(text(&json).as_bytes()).or(Err("is text that is not JSON"))?.to_owned()
            }
            (Self::Json, _) => return Ok(json),
            (Self::String, _) => quote(json.get()),
            (Self::Int, _) => {
                let whole = number(&json).filter(BigDecimal::is_integer).ok_or("is not a whole number")?;
                literal(whole.with_scale(0).to_plain_string())
            }
            (Self::Float, _) => float(&json).ok_or("is not a number")?,
            (Self::Bool, _) => literal(boolean(&json).ok_or("is not true, false, 1 or 0")?.to_string()),
            (Self::Base64Encode, _) => quote(&BASE64_STANDARD.encode(&*text(&json))),
            (Self::Base64Decode, first) => {
                let bytes = base64_text::decode(&*text(&json)).filter(|_| first == Some(&b'"'));
                quote(std::str::from_utf8(&bytes.ok_or("is not base64")?).or(Err("does not decode to UTF-8 text"))?)
            }
        };
        Ok(Cow::Owned(converted))
    }
}

/// A string's characters, or any other value's JSON.
pub(super) fn text(json: &RawValue) -> Cow<'_, str> {
    match Value::from_json(json) {
        Value::Text(text) => text,
        Value::Json(json) => json.get().into(),
    }
}

fn literal(json: String) -> Box<RawValue> {
    RawValue::from_string(json).expect("plain decimals and booleans are JSON")
}

fn number(json: &RawValue) -> Option<BigDecimal> {
    match json.get() {
        "true" => Some(1.into()),
        "false" => Some(0.into()),
        _ => decimal(&Value::from_json(json).scalar()?),
    }
}

/// Text that already spells a JSON number keeps that spelling.
fn float(json: &RawValue) -> Option<Box<RawValue>> {
    let number = number(json)?;
    let written = Some(text(json)).filter(|text| json.get().starts_with('"') && is_json(text.trim()));
    Some(literal(written.map_or_else(|| plain(&number), |text| text.trim().to_owned())))
}

/// Zero with an exponent would come out as `000`, which is not JSON.
fn plain(number: &BigDecimal) -> String {
    number.with_scale(number.fractional_digit_count().max(0)).to_plain_string()
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn boolean(json: &RawValue) -> Option<bool> {
    let text = Value::from_json(json).scalar()?;
    [("true", 1, true), ("false", 0, false)].into_iter().find_map(|(word, digit, value)| {
        (text.trim().eq_ignore_ascii_case(word) || decimal(&text) == Some(digit.into())).then_some(value)
    })
}
