//! An archive and its queue, reached over a [`Link`](super::Link).

use std::ops::Range;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use pontoon_core::port::archive::{ArchiveStore, Listed, PackQueue, Received};
use pontoon_core::port::store::StoreError;

use super::{Linked, StoreCall};

#[async_trait]
impl<S: ArchiveStore + ?Sized> ArchiveStore for Linked<S> {
    async fn put(&self, name: &str, content: Bytes) -> Result<(), StoreError> {
        self.call(StoreCall::PutArchive, || self.store.put(name, content.clone())).await
    }

    async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>, StoreError> {
        self.call(StoreCall::GetArchive, || self.store.get(name, range.clone())).await
    }

    async fn list(&self, prefix: &str, after: &str) -> Result<Vec<Listed>, StoreError> {
        self.call(StoreCall::ListArchive, || self.store.list(prefix, after)).await
    }

    async fn delete(&self, name: &str) -> Result<(), StoreError> {
        self.call(StoreCall::DeleteArchive, || self.store.delete(name)).await
    }

    fn queue(&self) -> Option<&dyn PackQueue> {
        self.store.queue().map(|_| self as _)
    }
}

impl<S: ArchiveStore + ?Sized> Linked<S> {
    fn packs(&self) -> &dyn PackQueue {
        self.store.queue().expect("only a store that has a queue gives this one out")
    }
}

#[async_trait]
impl<S: ArchiveStore + ?Sized> PackQueue for Linked<S> {
    async fn send(&self, pack: Bytes) -> Result<(), StoreError> {
        self.call(StoreCall::SendPack, || self.packs().send(pack.clone())).await
    }

    async fn receive(&self, hide_for: Duration) -> Result<Vec<Received>, StoreError> {
        self.call(StoreCall::ReceivePacks, || self.packs().receive(hide_for)).await
    }

    async fn acknowledge(&self, receipts: &[String]) -> Result<(), StoreError> {
        self.call(StoreCall::AcknowledgePacks, || self.packs().acknowledge(receipts)).await
    }
}
