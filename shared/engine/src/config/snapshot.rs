//! The last good config, kept where every copy can read it when SSM is throttled or wrong.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use pontoon_core::Timestamp;
use pontoon_core::digest::digest;
use pontoon_core::port::config::Document;
use pontoon_core::port::state::{Change, Key, MAX_VALUE_BYTES, Seen, State};
use pontoon_core::port::store::{StoreError, decode, encode};
use serde::{Deserialize, Serialize};

use super::history::History;

/// How many revisions can be rolled back to.
const KEPT_REVISIONS: usize = 10;
/// A chunk is stored as a JSON string, which at worst doubles it.
const CHUNK_BYTES: usize = MAX_VALUE_BYTES / 2 - 8;

/// The one item that says which config is in force. Documents are stored apart, so that the look
/// that every copy takes once a TTL stays small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// Oldest first. The last is in force.
    pub revisions: Vec<Revision>,
    pub history: History,
    /// Routes that an operator paused. Kept here, so that no edit of the documents undoes it.
    pub paused: BTreeSet<String>,
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Revision {
    pub number: u64,
    pub fingerprint: String,
    pub chunks: usize,
    pub activated_at: Timestamp,
}

/// Why the newest documents are not in force.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub fingerprint: String,
    pub errors: Vec<String>,
    pub at: Timestamp,
}

impl Head {
    pub fn key() -> Key {
        Key::alone("config")
    }

    pub fn active(&self) -> Option<&Revision> {
        self.revisions.last()
    }

    /// 0 if no config was ever activated.
    pub fn revision(&self) -> u64 {
        self.active().map_or(0, |revision| revision.number)
    }

    /// Makes `revision` the active one. Returns one whose documents are no longer needed.
    pub fn push(&mut self, revision: Revision) -> Option<Revision> {
        self.revisions.push(revision);
        self.refusal = None;
        let oldest = (self.revisions.len() > KEPT_REVISIONS).then(|| self.revisions.remove(0));
        oldest.filter(|oldest| self.revisions.iter().all(|kept| kept.fingerprint != oldest.fingerprint))
    }
}

pub(crate) fn fingerprint(documents: &[Document]) -> String {
    digest(documents.iter().flat_map(|document| [&document.name, &document.version, &document.text]))
}

fn chunk_key(fingerprint: &str, index: usize) -> Key {
    Key::alone(format!("config/{fingerprint}/{index}"))
}

/// Stores `documents` under their fingerprint, and returns how many chunks that took.
pub(crate) async fn save(state: &State, fingerprint: &str, documents: &[Document]) -> Result<usize, StoreError> {
    let text = encode(&documents);
    let (mut rest, mut chunks) = (text.as_str(), 0);
    while !rest.is_empty() {
        let (chunk, after) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
        // A conflict means that another copy has stored the same text.
        state.try_change(&chunk_key(fingerprint, chunks), &mut Seen::default(), Change::Put(chunk.to_owned())).await?;
        (rest, chunks) = (after, chunks + 1);
    }
    Ok(chunks)
}

pub(crate) async fn load(state: &State, revision: &Revision) -> Result<Vec<Document>, StoreError> {
    let keys: Vec<_> = (0..revision.chunks).map(|index| chunk_key(&revision.fingerprint, index)).collect();
    let chunks = try_join_all(keys.iter().map(|key| state.get::<String>(key))).await?;
    let text: Option<String> = chunks.into_iter().map(|chunk| chunk.value).collect();
    decode(
        &text
            .ok_or_else(|| StoreError::Broken(format!("config revision {} has lost its documents", revision.number)))?,
    )
}

pub(crate) async fn delete(state: &State, revision: &Revision) -> Result<(), StoreError> {
    for index in 0..revision.chunks {
        let key = chunk_key(&revision.fingerprint, index);
        state.try_change(&key, &mut state.get::<String>(&key).await?, Change::Delete).await?;
    }
    Ok(())
}
