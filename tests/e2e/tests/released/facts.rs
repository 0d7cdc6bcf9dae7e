//! What a build offers and demands, as a list that can be held against a release's.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

pub const LISTED: &str = "needs a listed value";
const SEPARATOR: &str = " | ";

/// Names, each with its facts. A fact that begins with `needs` is a demand on the user, which a later build
/// may drop or loosen and may not add. Any other is an offer, which it may add and may not drop.
#[derive(Default)]
pub struct Facts(BTreeMap<String, BTreeSet<String>>);

impl Facts {
    pub fn read(text: &str) -> Self {
        let lines = text.lines().map(|line| line.split(SEPARATOR).map(String::from));
        Self(lines.map(|mut parts| (parts.next().unwrap(), parts.collect())).collect())
    }

    pub fn name(&mut self, name: &str) -> &mut BTreeSet<String> {
        self.0.entry(name.into()).or_default()
    }

    pub fn add(&mut self, name: &str, fact: impl Into<String>) {
        self.name(name).insert(fact.into());
    }

    /// Adds each field of a reply with its type. Ids, times and prose vary, so few values are kept.
    pub fn add_reply(&mut self, name: &str, reply: &Value) {
        const WORDS: [&str; 5] = [".class", ".delivery_mode", ".place", ".reason", ".type"];
        const COUNTS: [&str; 6] = [".count", ".failed", ".matched", ".purged", ".redriven", ".total"];
        let kind = match reply {
            Value::Null => {
                self.name(name);
                return;
            }
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                items.iter().for_each(|item| self.add_reply(&format!("{name}[]"), item));
                "array"
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| self.add_reply(&format!("{name}.{key}"), field));
                "object"
            }
        };
        self.add(name, kind);
        if WORDS.iter().chain(&COUNTS).any(|key| name.ends_with(key)) {
            self.add(name, format!("is {reply}"));
        }
    }

    /// How a program that relies on `released` could fail on this build.
    pub fn breaks(&self, released: &Self) -> Vec<String> {
        let mut breaks = Vec::new();
        for (name, then) in &released.0 {
            let Some(now) = self.0.get(name) else {
                breaks.push(format!("{name}: is gone"));
                continue;
            };
            // A name that is no longer held to a list takes the values that were listed.
            let is_freed = then.contains(LISTED) && !now.contains(LISTED);
            let may_go = |fact: &str| is_demand(fact) || is_freed && fact.starts_with("may be ");
            let lost = then.difference(now).filter(|fact| !may_go(fact));
            breaks.extend(lost.map(|fact| format!("{name}: lost `{fact}`")));
            let added = now.iter().filter(|fact| is_demand(fact) && !was_met(then, fact));
            breaks.extend(added.map(|fact| format!("{name}: now {fact}")));
        }
        breaks
    }
}

fn is_demand(fact: &str) -> bool {
    fact.starts_with("needs ")
}

/// Whether all that a release took meets `demand`. A list of values meets a bound if each of its numbers does.
fn was_met(released: &BTreeSet<String>, demand: &str) -> bool {
    let numbers = Vec::from_iter(released.iter().filter_map(|fact| fact.strip_prefix("may be ")?.parse::<f64>().ok()));
    let meets = |number| ["least", "most"].iter().any(|end| implies(&format!("needs at {end} {number}"), demand));
    released.iter().any(|old| implies(old, demand))
        || released.contains(LISTED) && !numbers.is_empty() && numbers.iter().all(meets)
}

/// Whether whatever meets the demand `old` also meets `new`.
fn implies(old: &str, new: &str) -> bool {
    let bound = |fact: &str, words: &str| fact.strip_prefix(words)?.parse::<f64>().ok();
    let bounds = |words| bound(old, words).zip(bound(new, words));
    old == new
        || bounds("needs at least ").is_some_and(|(old, new)| new <= old)
        || bounds("needs at most ").is_some_and(|(old, new)| new >= old)
}

impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, facts)| {
            let parts: Vec<&str> = [name].into_iter().chain(facts).map(String::as_str).collect();
            writeln!(f, "{}", parts.join(SEPARATOR))
        })
    }
}

const RELEASED: &str = "mode | may be a | may be b\nsize | needs at least 2 | needs at most 10 | needs a unit";

#[test]
fn additions_and_looser_demands_pass() {
    let today = "mode | may be a | may be b | may be c\nsize | needs at least 1 | needs at most 20\nnew | needs a key";
    assert_eq!(Facts::read(today).breaks(&Facts::read(RELEASED)), [""; 0]);
    assert_eq!(Facts::read("delay | integer").breaks(&Facts::read("delay | may be 0 | needs a listed value")), [""; 0]);
}

#[test]
fn removals_renames_and_tighter_demands_fail() {
    let breaks = |today| Facts::read(today).breaks(&Facts::read(RELEASED));
    assert_eq!(breaks("mode | may be a\nlength"), ["mode: lost `may be b`", "size: is gone"]);
    assert_eq!(
        breaks("mode | may be a | may be b | needs a key\nsize | needs at least 3 | needs at most 9"),
        ["mode: now needs a key", "size: now needs at least 3", "size: now needs at most 9"]
    );
}

#[test]
fn a_bound_that_replaces_a_list_must_take_its_numbers() {
    let breaks = |today| Facts::read(today).breaks(&Facts::read("delay | may be 0 | may be 5 | needs a listed value"));
    assert_eq!(breaks("delay | needs at least 0 | needs at most 900"), [""; 0]);
    assert_eq!(
        breaks("delay | needs at least 1 | needs at most 4"),
        ["delay: now needs at least 1", "delay: now needs at most 4"]
    );
}
