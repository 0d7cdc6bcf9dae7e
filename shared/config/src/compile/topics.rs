//! An `mqtt` receiver's topic filters.

use indexmap::IndexMap;
use pontoon_core::mqtt::shared;
use pontoon_core::port::broker::Filter;

use crate::keys;
use crate::limits::MAX_TOPICS;
use crate::read::{Cursor, every};
use crate::report::quoted;

const MAX_RULE_FILTER_BYTES: usize = 256;
const MAX_RULE_FILTER_LEVELS: usize = 8;
/// All of a session's filters, old and new, must fit in one stored item.
const MAX_SESSION_FILTER_BYTES: usize = 512;

/// What subscribes to a filter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subscriber {
    TopicRule,
    Session,
}

/// Each filter once, since each subscription may copy the message.
pub(super) fn read(list: &Cursor<'_>, by: Subscriber) -> Option<Vec<Filter>> {
    let items = list.items()?;
    if items.is_empty() {
        return list.refuse("an `mqtt` receiver needs `topics`, such as `[{ topic: \"events/#\" }]`");
    }
    if items.len() > MAX_TOPICS {
        return list.refuse(format!("a receiver may have {MAX_TOPICS} topics at most"));
    }
    let mut filters = IndexMap::<&str, u8>::new();
    for ((filter, qos), item) in every(items.iter().map(|item| filter(item, by)))?.into_iter().zip(&items) {
        if let Some(earlier) = filters.insert(filter, qos) {
            item.warn(format!("the filter {} is listed twice", quoted(filter)));
            filters.insert(filter, qos.max(earlier));
        }
    }
    Some(filters.into_iter().map(|(filter, qos)| Filter::new(filter, qos)).collect())
}

fn filter<'a>(item: &Cursor<'a>, by: Subscriber) -> Option<(&'a str, u8)> {
    let (at, qos) = if item.node.text().is_some() {
        (item.clone(), None)
    } else {
        let keys = item.table(keys::of::<keys::Topic>())?;
        let qos = keys.get("qos").and_then(|at| qos(at, by));
        (keys.required("topic")?.clone(), qos)
    };
    let filter = at.text()?;
    let flaw = if by == Subscriber::Session { flaw_for_session(filter) } else { flaw_for_rule(filter) };
    match flaw {
        Some(flaw) => at.refuse(format!("the topic filter {} {flaw}", quoted(filter))),
        None => Some((filter, qos.unwrap_or(1))),
    }
}

fn qos(at: &Cursor<'_>, by: Subscriber) -> Option<u8> {
    match (at.read::<u64>()?, by) {
        (2.., Subscriber::TopicRule) => return at.refuse("must be 0 or 1; IoT Core has no QoS 2"),
        (3.., _) => return at.refuse("must be 0 or 1"),
        (2, _) => at.warn("is taken as 1: a message arrives at least once, and `dedupe` drops repeats"),
        (0, Subscriber::Session) => {
            at.warn("the broker sends a message only once at QoS 0, so a crash loses messages");
            return Some(0);
        }
        _ => {}
    }
    Some(1)
}

fn flaw_for_rule(filter: &str) -> Option<String> {
    let flaw = if filter.len() > MAX_RULE_FILTER_BYTES || filter.split('/').count() > MAX_RULE_FILTER_LEVELS {
        return Some(format!("exceeds IoT Core's {MAX_RULE_FILTER_BYTES} bytes or {MAX_RULE_FILTER_LEVELS} levels"));
    } else if filter.contains(|c: char| matches!(c, '\'' | '"' | '\\') || c.is_control()) {
        "holds a quote, a backslash or a control character, which cannot go into a rule's SQL"
    } else if filter.split('/').next() == Some("$share") {
        "is a shared subscription; a rule already takes each message once, so leave out `$share/GROUP/`"
    } else {
        flaw_in_levels(filter)?
    };
    Some(flaw.into())
}

fn flaw_for_session(filter: &str) -> Option<String> {
    let flaw = match shared(filter) {
        _ if filter.len() > MAX_SESSION_FILTER_BYTES => {
            return Some(format!("exceeds {MAX_SESSION_FILTER_BYTES} bytes"));
        }
        _ if filter.contains(char::is_control) => "holds a control character",
        Some((group, filter)) if group.is_empty() || group.contains(['+', '#']) || filter.is_empty() => {
            "must be like `$share/GROUP/FILTER`, with no wildcard in the group"
        }
        _ => flaw_in_levels(filter)?,
    };
    Some(flaw.into())
}

fn flaw_in_levels(filter: &str) -> Option<&'static str> {
    if filter.is_empty() {
        Some("is empty")
    } else if filter.split('/').any(|level| level.len() > 1 && level.contains(['+', '#'])) {
        Some("has a `+` or `#` that is not a whole level")
    } else if filter.rsplit('/').skip(1).any(|level| level == "#") {
        Some("has a `#` that is not its last level")
    } else {
        None
    }
}
