//! The head and the last good config, kept in the state table so that every copy can still run when SSM is throttled or
//! its documents are faulty.

use std::collections::BTreeSet;

use pontoon_core::Timestamp;
use pontoon_core::digest::digest;
use pontoon_core::port::config::Document;
use pontoon_core::port::state::{Change, Key, Seen, State};
use pontoon_core::port::store::{StoreError, decode, encode};
use serde::{Deserialize, Serialize};

use super::chunks;
use super::history::History;
use crate::archive::Retentions;

/// Older revisions are set aside, each in an item of its own, so that the head stays small.
const REVISIONS_IN_HEAD: usize = 10;
const OLD_REVISIONS: &str = "config/archive";

/// Names the config in force. The documents themselves are stored apart, since every copy reads the head once a TTL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// Oldest first. The last is in force.
    pub revisions: Vec<Revision>,
    pub history: History,
    /// Each `ROUTE` or `ROUTE/BINDING` that an operator paused. Kept here, so that no edit undoes it.
    pub paused: BTreeSet<String>,
    pub refusal: Option<Refusal>,
    #[serde(default, skip_serializing_if = "Retentions::is_empty")]
    pub retentions: Retentions,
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
    pub fn active(&self) -> Option<&Revision> {
        self.revisions.last()
    }

    /// 0 if no config was ever activated.
    pub fn revision(&self) -> u64 {
        self.active().map_or(0, |revision| revision.number)
    }

    pub fn is_active(&self, fingerprint: &str) -> bool {
        self.active().is_some_and(|active| active.fingerprint == fingerprint)
    }

    /// Whether an operator has paused the route, or this binding of it.
    pub fn pauses(&self, route: &str, binding: &str) -> bool {
        !self.paused.is_empty() && (self.paused.contains(route) || self.paused.contains(&pause_name(route, binding)))
    }

    pub fn paused_bindings(&self, route: &str) -> impl Iterator<Item = &str> {
        let prefix = pause_name(route, "");
        self.paused.iter().filter_map(move |name| name.strip_prefix(&prefix))
    }

    /// Puts `revision` in force. If that pushes the oldest revision out, returns it, and the caller must set it aside
    /// before storing this head.
    pub fn push(&mut self, revision: Revision) -> Option<Revision> {
        self.revisions.push(revision);
        (self.revisions.len() > REVISIONS_IN_HEAD).then(|| self.revisions.remove(0))
    }
}

/// The name of a paused binding. It cannot be taken for a route's, since no id contains a slash.
pub(crate) fn pause_name(route: &str, binding: &str) -> String {
    format!("{route}/{binding}")
}

pub(crate) fn fingerprint(documents: &[Document]) -> String {
    digest(documents.iter().flat_map(|document| [&document.name, &document.version, &document.text]))
}

/// Stores `documents` under their fingerprint, and returns how many chunks that took.
pub(crate) async fn save(state: &State, fingerprint: &str, documents: &[Document]) -> Result<usize, StoreError> {
    chunks::save(state, fingerprint, &encode(&documents)).await
}

pub(crate) async fn load(state: &State, revision: &Revision) -> Result<Vec<Document>, StoreError> {
    let lost = || StoreError::Broken(format!("config revision {} has lost its documents", revision.number));
    decode(&chunks::load(state, &revision.fingerprint, revision.chunks).await?.ok_or_else(lost)?)
}

fn old_revision_key(number: u64) -> Key {
    Key::new(OLD_REVISIONS, format!("{number:020}"))
}

/// A conflict means that another copy has done so.
pub(crate) async fn set_aside(state: &State, revision: Revision) -> Result<(), StoreError> {
    state.try_change(&old_revision_key(revision.number), &mut Seen::default(), Change::Put(revision)).await.map(drop)
}

pub(crate) async fn find(state: &State, head: &Head, number: u64) -> Result<Option<Revision>, StoreError> {
    match head.revisions.iter().find(|revision| revision.number == number) {
        Some(revision) => Ok(Some(revision.clone())),
        None => Ok(state.get(&old_revision_key(number)).await?.value),
    }
}

/// Oldest first.
pub(crate) async fn all(state: &State, head: Head) -> Result<Vec<Revision>, StoreError> {
    let old = state.list::<Revision>(OLD_REVISIONS).await?.into_iter().map(|(_, revision)| revision);
    let first_in_head = head.revisions.first().map_or(0, |first| first.number);
    Ok(old.filter(|revision| revision.number < first_in_head).chain(head.revisions).collect())
}
