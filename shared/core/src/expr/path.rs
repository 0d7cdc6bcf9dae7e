//! RFC 9535 JSONPath over raw JSON.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json_path::PathElement;

use super::json::members;

const MAX_PATH_BYTES: usize = 1024;
/// The path parser's time doubles with each level of nesting.
const MAX_PATH_NESTING: usize = 8;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct JsonPath {
    text: String,
    plan: Plan,
}

#[derive(Clone, Debug)]
enum Plan {
    /// Names and indexes alone: followed through the text, building nothing.
    Steps(Vec<Step>),
    Query(serde_json_path::JsonPath),
}

#[derive(Clone, Debug)]
enum Step {
    Name(String),
    /// From the end if negative.
    Index(i64),
}

impl JsonPath {
    /// Whether it can select at most one value.
    pub fn is_singular(&self) -> bool {
        matches!(self.plan, Plan::Steps(_))
    }

    /// The member names that it follows, if it does nothing else.
    pub fn names(&self) -> Option<Vec<&str>> {
        let Plan::Steps(steps) = &self.plan else { return None };
        steps.iter().map(|step| if let Step::Name(name) = step { Some(name.as_str()) } else { None }).collect()
    }

    /// The selected values, as written in `root`. A path with wildcards, slices or filters fails
    /// on a body that is nested over 128 deep or holds a number beyond a float's range.
    pub fn select<'a>(&self, root: &'a RawValue) -> Result<Vec<&'a RawValue>, serde_json::Error> {
        match &self.plan {
            Plan::Steps(steps) => Ok(steps.iter().try_fold(root, |node, step| step.follow(node)).into_iter().collect()),
            Plan::Query(query) => {
                let tree = serde_json::from_str(root.get())?;
                let mut opened = Opened::default();
                let mut find = |path: &serde_json_path::NormalizedPath<'_>| {
                    path.iter().try_fold(root, |node, element| opened.child(node, element))
                };
                Ok(query.query_located(&tree).locations().filter_map(&mut find).collect())
            }
        }
    }
}

impl Step {
    fn follow<'a>(&self, node: &'a RawValue) -> Option<&'a RawValue> {
        match self {
            Self::Name(name) => serde_json::Deserializer::from_str(node.get()).deserialize_map(Member(name)).ok()?,
            Self::Index(index) => {
                let items: Vec<&RawValue> = serde_json::from_str(node.get()).ok()?;
                let offset = usize::try_from(index.unsigned_abs()).ok()?;
                items.get(if *index < 0 { items.len().checked_sub(offset)? } else { offset }).copied()
            }
        }
    }
}

/// Finds one member of an object without allocating.
struct Member<'n>(&'n str);

impl<'de> Visitor<'de> for Member<'_> {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some((wanted, value)) = map.next_entry_seed(IsName(self.0), std::marker::PhantomData)? {
            if wanted {
                found = Some(value);
            }
        }
        Ok(found)
    }
}

struct IsName<'n>(&'n str);

impl<'de> DeserializeSeed<'de> for IsName<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_bytes(self)
    }
}

impl Visitor<'_> for IsName<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_bytes<E>(self, name: &[u8]) -> Result<bool, E> {
        Ok(name == self.0.as_bytes())
    }
}

/// Containers by their address in the body, each parsed once however many matches it holds.
#[derive(Default)]
struct Opened<'a> {
    objects: HashMap<*const u8, Option<IndexMap<Cow<'a, str>, &'a RawValue>>>,
    arrays: HashMap<*const u8, Option<Vec<&'a RawValue>>>,
}

impl<'a> Opened<'a> {
    fn child(&mut self, node: &'a RawValue, element: &PathElement<'_>) -> Option<&'a RawValue> {
        let address = node.get().as_ptr();
        match element {
            PathElement::Name(name) => {
                self.objects.entry(address).or_insert_with(|| members(node)).as_ref()?.get(*name).copied()
            }
            PathElement::Index(index) => {
                let items = self.arrays.entry(address).or_insert_with(|| serde_json::from_str(node.get()).ok());
                items.as_ref()?.get(*index).copied()
            }
        }
    }
}

/// The steps of a path that has only `.name`, `['name']` and `[index]`. As a courtesy a dotted name
/// may hold `-`, which the RFC allows only in brackets.
fn plain_steps(text: &str) -> Option<Vec<Step>> {
    let mut rest = text.strip_prefix('$')?;
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let (step, after) = match rest.strip_prefix('.') {
            Some(dotted) => {
                let (name, after) = dotted.split_at(dotted.find(['.', '[']).unwrap_or(dotted.len()));
                let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-' || !c.is_ascii();
                let valid = name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(allowed);
                (valid.then(|| Step::Name(name.to_owned()))?, after)
            }
            None => bracketed_step(rest.strip_prefix('[')?.trim_start())?,
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

fn bracketed_step(text: &str) -> Option<(Step, &str)> {
    let Some(quote) = text.chars().next().filter(|c| matches!(c, '\'' | '"')) else {
        let (index, after) = text.split_once(']')?;
        return Some((Step::Index(index.trim_end().parse().ok()?), after));
    };
    let (name, after) = text[1..].split_once(quote).filter(|(name, _)| !name.contains('\\'))?;
    Some((Step::Name(name.to_owned()), after.trim_start().strip_prefix(']')?))
}

fn nesting(text: &str) -> usize {
    let depths = text.chars().scan(0_usize, |depth, character| {
        match character {
            '[' | '(' => *depth += 1,
            ']' | ')' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

impl FromStr for JsonPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.len() > MAX_PATH_BYTES || nesting(text) > MAX_PATH_NESTING {
            return Err(format!(
                "a JSONPath may be {MAX_PATH_BYTES} bytes long and nested {MAX_PATH_NESTING} deep at most"
            ));
        }
        let plan = match plain_steps(text) {
            Some(steps) => Plan::Steps(steps),
            None => Plan::Query(
                text.parse().map_err(|error| format!("{text:?} is not a JSONPath such as `$.user.name`: {error}"))?,
            ),
        };
        Ok(Self { text: text.to_owned(), plan })
    }
}

impl TryFrom<String> for JsonPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
