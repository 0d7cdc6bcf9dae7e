//! The outbox: partitions of records sorted by [`Position`], each guarded by a [fence](crate::fencing).
//!
//! A record's life, in calls to `OutboxStore`:
//!
//! 1. Ingress stores it with `persist`, and only then acknowledges its message.
//! 2. The partition's leader finds it with `read`, makes its `claim`, and asks `finished` whether it was already sent.
//! 3. The leader sends it. After a failure, `reschedule` stores when to try again.
//! 4. `finish` leaves a tombstone under the record's id, and then deletes the record.
//!
//! Tombstones are kept outside the partition, so the cost of a read does not grow with what has already been sent. They
//! are needed because a redelivery can store a record again after it was finished.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::store::{StoreError, Stored};
use crate::envelope::{Envelope, Message};
use crate::time::Timestamp;

/// The most records that one call reads or changes.
pub const MAX_PAGE: usize = 100;

/// A record's place in its partition: `key/rest`, in ASCII, sorted bytewise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Position(pub String);

impl Position {
    /// No key may contain `/` or begin with another key.
    pub fn new(key: &str, rest: &str) -> Self {
        Self(format!("{key}/{rest}"))
    }

    /// Records that share this are delivered in order.
    pub fn key(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }

    /// A position just before this one's key. A read after it starts at the key's first record.
    pub fn before_key(&self) -> Self {
        Self(self.key().to_owned())
    }

    /// A position just past this one's key. A read after it skips the rest of the key, since `0` is the character after
    /// `/`.
    pub fn past_key(&self) -> Self {
        Self(format!("{}0", self.key()))
    }
}

/// One message on its way to one destination.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub position: Position,
    /// The id of its tombstone. It does not depend on the position, since a redelivery that meets a config change can
    /// store the same record in two places.
    pub id: String,
    /// Only on a last value: a record of higher rank replaces it, and one of lower rank never does.
    pub rank: Option<String>,
    /// The revision of the config that wrote it.
    pub revision: u64,
    pub created_at: Timestamp,
    pub progress: Progress,
    pub payload: Stored<Box<Payload>>,
}

impl Record {
    /// The payload that [`OutboxStore::persist`] is to store.
    pub fn payload_to_persist(&self) -> Result<&Payload, StoreError> {
        match &self.payload {
            Stored::Inline(payload) => Ok(payload),
            Stored::Swapped { .. } => Err(StoreError::Broken("a swapped record cannot be persisted again".into())),
        }
    }
}

/// What never changes about a record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Payload {
    pub message: Message,
    /// The envelope after the processors, if they changed anything but its ordering key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub processed: Option<Envelope>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ordering_key: Option<String>,
    #[serde(default)]
    pub redrives: u32,
    /// Whether a redrive must go to this binding alone, as after a fan-out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
}

impl Payload {
    /// The envelope as the processors left it, which is what subscribers get.
    pub fn outgoing(&self) -> &Envelope {
        self.processed.as_ref().unwrap_or(&self.message.envelope)
    }
}

/// How delivery has gone so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// How many times it has failed. Deferrals are counted apart.
    pub attempts: u32,
    pub deferrals: u32,
    pub first_failed_at: Option<Timestamp>,
    /// When it is next due. `None` if it is due at once.
    pub not_before: Option<Timestamp>,
    pub last_error: Option<String>,
}

/// What [`OutboxStore::persist`] found. In every case the message needs no further write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persisted {
    Written,
    /// The position holds a record of equal rank, or neither has a rank. The stored record and its progress are kept.
    AlreadyThere,
    /// The position holds a record of higher rank.
    Superseded,
}

/// What a leader shows to the partition's fence: its lease's epoch, and its own name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fence {
    /// The lease's epoch.
    pub version: u64,
    pub owner: String,
}

/// The store's answer to a [`Fence`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Fenced {
    Accepted,
    /// The write was refused. `mark` is the epoch of the partition's last claim, or 0 if it has none.
    Refused {
        mark: u64,
    },
}

/// Consecutive records of a partition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    pub records: Vec<Record>,
    /// Whether more may follow. If so, `records` is not empty.
    pub more: bool,
}

impl Page {
    /// Where to go on from, if more may follow.
    pub fn next(&self) -> Option<&Position> {
        self.records.last().filter(|_| self.more).map(|last| &last.position)
    }
}

/// The size of a partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backlog {
    pub records: usize,
    pub oldest: Option<Timestamp>,
}

/// Where undelivered records wait. Only `finish`, or a record of higher rank, may remove one: no timer may.
///
/// A write is durable when it returns `Ok`, and every later read sees it. After an error or a timeout, the caller
/// cannot know whether the write landed, and a call for several records may have changed only some. So every method
/// must be safe to call again.
///
/// A slice holds at most [`MAX_PAGE`] records, each at a different position.
#[async_trait]
pub trait OutboxStore: Send + Sync {
    /// Stores `record`, whose payload is inline, unless its position holds one of the same or a higher rank. A backend
    /// with small items *swaps out* a payload over `swap_over` bytes, which is to store it apart from its record.
    ///
    /// On `Ok`, this record or one that stands for it is durable, so the message may be acknowledged. A second call
    /// finds the first one's record and keeps its progress. If that record has been finished meanwhile, the call may
    /// store it again, and `finished` then reports it.
    async fn persist(
        &self,
        partition: &str,
        record: &Record,
        swap_over: Option<usize>,
    ) -> Result<Persisted, StoreError>;

    /// Up to `limit` records that sort after `after`, read consistently. A page holds about a
    /// megabyte of inline payloads at most, or one record.
    async fn read(&self, partition: &str, after: Option<&Position>, limit: usize) -> Result<Page, StoreError>;

    /// Claims the partition for one page, by the rule of [`may_claim`](crate::fencing::may_claim) with the store's
    /// `stale_claim_duration`. Once a claim is accepted, every lower epoch is refused. A leader may repeat its claim.
    /// After an error it must not send, since it may have been replaced.
    async fn claim(&self, partition: &str, fence: &Fence, now: Timestamp) -> Result<Fenced, StoreError>;

    /// For each record, whether a tombstone of the same or a higher rank exists. Read consistently.
    async fn finished(&self, records: &[&Record]) -> Result<Vec<bool>, StoreError>;

    /// The record's payload, fetched if it was swapped out. `None` if it is gone because the record was finished or
    /// replaced.
    async fn load(&self, partition: &str, record: &Record) -> Result<Option<Box<Payload>>, StoreError>;

    /// Saves each record's `progress`, only while `fence` holds the partition's last claim. Skips a record that is gone
    /// or was replaced.
    ///
    /// A backend may save the records in parts, and check the fence for each part. So after a refusal or an error, some
    /// may have been saved. The rest keep their earlier progress, as if their last try had not been made.
    async fn reschedule(&self, partition: &str, fence: &Fence, records: &[&Record]) -> Result<Fenced, StoreError>;

    /// Leaves a tombstone for each record, then deletes the record and its swapped payload unless it was replaced. A
    /// tombstone's rank never falls. This needs no fence: a delivery is a fact whoever made it.
    ///
    /// After an error, a record may still be there. If it has its tombstone, the next leader finishes it without a
    /// send. If not, it is sent again.
    async fn finish(&self, partition: &str, records: &[&Record], now: Timestamp) -> Result<(), StoreError>;

    /// Counts records, and stops once it has counted `up_to`.
    async fn backlog(&self, partition: &str, up_to: usize) -> Result<Backlog, StoreError>;

    /// Counts as many of the records after `after` as one request can. Also gives where to go on from,
    /// if more may follow.
    async fn count(&self, partition: &str, after: Option<&Position>) -> Result<(usize, Option<Position>), StoreError> {
        let page = self.read(partition, after, MAX_PAGE).await?;
        Ok((page.records.len(), page.next().cloned()))
    }
}
