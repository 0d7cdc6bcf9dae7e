//! Versions of a key, compared exactly.

use std::cmp::Ordering;

use pontoon_core::digest::digest;
use pontoon_core::expr::decimal;
use serde::{Deserialize, Serialize};

/// Calling a message older discards it, so only numbers and times have an order. As text, `v10`
/// would be older than `v9`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Version {
    /// As it was written.
    Number(String),
    Time(jiff::Timestamp),
    /// A digest of any other text.
    Label(String),
}

impl Version {
    pub(super) fn new(text: &str) -> Self {
        if decimal(text).is_some() {
            return Self::Number(text.trim().to_owned());
        }
        text.parse().map_or_else(|_| Self::Label(digest([text])), Self::Time)
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(ours), Self::Number(theirs)) => Some(decimal(ours)?.cmp(&decimal(theirs)?)),
            (Self::Time(ours), Self::Time(theirs)) => Some(ours.cmp(theirs)),
            (Self::Label(ours), Self::Label(theirs)) if ours == theirs => Some(Ordering::Equal),
            _ => None,
        }
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}
