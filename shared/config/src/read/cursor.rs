//! A position in a document, to read from and to report at.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use pontoon_core::port::config::owner_of;
use pontoon_core::{Period, Size};
use serde::de::DeserializeOwned;

use crate::limits::MAX_ID_BYTES;
use crate::report::{Place, Report, did_you_mean, listed, quoted};
use crate::tree::{Child, Node, scalar};

/// What a refusal says was expected.
pub(super) const A_LIST: &str = "a list, such as `[a, b]`";
pub(super) const A_MAP: &str = "a map of `key: value`";

#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    pub node: &'a Node,
    pub place: Place<'a>,
    pub report: &'a Report,
    /// Set in the options of a type that does not describe them. Such a type may be older than `Size`, and its users'
    /// routes may give a unit to a plain integer whose key is named like a size.
    pub sizes_by_name: bool,
    /// Keys that this map may have beside those of the struct that is read from it.
    pub beside: &'static [&'static str],
}

impl<'a> Cursor<'a> {
    pub fn root(document: &'a str, root: &'a Child, report: &'a Report) -> Self {
        Self { node: &root.node, place: Place::line(document, root.line), report, sizes_by_name: false, beside: &[] }
    }

    /// The value of `key`. One that is left out is null, on its parent's line.
    pub fn key(&self, key: &str) -> Self {
        let dot = if self.place.path.is_empty() { "" } else { "." };
        self.step(self.node.get(key), format_args!("{dot}{key}"))
    }

    /// A list's items. Null is an empty list.
    pub fn items(&self) -> Option<Vec<Self>> {
        match self.node {
            Node::Null => Some(Vec::new()),
            Node::List(items) => Some(items.iter().enumerate().map(|(index, item)| self.item(index, item)).collect()),
            other => self.refuse(other.mismatch(A_LIST)),
        }
    }

    /// An item goes by its id if it has one, which is easier to find than a number.
    pub(super) fn item(&self, index: usize, item: &'a Child) -> Self {
        match item.node.get("id").and_then(|id| id.node.text()).filter(|id| is_id(id)) {
            Some(id) => self.step(Some(item), format_args!("[{id}]")),
            None => self.step(Some(item), format_args!("[{index}]")),
        }
    }

    /// A map's entries. Null is an empty map.
    pub fn entries(&self) -> Option<Vec<(&'a str, Self)>> {
        match self.node {
            Node::Null => Some(Vec::new()),
            Node::Map(entries) => Some(entries.keys().map(|key| (key.as_str(), self.key(key))).collect()),
            other => self.refuse(other.mismatch(A_MAP)),
        }
    }

    /// As far along a path such as `mappings[2].source` as the document goes.
    pub fn towards(&self, path: &str) -> Self {
        let mut steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
        let reached = steps.try_fold(self.clone(), |at, step| {
            let next = match at.node {
                Node::List(items) => step.parse().ok().and_then(|index| Some(at.item(index, items.get(index)?))),
                node => node.get(step).map(|_| at.key(step)),
            };
            next.ok_or(at)
        });
        reached.unwrap_or_else(|furthest| furthest)
    }

    fn step(&self, child: Option<&'a Child>, suffix: impl Display) -> Self {
        let (node, line) = child.map_or((&Node::Null, self.place.line), |child| (&child.node, child.line));
        let place = Place { document: self.place.document, line, path: format!("{}{suffix}", self.place.path) };
        Self { node, place, beside: &[], ..*self }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.node, Node::Null)
    }

    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        super::retry::read(self)
    }

    pub fn text(&self) -> Option<&'a str> {
        self.node.text().or_else(|| self.refuse(self.node.mismatch("text")))
    }

    pub fn id(&self) -> Option<&'a str> {
        let id = self.text()?;
        if !is_id(id) {
            let form = format!("1 to {MAX_ID_BYTES} of `A-Z a-z 0-9 _ . -`, beginning with a letter or digit");
            return self.refuse(format!("the id {} must be {form}", quoted(id)));
        }
        Some(id)
    }

    /// The one of `names` that this spells. `what` is what they are names of.
    pub fn one_of<'n>(&self, what: &str, names: &[&'n str]) -> Option<&'n str> {
        self.spelling(what, names).map_err(|rule| self.fault(rule)).ok()
    }

    pub(super) fn spelling<'n>(&self, what: &str, names: &[&'n str]) -> Result<&'n str, String> {
        let names = || names.iter().copied();
        let written = self.node.text().ok_or_else(|| self.node.mismatch(&format!("one of {}", listed(names()))))?;
        let exact = names().find(|name| *name == written);
        exact.or_else(|| names().find(|name| scalar::spells(written, name))).ok_or_else(|| {
            let hint = did_you_mean(self.report.nearest(written, names()));
            format!("unknown {what} {}; the known ones are {}{hint}", quoted(written), listed(names()))
        })
    }

    pub fn at_least<T: DeserializeOwned + PartialOrd + Display>(&self, least: T) -> Option<T> {
        let value = self.read()?;
        if value < least { self.refuse(format!("must be at least {least}")) } else { Some(value) }
    }

    pub fn within<T: DeserializeOwned + PartialOrd + Display>(&self, range: RangeInclusive<T>) -> Option<T> {
        let value = self.read()?;
        if range.contains(&value) {
            return Some(value);
        }
        self.refuse(format!("must be from {} to {}", range.start(), range.end()))
    }

    pub fn size(&self) -> Option<usize> {
        self.read().map(Size::bytes)
    }

    pub fn positive_size(&self) -> Option<usize> {
        let bytes = self.size()?;
        if bytes == 0 { self.refuse("must be at least 1") } else { Some(bytes) }
    }

    pub fn duration(&self) -> Option<Duration> {
        self.read().map(|Period(duration)| duration)
    }

    pub fn positive_duration(&self) -> Option<Duration> {
        let duration = self.duration()?;
        if duration.is_zero() { self.refuse("must be longer than zero") } else { Some(duration) }
    }

    pub fn fault(&self, rule: impl AsRef<str>) {
        self.report.fault(&self.place, rule.as_ref());
    }

    /// Reports a fault in place of a value.
    pub fn refuse<T>(&self, rule: impl AsRef<str>) -> Option<T> {
        self.fault(rule);
        None
    }

    pub fn warn(&self, note: impl AsRef<str>) {
        self.report.warn(&self.place, note.as_ref());
    }

    pub fn owner(&self) -> Option<&'a str> {
        owner_of(self.place.document)
    }

    /// For pointing here from a fault elsewhere.
    pub fn location(&self) -> String {
        format!("{}:{}", self.place.document, self.place.line)
    }
}

/// Ids become parts of stored keys and of IoT rules' SQL, so they hold nothing that either reads.
fn is_id(text: &str) -> bool {
    text.len() <= MAX_ID_BYTES
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}
