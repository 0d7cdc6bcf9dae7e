//! The entries that a copy has noted and not yet written.
//!
//! Callers that wait together share one write. If a write fails, its entries stay here, and the copy starts no more
//! work on routes that have an archive until it has written them. Otherwise an outage of the archive would have the
//! same messages sent again and again, since none of them can be acknowledged.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use indexmap::IndexMap;
use parking_lot::Mutex;
use pontoon_core::port::archive::{ArchiveStore, MAX_PACK_BYTES};
use pontoon_core::port::store::{StoreError, encode};
use pontoon_core::{Fault, Reason, Timestamp};

use super::entry::Entry;
use super::pack;
use super::shelf::{PACKS, Stamp};
use crate::config::Active;
use crate::{Bridge, lanes};

/// Before compression. A pack of this size nearly always fits the queue.
const PACK_BYTES: usize = 256 * 1024;
const PACKS_AT_ONCE: usize = 8;
/// So many entries are written in one go, and a split waits for that before it adds more.
const ENTRIES_AT_ONCE: usize = 4096;
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Journal {
    notes: Mutex<Notes>,
    writing: tokio::sync::Mutex<()>,
    /// Whether the last write failed.
    is_behind: AtomicBool,
}

#[derive(Default)]
struct Notes {
    unwritten: Vec<Entry>,
    /// How many came before those.
    written: usize,
}

impl Journal {
    pub(super) fn note(&self, entry: Entry) {
        self.notes.lock().unwritten.push(entry);
    }

    pub fn is_behind(&self) -> bool {
        self.is_behind.load(Relaxed)
    }
}

impl Bridge {
    /// If `route` has an archive, makes all that has been noted so far durable before `limit`.
    pub(crate) async fn write_history(&self, active: &Active, route: &str, limit: Timestamp) -> Result<(), Fault> {
        let Some(archive) = active.archive_of(route) else { return Ok(()) };
        let write = Box::pin(self.write_journal(&*archive.objects));
        let written = self.clock.until(limit.min(self.clock.now() + PATIENCE), write).await;
        self.journal.is_behind.store(written != Some(Ok(())), Relaxed);
        let late = || Fault::deferred(Reason::STORE_UNAVAILABLE, "the archive did not answer in time");
        written.ok_or_else(late)?.map_err(|error| {
            let Fault { reason, detail, .. } = error.into();
            Fault::deferred(reason, format!("could not write to the archive: {detail}"))
        })
    }

    /// Fails if work on `route` must wait, because history that this copy owes still cannot be written.
    pub(crate) async fn check_history(&self, active: &Active, route: &str, limit: Timestamp) -> Result<(), Fault> {
        if self.journal.is_behind() { self.write_history(active, route, limit).await } else { Ok(()) }
    }

    /// Keeps the journal small while a batch's splits add to it. A batch can have a million parts.
    pub(crate) async fn make_room_for_history(
        &self,
        active: &Active,
        route: &str,
        limit: Timestamp,
    ) -> Result<(), Fault> {
        if self.journal.notes.lock().unwritten.len() < ENTRIES_AT_ONCE || active.archive_of(route).is_none() {
            Ok(())
        } else if self.journal.is_behind() {
            Err(Fault::deferred(Reason::STORE_UNAVAILABLE, "could not write to the archive"))
        } else {
            self.write_history(active, route, limit).await
        }
    }

    async fn write_journal(&self, store: &dyn ArchiveStore) -> Result<(), StoreError> {
        let Journal { notes, writing, .. } = &self.journal;
        let noted = |notes: &Notes| notes.written + notes.unwritten.len();
        let ours = noted(&notes.lock());
        let _turn = writing.lock().await;
        while notes.lock().written < ours {
            // Lets those that are ready to run add their notes first.
            tokio::task::yield_now().await;
            let entries = Vec::from_iter(notes.lock().unwritten.iter().take(ENTRIES_AT_ONCE).cloned());
            let count = entries.len();
            self.write_entries(store, entries).await?;
            let notes = &mut *notes.lock();
            notes.unwritten.drain(..count);
            notes.written += count;
        }
        Ok(())
    }

    async fn write_entries(&self, store: &dyn ArchiveStore, entries: Vec<Entry>) -> Result<(), StoreError> {
        let mut lines = join_by_message(entries).map(|entry| encode(&entry) + "\n");
        let packs = std::iter::from_fn(|| {
            let mut text = lines.next()?;
            while text.len() < PACK_BYTES
                && let Some(line) = lines.next()
            {
                text += &line;
            }
            Some(pack::write(&text, self.clock.now()))
        });
        lanes::run(packs, PACKS_AT_ONCE, |pack| self.send_pack(store, pack)).await.into_iter().collect()
    }

    async fn send_pack(&self, store: &dyn ArchiveStore, pack: Bytes) -> Result<(), StoreError> {
        match store.queue().filter(|_| pack.len() <= MAX_PACK_BYTES) {
            Some(queue) => queue.send(pack).await,
            None => store.put(&format!("{PACKS}{}-{}", Stamp::new(self), self.entropy.token()), pack).await,
        }
    }
}

/// Puts a message's events on one line with the message, which halves the lines and the pointers to them.
fn join_by_message(entries: Vec<Entry>) -> impl Iterator<Item = Entry> {
    let (mut events, mut messages) = (IndexMap::<_, Entry>::new(), Vec::new());
    for entry in entries {
        match (&entry.message, events.get_mut(&(entry.route.clone(), entry.id.clone()))) {
            (Some(_), _) => messages.push(entry),
            (None, Some(first)) => first.events.extend(entry.events),
            (None, None) => drop(events.insert((entry.route.clone(), entry.id.clone()), entry)),
        }
    }
    for entry in &mut messages {
        entry
            .events
            .extend(events.swap_remove(&(entry.route.clone(), entry.id.clone())).into_iter().flat_map(|it| it.events));
    }
    messages.into_iter().chain(events.into_values())
}
