//! The archive as one process reaches it. Its queue, like SQS, reorders packs and repeats them.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pontoon_core::Bytes;
use pontoon_core::port::archive::{ArchiveStore, Listed, PackQueue, Received};
use pontoon_core::port::store::StoreError;

use crate::bugs::Bug;
use crate::stores::Watched;

type Archive = Watched<Arc<dyn ArchiveStore>>;

fn queue_of(store: &Arc<dyn ArchiveStore>) -> &dyn PackQueue {
    store.queue().expect("a memory store has a queue")
}

#[async_trait]
impl ArchiveStore for Archive {
    async fn put(&self, name: &str, content: Bytes) -> Result<(), StoreError> {
        self.store.put(name, content).await
    }

    async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>, StoreError> {
        self.store.get(name, range).await
    }

    async fn list(&self, prefix: &str, after: &str) -> Result<Vec<Listed>, StoreError> {
        self.store.list(prefix, after).await
    }

    async fn delete(&self, name: &str) -> Result<(), StoreError> {
        self.store.delete(name).await
    }

    fn queue(&self) -> Option<&dyn PackQueue> {
        Some(self)
    }
}

#[async_trait]
impl PackQueue for Archive {
    async fn send(&self, pack: Bytes) -> Result<(), StoreError> {
        if self.process.world.trial.bug != Some(Bug::AckBeforeHistory) {
            return queue_of(&self.store).send(pack).await;
        }
        let (process, store) = (self.process.clone(), self.store.clone());
        tokio::spawn(async move {
            process.world.pass(5000..=5000).await;
            if !*process.is_dead.lock() {
                drop(queue_of(&store).send(pack).await);
            }
        });
        Ok(())
    }

    async fn receive(&self, hide_for: Duration) -> Result<Vec<Received>, StoreError> {
        let (world, queue) = (&self.process.world, queue_of(&self.store));
        let mut received = queue.receive(hide_for).await?;
        world.dice.lock().shuffle(&mut received);
        if world.trial.bug == Some(Bug::LetPacksGoEarly) {
            queue.acknowledge(&Vec::from_iter(received.iter().map(|it| it.receipt.clone()))).await?;
        }
        Ok(received)
    }

    async fn acknowledge(&self, receipts: &[String]) -> Result<(), StoreError> {
        let is_lost = self.process.world.strikes("packs gathered twice", |odds| odds.source_misbehaves);
        queue_of(&self.store).acknowledge(if is_lost { &[] } else { receipts }).await
    }
}
