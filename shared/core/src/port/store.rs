//! What all stores share: their settings, errors and format version.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::fault::{Fault, Reason};
use crate::period::Period;
use crate::time::Timestamp;

/// The highest format that this release reads. It refuses an item of a higher one, and leaves that item alone.
pub const FORMAT_VERSION: u32 = 2;

/// What a stored thing carries, unless it uses a feature of a later format. So during a deploy, copies of an earlier
/// release can still read it.
pub const FIRST_FORMAT: u32 = 1;

/// About how many bytes of payloads a page of records or of dead letters may hold.
pub const MAX_PAGE_BYTES: usize = 1 << 20;

/// A store call failed. Either way messages wait, and spend no attempt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// Trying again may work.
    #[error("{0}")]
    Unavailable(String),
    /// Someone must act: a full disk, a corrupt or read-only file, a missing table, a newer format.
    #[error("{0}")]
    Broken(String),
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Unavailable(detail) => Self::deferred(Reason::STORE_UNAVAILABLE, detail),
            StoreError::Broken(detail) => Self::deferred(Reason::STORE_BROKEN, detail),
        }
    }
}

/// The stored form of `value`.
pub fn encode<T: Serialize>(value: &T) -> String {
    serde_json::to_string(value).expect("stored types have string keys and infallible fields")
}

/// Reads what [`encode`] wrote. The error leaves out the parser's words, which could quote a body.
pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T, StoreError> {
    serde_json::from_str(text).map_err(|error| {
        let kind = std::any::type_name::<T>();
        StoreError::Broken(format!("a stored {kind} is unreadable at column {}", error.column()))
    })
}

/// Refuses an item that a later release wrote.
pub fn check_format(version: u32) -> Result<(), StoreError> {
    if version <= FORMAT_VERSION {
        return Ok(());
    }
    Err(StoreError::Broken(format!("an item has format {version}, and this release reads up to {FORMAT_VERSION}")))
}

/// A payload, which a backend may keep apart from its item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stored<T> {
    Inline(T),
    /// Fetch it with the store's `load`.
    Swapped {
        bytes: usize,
        location: String,
    },
}

/// How long a store keeps something that is finished with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Retention {
    For(Period),
    Forever,
}

impl Retention {
    /// When something kept since `start` may go.
    pub fn end(self, start: Timestamp) -> Option<Timestamp> {
        match self {
            Self::For(period) => Some(start + period.0),
            Self::Forever => None,
        }
    }
}

/// One entry of `stores`, with defaults filled in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoreSpec {
    #[serde(rename = "type")]
    pub kind: String,
    /// `table_name` or `path`. Without it, the backend's own default for the role.
    pub location: Option<String>,
    /// For an outbox, how long finished records are remembered. For a DLQ, how long entries live.
    pub retention: Retention,
    pub stale_claim_duration: Period,
    pub operation_timeout: Period,
    /// The options of a user's own backend.
    #[serde(default, skip_serializing_if = "serde_json::Map::is_empty")]
    pub options: serde_json::Map<String, serde_json::Value>,
}

impl StoreSpec {
    /// A store that keeps everything, in the backend's default place.
    pub fn new(kind: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            location: None,
            retention: Retention::Forever,
            stale_claim_duration: Period(Duration::from_secs(65)),
            operation_timeout: Period(Duration::from_secs(5)),
            options: serde_json::Map::new(),
        }
    }

    /// Whether both name the same data, whatever their tuning.
    pub fn same_place(&self, other: &Self) -> bool {
        (&self.kind, &self.location, &self.options) == (&other.kind, &other.location, &other.options)
    }
}
