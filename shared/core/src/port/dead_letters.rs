//! The dead-letter queue: messages that the bridge gave up on, each with its reason.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::store::{StoreError, Stored};
use crate::digest::digest;
use crate::envelope::{Envelope, Message};
use crate::fault::{Class, Reason};
use crate::time::Timestamp;

/// The route of a dead letter whose queue no route reads. A real route's id cannot begin with `_`.
pub const UNROUTED: &str = "_unrouted";

/// `ROUTE:ORDER-DIGEST`. It is derived from the message and its binding, so writing the same dead letter twice makes
/// one entry. One route's ids sort in source order, so a redrive keeps each key's order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EntryId(pub String);

impl EntryId {
    pub fn new(route: &str, binding: Option<&str>, envelope: &Envelope) -> Self {
        let (binding, order) = (binding.unwrap_or_default(), envelope.source_order());
        let id = match &envelope.part {
            None => format!("{route}:{order}-{}", &digest([binding, &envelope.id])[..20]),
            // A message's parts sort in order wherever they failed, and just before the whole message, which holds those
            // that came after them.
            Some(part) => {
                let (whole, binding) = (digest(["", &part.message_id]), digest([binding]));
                format!("{route}:{order}-{}{}-{}", &whole[..19], part.order(), &binding[..12])
            }
        };
        Self(id + &envelope.replay_suffix())
    }

    pub fn route(&self) -> &str {
        self.0.rsplit_once(':').map_or(&self.0, |(route, _)| route)
    }
}

/// Everything about a dead letter but the message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub id: EntryId,
    /// Different for every write, so that `remove` can tell whether the entry was written again.
    pub token: String,
    pub message_id: String,
    /// The destination that failed, if the message got that far.
    pub binding: Option<String>,
    /// Whether a redrive goes to `binding` alone, as after a fan-out, or is resolved afresh.
    pub pinned: bool,
    pub processor: Option<String>,
    /// A digest of the ordering key, if there is one.
    pub key: Option<String>,
    pub class: Class,
    pub reason: Reason,
    pub error: String,
    pub attempts: u32,
    pub redrives: u32,
    pub first_failed_at: Timestamp,
    pub failed_at: Timestamp,
}

/// One entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadLetter {
    pub failure: Failure,
    pub message: Stored<Box<Message>>,
}

/// Consecutive entries of a route.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    pub entries: Vec<DeadLetter>,
    /// Where to go on from, if more may follow. A page can be empty and still have this.
    pub next: Option<EntryId>,
}

/// Keeps entries until they are removed or, if it has a retention, until that has passed since `failed_at`.
///
/// A write is durable when it returns `Ok`, and every later read sees it. After an error or a timeout, the caller
/// cannot know whether the write landed, so both writes must be safe to repeat.
#[async_trait]
pub trait DeadLetterStore: Send + Sync {
    /// Stores a message of any size. On `Ok`, the message may be acknowledged. After an error it must be held.
    ///
    /// It replaces the entry that has the same id, unless that entry has more `redrives`. If that count fell, the next
    /// redrive would reuse a delivery id, and its message would be dropped as a duplicate.
    async fn put(&self, failure: &Failure, message: &Message) -> Result<(), StoreError>;

    async fn get(&self, id: &EntryId) -> Result<Option<DeadLetter>, StoreError>;

    /// Every route that has entries, and perhaps some that had, sorted.
    async fn routes(&self) -> Result<Vec<String>, StoreError>;

    /// Up to `limit` of one route's entries after `after`, by id, without reading other routes'.
    /// A page holds about a megabyte of inline messages at most, or one entry.
    async fn list(&self, route: &str, after: Option<&EntryId>, limit: usize) -> Result<Page, StoreError>;

    /// The entry's message, or `None` if it is gone because the entry was removed or replaced.
    async fn load(&self, entry: &DeadLetter) -> Result<Option<Box<Message>>, StoreError>;

    /// Removes the entry, unless it has been written again since it was read. Says whether it is gone, which is also so
    /// if an earlier call removed it.
    async fn remove(&self, entry: &DeadLetter) -> Result<bool, StoreError>;
}
