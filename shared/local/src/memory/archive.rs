//! The archive in memory.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::port::archive::{ArchiveStore, Listed, MAX_LISTED, PackQueue, Received};
use pontoon_core::port::store::StoreError;
use pontoon_core::{Bytes, Clock, Timestamp};

const PACKS_PER_RECEIVE: usize = 10;

/// An [`ArchiveStore`] in memory. It has a queue, so that tests take the same way as a stack.
pub(super) struct MemoryArchive {
    clock: Arc<dyn Clock>,
    objects: Mutex<BTreeMap<String, Bytes>>,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    sent: u64,
    /// By their number, each with when it is visible.
    packs: BTreeMap<u64, (Bytes, Timestamp)>,
}

impl MemoryArchive {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, objects: Mutex::default(), queue: Mutex::default() }
    }
}

#[async_trait]
impl ArchiveStore for MemoryArchive {
    async fn put(&self, name: &str, content: Bytes) -> Result<(), StoreError> {
        self.objects.lock().insert(name.into(), content);
        Ok(())
    }

    async fn get(&self, name: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>, StoreError> {
        let Some(content) = self.objects.lock().get(name).cloned() else { return Ok(None) };
        let Some(Range { start, end }) = range else { return Ok(Some(content)) };
        let within = |offset: u64| content.len().min(offset as usize);
        Ok(Some(content.slice(within(start)..within(end))))
    }

    async fn list(&self, prefix: &str, after: &str) -> Result<Vec<Listed>, StoreError> {
        let start = if after < prefix { Bound::Included(prefix) } else { Bound::Excluded(after) };
        let objects = self.objects.lock();
        let named = objects.range::<str, _>((start, Bound::Unbounded)).take_while(|(name, _)| name.starts_with(prefix));
        Ok(named.take(MAX_LISTED).map(|(name, content)| Listed::new(name, content.len() as u64)).collect())
    }

    async fn delete(&self, name: &str) -> Result<(), StoreError> {
        self.objects.lock().remove(name);
        Ok(())
    }

    fn queue(&self) -> Option<&dyn PackQueue> {
        Some(self)
    }
}

#[async_trait]
impl PackQueue for MemoryArchive {
    async fn send(&self, pack: Bytes) -> Result<(), StoreError> {
        let queue = &mut *self.queue.lock();
        queue.sent += 1;
        queue.packs.insert(queue.sent, (pack, Timestamp::default()));
        Ok(())
    }

    async fn receive(&self, hide_for: Duration) -> Result<Vec<Received>, StoreError> {
        let (now, mut queue) = (self.clock.now(), self.queue.lock());
        let visible = queue.packs.iter_mut().filter(|(_, (_, visible_at))| *visible_at <= now);
        let hide = |(number, (pack, visible_at)): (&u64, &mut (Bytes, Timestamp))| {
            *visible_at = now + hide_for;
            Received::new(pack.clone(), number.to_string())
        };
        Ok(visible.take(PACKS_PER_RECEIVE).map(hide).collect())
    }

    async fn acknowledge(&self, receipts: &[String]) -> Result<(), StoreError> {
        let packs = &mut self.queue.lock().packs;
        receipts.iter().filter_map(|receipt| receipt.parse().ok()).for_each(|number| drop(packs.remove(&number)));
        Ok(())
    }
}
