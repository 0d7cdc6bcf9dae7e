//! An `mqtt` receiver's topic filters.

use indexmap::IndexSet;

use crate::keys;
use crate::limits::MAX_TOPICS;
use crate::read::{Cursor, every};
use crate::report::quoted;

const MAX_FILTER_BYTES: usize = 256;
const MAX_FILTER_LEVELS: usize = 8;

/// Each filter once, since each becomes a rule that copies the message.
pub(super) fn read(list: &Cursor<'_>) -> Option<Vec<String>> {
    let items = list.items()?;
    if items.is_empty() {
        return list.refuse("an `mqtt` receiver needs `topics`, such as `[{ topic: \"events/#\" }]`");
    }
    if items.len() > MAX_TOPICS {
        return list.refuse(format!("a receiver may have {MAX_TOPICS} topics at most"));
    }
    let mut filters = IndexSet::<&str>::new();
    for (filter, item) in every(items.iter().map(filter))?.into_iter().zip(&items) {
        if !filters.insert(filter) {
            item.warn(format!("the filter {} is listed twice", quoted(filter)));
        }
    }
    Some(filters.into_iter().map(String::from).collect())
}

fn filter<'a>(item: &Cursor<'a>) -> Option<&'a str> {
    let at = if item.node.text().is_some() {
        item.clone()
    } else {
        let keys = item.table(keys::of::<keys::Topic>())?;
        if let Some(qos) = keys.get("qos").filter(|qos| qos.read::<u64>().is_some_and(|qos| qos > 1)) {
            qos.fault("must be 0 or 1; IoT Core has no QoS 2");
        }
        keys.required("topic")?.clone()
    };
    let filter = at.text()?;
    match flaw(filter) {
        Some(flaw) => at.refuse(format!("the topic filter {} {flaw}", quoted(filter))),
        None => Some(filter),
    }
}

fn flaw(filter: &str) -> Option<String> {
    let levels: Vec<_> = filter.split('/').collect();
    let flaw = if filter.is_empty() {
        "is empty"
    } else if filter.len() > MAX_FILTER_BYTES || levels.len() > MAX_FILTER_LEVELS {
        return Some(format!("exceeds IoT Core's {MAX_FILTER_BYTES} bytes or {MAX_FILTER_LEVELS} levels"));
    } else if filter.contains(|c: char| matches!(c, '\'' | '"' | '\\') || c.is_control()) {
        "holds a quote, a backslash or a control character, which cannot go into a rule's SQL"
    } else if levels.iter().any(|level| level.len() > 1 && level.contains(['+', '#'])) {
        "has a `+` or `#` that is not a whole level"
    } else if levels.iter().rev().skip(1).any(|level| *level == "#") {
        "has a `#` that is not its last level"
    } else if levels[0] == "$share" {
        "is a shared subscription; a rule already takes each message once, so leave out `$share/GROUP/`"
    } else {
        return None;
    };
    Some(flaw.into())
}
