//! A map whose keys are known in advance.

use serde::de::DeserializeOwned;

use super::Cursor;
use crate::gobridge;
use crate::report::{did_you_mean, listed, quoted};
use crate::tree::Node;

const MAX_KEYS_SHOWN: usize = 3;

#[derive(Clone)]
pub(crate) struct Table<'a> {
    pub at: Cursor<'a>,
    pub(super) entries: Vec<(&'static str, Cursor<'a>)>,
}

impl<'a> Cursor<'a> {
    /// Reports each key that is not one of `known`.
    pub fn table(&self, known: &[&'static str]) -> Option<Table<'a>> {
        self.table_beside(known, |_| false)
    }

    /// Like [`Self::table`], leaving alone the unknown keys that are `free`.
    pub fn table_beside(&self, known: &[&'static str], free: impl Fn(&str) -> bool) -> Option<Table<'a>> {
        if (1..=MAX_KEYS_SHOWN).contains(&known.len()) && !matches!(self.node, Node::Null | Node::Map(_)) {
            let keys = Vec::from_iter(known.iter().map(|key| format!("{key}: ...")));
            return self.refuse(self.node.mismatch(&format!("a map such as `{{ {} }}`", keys.join(", "))));
        }
        let mut entries: Vec<(&str, Cursor<'_>)> = Vec::new();
        for (key, value) in self.entries()? {
            if let Some(name) = known.iter().find(|name| **name == key) {
                entries.push((name, value));
            } else if !free(key) && !gobridge::explain(&value) {
                // Reading on as if a slip were mended finds the faults behind it, and none that it causes.
                let meant = value.unknown_key(key, known).filter(|meant| self.node.get(meant).is_none());
                let meant = meant.filter(|meant| entries.iter().all(|(name, _)| name != meant));
                entries.extend(meant.map(|meant| (meant, value)));
            }
        }
        Some(Table { at: self.clone(), entries })
    }

    fn unknown_key(&self, key: &str, known: &[&'static str]) -> Option<&'static str> {
        let nearest = self.report.nearest(key, known.iter().copied());
        let hint = match nearest {
            Some(_) => did_you_mean(nearest),
            None => format!("; the keys here are {}", listed(known.iter().copied())),
        };
        self.fault(format!("unknown key {}{hint}", quoted(key)));
        nearest
    }
}

impl<'a> Table<'a> {
    /// The value of `key`, unless it is left out or null.
    pub fn get(&self, key: &str) -> Option<&Cursor<'a>> {
        self.entries.iter().find(|(name, value)| *name == key && !value.is_null()).map(|(_, value)| value)
    }

    /// The value of `key`, which is null if it is left out.
    pub fn or_null(&self, key: &str) -> Cursor<'a> {
        self.get(key).cloned().unwrap_or_else(|| self.at.key(key))
    }

    pub fn required(&self, key: &str) -> Option<&Cursor<'a>> {
        self.get(key).or_else(|| self.at.refuse(missing(key)))
    }

    /// Nothing if `key` is left out, and nothing if it is faulty.
    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.get(key)?.read()
    }

    /// `default` if `key` is left out, and nothing if it is faulty.
    pub fn read_or<T: DeserializeOwned>(&self, key: &str, default: T) -> Option<T> {
        self.get(key).map_or(Some(default), Cursor::read)
    }

    /// Those of `keys` that are set.
    pub fn present(&self, keys: &[&str]) -> impl Iterator<Item = &Cursor<'a>> {
        keys.iter().filter_map(|key| self.get(key))
    }
}

pub(super) fn missing(key: &str) -> String {
    format!("`{key}` is missing")
}
