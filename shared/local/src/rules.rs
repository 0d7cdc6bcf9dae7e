//! The rules that the memory and SQLite stores share. Each store applies them under its own lock or transaction.

use std::cmp::Ordering;

use pontoon_core::port::outbox::Persisted;
use pontoon_core::port::store::{MAX_PAGE_BYTES, Stored};

/// What becomes of a record of rank `offered` at a position that holds one of rank `held`.
pub(crate) fn contest(held: &Option<String>, offered: &Option<String>) -> Persisted {
    match held.cmp(offered) {
        Ordering::Less => Persisted::Written,
        Ordering::Equal => Persisted::AlreadyThere,
        Ordering::Greater => Persisted::Superseded,
    }
}

/// The room that is left in a page.
pub(crate) struct PageRoom {
    limit: usize,
    count: usize,
    bytes: usize,
}

impl PageRoom {
    pub fn new(limit: usize) -> Self {
        Self { limit, count: 0, bytes: 0 }
    }

    /// Counts one more entry, and says whether it fits in the page. The first always fits, so that a reader always
    /// advances.
    pub fn take(&mut self, bytes: usize) -> bool {
        self.count += 1;
        self.bytes += bytes;
        self.count == 1 || (self.count <= self.limit && self.bytes <= MAX_PAGE_BYTES)
    }

    /// As many `rows` as fit, and whether any are left.
    pub fn fill<T, E>(
        mut self,
        rows: impl Iterator<Item = Result<T, E>>,
        bytes: fn(&T) -> usize,
    ) -> Result<(Vec<T>, bool), E> {
        let mut page = Vec::new();
        for row in rows {
            let row = row?;
            if !self.take(bytes(&row)) {
                return Ok((page, true));
            }
            page.push(row);
        }
        Ok((page, false))
    }
}

/// The payload, unless it was swapped out.
pub(crate) fn inline<T: Clone>(payload: &Stored<T>) -> Option<T> {
    match payload {
        Stored::Inline(payload) => Some(payload.clone()),
        Stored::Swapped { .. } => None,
    }
}
