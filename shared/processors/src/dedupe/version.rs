//! Versions of a key, compared exactly.

use std::cmp::Ordering;

use pontoon_core::expr::{Value, decimal, instant};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The newest version is stored with its key.
const MAX_VERSION_BYTES: usize = 1000;

/// The option `version_format`.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum Format {
    #[default]
    Auto,
    Hex,
    Text,
}

/// A version that has an order.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Version {
    /// As it was written.
    Number(String),
    Time(jiff::Timestamp),
    /// In lower case and without leading zeros, so the longer of two is the greater.
    Hex(String),
    Text(String),
}

impl Format {
    /// Calling a message older discards it, so unless the route says how, text has an order only as a
    /// whole number, a time or a date. Otherwise `v10` would be older than `v9`, and `"1.10"` than `"1.9"`.
    pub(super) fn read(self, value: &Value<'_>) -> Option<Version> {
        let text = value.scalar().filter(|text| (1..=MAX_VERSION_BYTES).contains(&text.len()))?;
        match self {
            Self::Auto if matches!(value, Value::Json(_)) || text.bytes().all(|byte| byte.is_ascii_digit()) => {
                decimal(&text).map(|_| Version::Number(text.into()))
            }
            Self::Auto => {
                let range = jiff::Timestamp::MIN.as_nanosecond()..=jiff::Timestamp::MAX.as_nanosecond();
                let nanos = instant(&text).filter(|nanos| range.contains(nanos))?;
                jiff::Timestamp::from_nanosecond(nanos).ok().map(Version::Time)
            }
            Self::Hex => {
                let text = text.trim().to_ascii_lowercase();
                let digits = text.strip_prefix("0x").unwrap_or(&text);
                let is_hex = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
                is_hex.then(|| Version::Hex(digits.trim_start_matches('0').into()))
            }
            Self::Text => Some(Version::Text(text.into())),
        }
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(ours), Self::Number(theirs)) => Some(decimal(ours)?.cmp(&decimal(theirs)?)),
            (Self::Time(ours), Self::Time(theirs)) => Some(ours.cmp(theirs)),
            (Self::Hex(ours), Self::Hex(theirs)) => Some((ours.len(), ours).cmp(&(theirs.len(), theirs))),
            (Self::Text(ours), Self::Text(theirs)) => Some(ours.cmp(theirs)),
            _ => None,
        }
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}
