//! Versions of a key, compared exactly.

use std::cmp::Ordering;

use pontoon_core::expr::{Value, decimal};
use serde::{Deserialize, Serialize};

/// A version that has an order.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Version {
    /// As it was written.
    Number(String),
    Time(jiff::Timestamp),
}

impl Version {
    /// Calling a message older discards it, so text has an order only as a whole number or a time.
    /// Otherwise `v10` would be older than `v9`, and `"1.10"` than `"1.9"`.
    pub(super) fn of(value: &Value<'_>) -> Option<Self> {
        let text = value.scalar()?;
        let is_number = matches!(value, Value::Json(_)) || text.bytes().all(|byte| byte.is_ascii_digit());
        if is_number { decimal(&text).map(|_| Self::Number(text.into())) } else { text.parse().ok().map(Self::Time) }
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(ours), Self::Number(theirs)) => Some(decimal(ours)?.cmp(&decimal(theirs)?)),
            (Self::Time(ours), Self::Time(theirs)) => Some(ours.cmp(theirs)),
            _ => None,
        }
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}
