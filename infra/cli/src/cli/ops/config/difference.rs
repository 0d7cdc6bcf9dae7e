//! How two sets of documents differ.

use std::collections::BTreeSet;

use pontoon_core::port::config::Document;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Difference {
    pub name: String,
    /// `added`, `changed` or `removed`, and in the history also `rewrote`.
    pub change: &'static str,
    pub diff: String,
}

/// Both must be sorted by name.
pub(super) fn same(ours: &[Document], theirs: &[Document]) -> bool {
    ours.iter().map(|one| (&one.name, &one.text)).eq(theirs.iter().map(|one| (&one.name, &one.text)))
}

pub(super) fn text_of<'a>(documents: &'a [Document], name: &str) -> Option<&'a str> {
    documents.iter().find(|document| document.name == name).map(|document| document.text.as_str())
}

pub(super) fn differences(before: &[Document], after: &[Document]) -> Vec<Difference> {
    let names: BTreeSet<_> = before.iter().chain(after).map(|document| &document.name).collect();
    let compare = |name: &String| {
        let (old, new) = (text_of(before, name), text_of(after, name));
        let change = match (old, new) {
            _ if old == new => return None,
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        };
        let diff = similar::TextDiff::from_lines(old.unwrap_or_default(), new.unwrap_or_default());
        Some(Difference { name: name.clone(), change, diff: diff.unified_diff().to_string() })
    };
    names.into_iter().filter_map(compare).collect()
}
