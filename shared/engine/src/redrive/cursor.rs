//! The text with which a caller goes on from where a reply stopped.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pontoon_core::Timestamp;
use pontoon_core::port::dead_letters::EntryId;
use pontoon_core::port::store::encode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Error;
use super::held::HeldKeys;

/// Where a request stopped. Opaque to the caller.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Cursor {
    pub route: String,
    pub after: Option<EntryId>,
    /// When the first request was made. An age such as `2h` counts back from here, so it means the same instant in
    /// every request that follows.
    pub started: Timestamp,
    /// The keys of `route` that are held so far.
    pub held_keys: HeldKeys,
}

impl Cursor {
    pub fn read(text: Option<&str>, now: Timestamp) -> Result<Self, Error> {
        text.map_or_else(|| Ok(Self { started: now, ..Self::default() }), read_cursor)
    }
}

pub(super) fn read_cursor<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let cursor = BASE64_URL_SAFE_NO_PAD.decode(text).ok().and_then(|json| serde_json::from_slice(&json).ok());
    cursor.ok_or_else(|| Error::Invalid("`cursor` is not one that an earlier reply gave".into()))
}

pub(super) fn write_cursor(cursor: &impl Serialize) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(encode(cursor))
}
