//! A stored lease: who leads a partition, a route's redrive, a replay or the gathering of history. [`pontoon_core::fencing`] has the rules.

use pontoon_core::Timestamp;
use pontoon_core::fencing::{Epoch, Terms};
use pontoon_core::port::outbox::Fence;
use pontoon_core::port::state::{Change, Key, Seen, State};
use pontoon_core::port::store::StoreError;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Item<N> {
    #[serde(flatten)]
    terms: Terms,
    note: N,
}

/// A lease as last read or written. `N` is a note that each holder leaves for the next, such as where its scan stopped.
pub(crate) struct Lease<N> {
    store: State,
    key: Key,
    seen: Seen<Item<N>>,
    expires_at: Option<Timestamp>,
}

impl<N: Clone + Default + Serialize + DeserializeOwned> Lease<N> {
    pub async fn read(store: &State, name: &str) -> Result<Self, StoreError> {
        let key = Key::alone(format!("lease/{name}"));
        Ok(Self { store: store.clone(), seen: store.get(&key).await?, key, expires_at: None })
    }

    /// Each later write lets the store delete the lease at `time`. A deleted lease counts its epochs from the start
    /// again, so use this only where no store checks its fence.
    pub fn expiring_at(self, time: Timestamp) -> Self {
        Self { expires_at: Some(time), ..self }
    }

    pub fn terms(&self) -> Terms {
        self.seen.value.as_ref().map(|item| item.terms.clone()).unwrap_or_default()
    }

    pub fn note(&self) -> N {
        self.seen.value.as_ref().map(|item| item.note.clone()).unwrap_or_default()
    }

    /// Takes the lease for work that ends by `deadline`. `None` if another holder has it, or if anyone has changed it
    /// since it was read.
    pub async fn take(
        &mut self,
        owner: &str,
        now: Timestamp,
        deadline: Timestamp,
    ) -> Result<Option<Fence>, StoreError> {
        let Some((terms, fence)) = self.terms().taken(owner, now, deadline) else { return Ok(None) };
        Ok(self.write(terms, self.note()).await?.then_some(fence))
    }

    /// Frees the lease, if `owner` still holds it. `refused_by` is the fence's epoch, if the fence refused this holder.
    pub async fn release(&mut self, owner: &str, refused_by: Option<Epoch>, note: N) -> Result<(), StoreError> {
        let Some(terms) = self.terms().released(owner, refused_by) else { return Ok(()) };
        self.write(terms, note).await.map(drop)
    }

    /// Leaves a note without having taken the lease, unless anyone has changed it since it was read.
    pub async fn leave_note(&mut self, note: N) -> Result<(), StoreError> {
        self.write(self.terms(), note).await.map(drop)
    }

    async fn write(&mut self, terms: Terms, note: N) -> Result<bool, StoreError> {
        let change = match self.expires_at {
            Some(time) => Change::PutUntil(Item { terms, note }, time),
            None => Change::Put(Item { terms, note }),
        };
        self.store.try_change(&self.key, &mut self.seen, change).await
    }
}
