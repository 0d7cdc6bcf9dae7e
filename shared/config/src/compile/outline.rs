//! The documents' lists, joined.

use super::catalog::Section;
use crate::read::Cursor;
use crate::{gobridge, keys};

pub(super) struct Outline<'a> {
    pub sessions: Section<'a>,
    pub receivers: Section<'a>,
    pub senders: Section<'a>,
    pub bindings: Section<'a>,
    pub processors: Section<'a>,
    pub routes: Section<'a>,
    /// Each document's `stores`.
    pub stores: Vec<Cursor<'a>>,
    /// Where to report what belongs to no line.
    pub start: Cursor<'a>,
}

impl<'a> Outline<'a> {
    /// Nothing if there is no document with anything in it.
    pub fn join(roots: Vec<Cursor<'a>>, all_parsed: bool) -> Option<Self> {
        let start = roots.first()?.clone();
        // An `x-` key is a home for anchors, and editors read `$schema`.
        let is_free = |key: &str| key.starts_with("x-") || key == "$schema";
        let documents: Vec<_> =
            roots.iter().filter_map(|root| root.table_beside(keys::of::<keys::Document>(), is_free)).collect();
        let all = |key| documents.iter().filter_map(move |document| document.get(key));
        let section = |key, noun| {
            let lists: Vec<_> = all(key).map(Cursor::items).collect();
            let is_whole = all_parsed && documents.len() == roots.len() && lists.iter().all(Option::is_some);
            Section { noun, entries: lists.into_iter().flatten().flatten().collect(), is_whole }
        };
        all("bridge").for_each(gobridge::check_bridge);
        for stores in all("stores").filter(|stores| stores.owner().is_some()) {
            stores.fault("all owners share the stores, so set them in the files that are applied without `--owner`");
        }
        let routes = section("routes", "route");
        if routes.entries.is_empty() {
            start.warn("there are no `routes`, so every message is held");
        }
        Some(Self {
            sessions: section("sessions", "session"),
            receivers: section("receivers", "receiver"),
            senders: section("senders", "sender"),
            bindings: section("bindings", "binding"),
            processors: section("processors", "processor"),
            routes,
            stores: all("stores").cloned().collect(),
            start,
        })
    }
}
