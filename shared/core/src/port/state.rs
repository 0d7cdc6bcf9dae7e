//! Small values that all copies of the bridge share, changed by compare-and-swap.
//!
//! Leases, failure counts, the last good config and the stateful processors are all written once, on top of this port.
//! So a backend has only three methods to get right, and the simulator runs the same rules as production.
//!
//! A backend implements `StateStore`, which deals in JSON text. Callers use `State`, which is typed: they read a value
//! as a `Seen`, decide on a `Change`, and write that on condition that the value is still as seen.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store::{StoreError, decode, encode};
use crate::time::{Entropy, Timestamp};

/// The largest value that every backend must take.
pub const MAX_VALUE_BYTES: usize = 350_000;
/// Under heavier contention than this, deferring is cheaper than spinning.
const MAX_CONFLICTS: usize = 12;

/// Names a value. Each part is non-empty and at most 1,000 bytes: digest users' text first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// Keys of one space can be listed, and share one DynamoDB partition's throughput.
    pub space: String,
    pub name: String,
}

impl Key {
    pub fn new(space: impl Into<String>, name: impl Into<String>) -> Self {
        Self { space: space.into(), name: name.into() }
    }

    /// A key in a space of its own, for values that are many or busy.
    pub fn alone(space: impl Into<String>) -> Self {
        Self::new(space, "-")
    }
}

/// A value as stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// JSON.
    pub value: String,
    /// Different for every write. A swap compares this and not the value, so a value that was changed and changed back
    /// still conflicts.
    pub token: String,
    /// When the backend may delete the item. It can outlive this by days, so never rely on it.
    pub expires_at: Option<Timestamp>,
}

/// How a [`StateStore::swap`] ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Swap {
    Done,
    /// The expectation was wrong; this is what the store holds.
    Conflict(Option<Item>),
}

/// A strongly consistent map: a read sees every write that has returned.
#[async_trait]
pub trait StateStore: Send + Sync {
    async fn get(&self, key: &Key) -> Result<Option<Item>, StoreError>;

    /// Writes `item`, or deletes for `None`, if the stored token is `expected`. An `expected` of `None` means that
    /// there must be no item. The check and the write are one atomic step, and `Done` means that the write is durable.
    ///
    /// After an error or a timeout, the write may or may not have landed. Repeating the call is safe. If the first did
    /// land, the second may report a conflict, in which the caller finds its own token.
    async fn swap(&self, key: &Key, expected: Option<&str>, item: Option<&Item>) -> Result<Swap, StoreError>;

    /// Every item of a space, sorted by name.
    async fn list(&self, space: &str) -> Result<Vec<(String, Item)>, StoreError>;
}

/// A value as last seen, which is what a later write is conditional on.
#[derive(Clone, Debug)]
pub struct Seen<T> {
    pub value: Option<T>,
    token: Option<String>,
}

/// A guess that there is no value. A write can start from this with no read, and a wrong guess comes back as a
/// conflict.
impl<T> Default for Seen<T> {
    fn default() -> Self {
        Self { value: None, token: None }
    }
}

impl<T: DeserializeOwned> Seen<T> {
    fn of(item: Option<Item>) -> Result<Self, StoreError> {
        let value = item.as_ref().map(|item| decode(&item.value)).transpose()?;
        Ok(Self { value, token: item.map(|item| item.token) })
    }
}

/// What to do with a value.
#[derive(Clone, Debug)]
pub enum Change<T> {
    Keep,
    Put(T),
    /// Write it, and let the backend delete it some time after this.
    PutUntil(T, Timestamp),
    Delete,
}

/// Typed access to a [`StateStore`].
#[derive(Clone)]
pub struct State {
    store: Arc<dyn StateStore>,
    entropy: Arc<Entropy>,
}

impl State {
    pub fn new(store: Arc<dyn StateStore>, entropy: Arc<Entropy>) -> Self {
        Self { store, entropy }
    }

    pub fn entropy(&self) -> &Entropy {
        &self.entropy
    }

    pub async fn get<T: DeserializeOwned>(&self, key: &Key) -> Result<Seen<T>, StoreError> {
        Seen::of(self.store.get(key).await?)
    }

    pub async fn list<T: DeserializeOwned>(&self, space: &str) -> Result<Vec<(String, T)>, StoreError> {
        let items = self.store.list(space).await?;
        items.into_iter().map(|(name, item)| Ok((name, decode(&item.value)?))).collect()
    }

    /// Applies `change` if the value is still as `seen`, and says whether it did. Either way `seen` is brought up to
    /// date. The exception is `Change::Keep`, which makes no store call and always gives `true`.
    pub async fn try_change<T>(&self, key: &Key, seen: &mut Seen<T>, change: Change<T>) -> Result<bool, StoreError>
    where
        T: Serialize + DeserializeOwned,
    {
        let (value, expires_at) = match change {
            Change::Keep => return Ok(true),
            Change::Put(value) => (Some(value), None),
            Change::PutUntil(value, expires_at) => (Some(value), Some(expires_at)),
            Change::Delete => (None, None),
        };
        let item = value.as_ref().map(|value| Item { value: encode(value), token: self.entropy.token(), expires_at });
        let swap = self.store.swap(key, seen.token.as_deref(), item.as_ref()).await?;
        let token = item.map(|item| item.token);
        match swap {
            // Finding our own token means that an SDK retry lost to its own first attempt.
            Swap::Conflict(found) if found.as_ref().map(|item| &item.token) != token.as_ref() => {
                *seen = Seen::of(found)?;
                Ok(false)
            }
            _ => {
                *seen = Seen { value, token };
                Ok(true)
            }
        }
    }

    /// Calls `decide` on the value as `seen` and writes its change. After a conflict it decides again on the current
    /// value, up to 12 times in all. [`Change::Keep`] writes nothing, and so trusts `seen` to be fresh enough.
    pub async fn update<T, R>(
        &self,
        key: &Key,
        seen: &mut Seen<T>,
        mut decide: impl FnMut(Option<&T>) -> (Change<T>, R),
    ) -> Result<R, StoreError>
    where
        T: Serialize + DeserializeOwned,
    {
        for _ in 0..MAX_CONFLICTS {
            let (change, result) = decide(seen.value.as_ref());
            if self.try_change(key, seen, change).await? {
                return Ok(result);
            }
        }
        Err(StoreError::Unavailable(format!("too many copies are changing {} at once", key.space)))
    }
}
