//! The actions on dead letters that send nothing: `summary`, `list` and `purge`.

use pontoon_core::port::dead_letters::DeadLetter;
use pontoon_core::port::store::{StoreError, encode};

use super::scan::Scan;
use super::{Entry, Error, Listing, MAX_REPLY_BYTES, PAGE_SIZE, Purged, Serving, Summary};
use crate::endings::{Ending, Place};
use crate::lanes;

const DEFAULT_LIST_LIMIT: usize = 100;
const REMOVALS_AT_ONCE: usize = 50;

impl Serving<'_> {
    pub(super) async fn summary(&self, scan: &mut Scan<'_>) -> Result<Summary, Error> {
        let mut summary = Summary::default();
        while let Some(room) = self.room(scan, summary.total, usize::MAX) {
            let page = scan.read(PAGE_SIZE, room).await?;
            page.entries.into_iter().for_each(|entry| summary.add(entry.failure.into()));
            scan.pass(page.next);
        }
        summary.cursor = scan.resume();
        summary.truncated = summary.cursor.is_some();
        Ok(summary)
    }

    pub(super) async fn list(&self, scan: &mut Scan<'_>) -> Result<Listing, Error> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        'pages: while let Some(room) = self.room(scan, entries.len() as u64, DEFAULT_LIST_LIMIT) {
            let page = scan.read(PAGE_SIZE, room).await?;
            for letter in page.entries {
                if let Some(message) = self.active.config.stores.dead_letters.load(&letter).await? {
                    let entry = Entry::new(letter.failure.clone(), &message);
                    bytes += encode(&entry).len();
                    if !entries.is_empty()
                        && (bytes > MAX_REPLY_BYTES || self.bridge.clock.now() >= self.budget.send_by)
                    {
                        break 'pages;
                    }
                    entries.push(entry);
                }
                scan.pass(Some(letter.failure.id));
            }
            scan.pass(page.next);
        }
        Ok(Listing { entries, cursor: scan.resume(), hints: Vec::new() })
    }

    pub(super) async fn purge(&self, scan: &mut Scan<'_>) -> Result<Purged, Error> {
        let mut purged = Purged::default();
        while let Some(room) = self.room(scan, purged.matched, usize::MAX) {
            let page = scan.read(PAGE_SIZE / 2, room).await?;
            purged.matched += page.entries.len() as u64;
            let doomed: Vec<&DeadLetter> = page.entries.iter().filter(|_| !self.request.dry_run).collect();
            self.note_purges(&doomed).await?;
            for removed in lanes::run(doomed, REMOVALS_AT_ONCE, |entry| self.purge_one(entry)).await {
                purged.purged += u64::from(removed?);
            }
            scan.pass(page.next);
        }
        Ok(Purged { cursor: scan.resume(), ..purged })
    }

    /// A page's entries are all of one route.
    async fn note_purges(&self, doomed: &[&DeadLetter]) -> Result<(), Error> {
        let Self { bridge, active, budget, .. } = *self;
        let Some(route) = doomed.first().map(|entry| entry.failure.id.route()) else { return Ok(()) };
        bridge.check_history(active, route, budget.record_by).await?;
        doomed.iter().for_each(|entry| bridge.note_purge(active, &entry.failure));
        Ok(bridge.write_history(active, route, budget.record_by).await?)
    }

    /// The note for `trace` is written before the entry is removed, so that a kill in between cannot leave a message
    /// gone with no note.
    async fn purge_one(&self, entry: &DeadLetter) -> Result<bool, StoreError> {
        let ending = Ending::of_dead_letter(Place::Purged, &entry.failure, self.bridge.clock.now());
        self.bridge.note_ending(&entry.failure.message_id, ending).await;
        self.active.config.stores.dead_letters.remove(entry).await
    }
}
