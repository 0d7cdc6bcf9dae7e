//! The entries of one list by id, and the references to them.

use std::sync::atomic::{AtomicBool, Ordering};

use indexmap::IndexMap;

use crate::read::{Cursor, Table};
use crate::report::{did_you_mean, quoted};

/// One list, from all documents.
pub(super) struct Section<'a> {
    pub noun: &'static str,
    pub entries: Vec<Cursor<'a>>,
    /// False if a fault may hide some of its entries, so that a reference to one is not blamed.
    pub is_whole: bool,
}

pub(super) struct Entry<'a> {
    /// Empty if it is missing.
    pub id: &'a str,
    pub keys: Table<'a>,
}

pub(super) struct Catalog<'a, T> {
    noun: &'static str,
    is_whole: bool,
    slots: IndexMap<&'a str, Slot<'a, T>>,
}

struct Slot<'a, T> {
    at: Cursor<'a>,
    /// Nothing if the entry is faulty.
    value: Option<T>,
    is_used: AtomicBool,
}

impl<'a> Section<'a> {
    pub fn open(&self, keys: &[&'static str]) -> Vec<Entry<'a>> {
        let entry = |keys: Table<'a>| {
            let id = keys.required("id").and_then(|id| id.id().or(id.node.text()));
            Entry { id: id.unwrap_or_default(), keys }
        };
        self.entries.iter().filter_map(|at| at.table(keys)).map(entry).collect()
    }

    pub fn define<T>(self, keys: &[&'static str], mut read: impl FnMut(&Entry<'a>) -> Option<T>) -> Catalog<'a, T> {
        let entries = self.open(keys);
        let values = entries.iter().map(&mut read).collect();
        self.catalog(&entries, values)
    }

    /// `values` are what became of `entries`.
    pub fn catalog<T>(self, entries: &[Entry<'a>], values: Vec<Option<T>>) -> Catalog<'a, T> {
        let mut slots = IndexMap::<&str, Slot<'_, T>>::new();
        let mut named = 0;
        for (entry, value) in entries.iter().zip(values).filter(|(entry, _)| !entry.id.is_empty()) {
            named += 1;
            let at = entry.keys.or_null("id");
            if let Some(first) = slots.get(entry.id) {
                let (noun, first) = (self.noun, first.at.location());
                at.fault(format!("duplicate id: the {noun} {} is already defined at {first}", quoted(entry.id)));
            } else {
                slots.insert(entry.id, Slot { at: entry.keys.at.clone(), value, is_used: AtomicBool::new(false) });
            }
        }
        Catalog { noun: self.noun, is_whole: self.is_whole && named == self.entries.len(), slots }
    }
}

impl<'a, T> Catalog<'a, T> {
    pub fn defines(&self, id: &str) -> bool {
        self.slots.contains_key(id)
    }

    /// Whether `id` is here, or could be but for a fault.
    pub fn may_define(&self, id: &str) -> bool {
        self.defines(id) || !self.is_whole
    }

    pub fn ids(&self) -> impl Iterator<Item = &'a str> {
        self.slots.keys().copied()
    }

    /// The entry that `reference` names, which is then in use.
    pub fn find(&self, reference: &Cursor<'_>) -> Option<&T> {
        self.find_among(reference, self.noun, self.ids())
    }

    /// Like [`Self::find`], where a reference may be to any `noun` with one of `ids`.
    pub fn find_among(&self, reference: &Cursor<'_>, noun: &str, ids: impl Iterator<Item = &'a str>) -> Option<&T> {
        let id = reference.text()?;
        let Some(slot) = self.slots.get(id) else {
            if self.is_whole {
                let hint = did_you_mean(reference.report.nearest(id, ids));
                reference.fault(format!("no {noun} has the id {}{hint}", quoted(id)));
            }
            return None;
        };
        slot.is_used.store(true, Ordering::Relaxed);
        slot.value.as_ref()
    }

    pub fn values(&self) -> impl Iterator<Item = (&Cursor<'a>, &T)> {
        self.slots.values().filter_map(|slot| Some((&slot.at, slot.value.as_ref()?)))
    }

    /// The same entries as what `read` makes of them.
    pub fn map<U>(self, mut read: impl FnMut(T) -> Option<U>) -> Catalog<'a, U> {
        let slots = self.slots.into_iter();
        let slots =
            slots.map(|(id, it)| (id, Slot { at: it.at, value: it.value.and_then(&mut read), is_used: it.is_used }));
        Catalog { noun: self.noun, is_whole: self.is_whole, slots: slots.collect() }
    }

    pub fn into_values(self) -> Vec<T> {
        self.slots.into_values().filter_map(|slot| slot.value).collect()
    }

    pub fn warn_of_unused(&self) {
        for (id, slot) in self.slots.iter().filter(|(_, slot)| !slot.is_used.load(Ordering::Relaxed)) {
            slot.at.warn(format!("the {} {} is unused", self.noun, quoted(id)));
        }
    }
}

/// A list of ids. A repeat is refused: it would send twice, or wait for its own claim.
pub(super) fn references<'a>(list: &Cursor<'a>, limit: usize, noun: &str) -> Option<Vec<Cursor<'a>>> {
    let items = list.items()?;
    if items.len() > limit {
        return list.refuse(format!("a route may have {limit} {noun} at most"));
    }
    let mut distinct: Vec<Cursor<'_>> = Vec::new();
    for item in items {
        match item.node.text().filter(|id| distinct.iter().any(|earlier| earlier.node.text() == Some(id))) {
            Some(repeated) => item.fault(format!("{} is listed twice", quoted(repeated))),
            None => distinct.push(item),
        }
    }
    Some(distinct)
}
