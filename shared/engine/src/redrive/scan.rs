//! Walks the entries that a filter selects, route by route, in source order.

use std::collections::{BTreeSet, VecDeque};

use futures::future::try_join_all;
use pontoon_core::Reason;
use pontoon_core::port::dead_letters::{DeadLetter, DeadLetterStore, EntryId, Page};
use pontoon_core::port::store::StoreError;
use pontoon_core::route::Stores;

use super::cursor::{Cursor, write_cursor};
use super::filter::Matcher;

/// How many entries named by id are fetched at once.
const GETS_AT_ONCE: usize = 25;

pub(super) struct Scan<'a> {
    store: &'a dyn DeadLetterStore,
    matcher: Matcher<'a>,
    /// The routes that are still to be walked. The first is `cursor.route`.
    routes: VecDeque<String>,
    pages_left: usize,
    /// Everything up to here has been dealt with.
    pub cursor: Cursor,
    /// The bindings and the reasons of the entries that the filter left out, for the hints.
    pub bindings_met: BTreeSet<String>,
    pub reasons_met: BTreeSet<Reason>,
}

impl<'a> Scan<'a> {
    pub async fn new(stores: &'a Stores, matcher: Matcher<'a>, cursor: Cursor) -> Result<Self, StoreError> {
        let (store, filter) = (&*stores.dead_letters, matcher.filter);
        let mut routes: BTreeSet<String> = match (&filter.ids, &filter.route) {
            (Some(ids), _) => ids.iter().map(|id| EntryId(id.clone()).route().to_owned()).collect(),
            (None, Some(route)) => [route.clone()].into(),
            (None, None) => store.routes().await?.into_iter().collect(),
        };
        routes.retain(|route| *route >= cursor.route && filter.route.as_ref().is_none_or(|wanted| wanted == route));
        let pages_left = stores.max_scan_pages.unwrap_or(usize::MAX).max(1);
        let (routes, bindings_met, reasons_met) = (routes.into_iter().collect(), BTreeSet::new(), BTreeSet::new());
        let mut scan = Self { store, matcher, routes, pages_left, cursor, bindings_met, reasons_met };
        scan.enter_route();
        Ok(scan)
    }

    fn enter_route(&mut self) {
        if let Some(route) = self.routes.front().filter(|route| **route != self.cursor.route) {
            self.cursor = Cursor { route: route.clone(), started: self.cursor.started, ..Cursor::default() };
        }
    }

    /// Whether there is more to read, and this request may read it.
    pub fn has_more(&self) -> bool {
        !self.routes.is_empty() && self.pages_left > 0
    }

    /// The cursor for the reply, or `None` if the walk is complete.
    pub fn resume(&self) -> Option<String> {
        (!self.routes.is_empty()).then(|| write_cursor(&self.cursor))
    }

    /// The next page's matches, at most `wanted`. The cursor stays until [`Self::pass`] moves it.
    pub async fn read(&mut self, page_size: usize, wanted: usize) -> Result<Page, StoreError> {
        self.pages_left = self.pages_left.saturating_sub(1);
        let mut page = match &self.matcher.filter.ids {
            Some(ids) => self.get(ids).await?,
            None => self.store.list(&self.cursor.route, self.cursor.after.as_ref(), page_size).await?,
        };
        for DeadLetter { failure, .. } in page.entries.extract_if(.., |entry| !self.matcher.matches(&entry.failure)) {
            self.bindings_met.extend(failure.binding);
            self.reasons_met.insert(failure.reason);
        }
        if page.entries.len() > wanted {
            page.entries.truncate(wanted);
            page.next = page.entries.last().map(|last| last.failure.id.clone());
        }
        Ok(page)
    }

    async fn get(&self, ids: &[String]) -> Result<Page, StoreError> {
        let ids = ids.iter().map(|id| EntryId(id.clone()));
        let ahead: BTreeSet<_> =
            ids.filter(|id| id.route() == self.cursor.route && Some(id) > self.cursor.after.as_ref()).collect();
        let found: Vec<Option<DeadLetter>> =
            try_join_all(ahead.iter().take(GETS_AT_ONCE).map(|id| self.store.get(id))).await?;
        let next = ahead.iter().nth(GETS_AT_ONCE - 1).filter(|_| ahead.len() > GETS_AT_ONCE).cloned();
        Ok(Page { entries: found.into_iter().flatten().collect(), next })
    }

    /// Moves the cursor past `entry`, or for `None` past the whole route.
    pub fn pass(&mut self, entry: Option<EntryId>) {
        self.cursor.after = entry;
        if self.cursor.after.is_none() {
            self.routes.pop_front();
            self.enter_route();
        }
    }
}
