//! Follows a path of names and indexes through the body's text, building nothing. Most paths are such.

use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Selected;
use super::ast::{Segment, Selector};
use crate::expr::budget::{Budget, TooCostly};
use crate::expr::json::{each_item, holds_json, unquote};

pub(super) fn follow<'a>(steps: &[Segment], start: &'a RawValue, budget: &Budget) -> Result<Selected<'a>, TooCostly> {
    let mut json = start;
    for step in steps {
        budget.scan(json.get().len())?;
        let next = match step.step() {
            Some(Selector::Name(name)) => member(json, name),
            Some(Selector::Index(index)) => item(json, *index),
            _ => None,
        };
        let Some(next) = next else {
            let met_quoted_json = json.get().starts_with('"') && holds_json(&unquote(json.get().as_bytes()));
            return Ok(Selected { values: Vec::new(), met_quoted_json });
        };
        json = next;
    }
    budget.scan(json.get().len())?;
    Ok(Selected { values: vec![json], met_quoted_json: false })
}

fn item(array: &RawValue, index: i64) -> Option<&RawValue> {
    let mut wanted = index;
    if index < 0 {
        each_item(array, |_| wanted += 1);
    }
    let (mut place, mut found) = (0, None);
    each_item(array, |item| {
        found = found.or((place == wanted).then_some(item));
        place += 1;
    });
    found
}

fn member<'a>(object: &'a RawValue, name: &str) -> Option<&'a RawValue> {
    let object = Some(object.get()).filter(|json| json.starts_with('{'))?;
    serde_json::Deserializer::from_str(object).deserialize_map(FindMember(name)).ok()?
}

pub(super) fn is_name(written: &RawValue, name: &str) -> bool {
    // An escape is longer than what it stands for, so a shorter name needs no decoding to be ruled out.
    written.get().len() >= name.len() + 2 && unquote(written.get().as_bytes()) == name
}

/// Of a repeated name, the last counts.
struct FindMember<'n>(&'n str);

impl<'de> Visitor<'de> for FindMember<'_> {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some((name, value)) = map.next_entry()? {
            if is_name(name, self.0) {
                found = Some(value);
            }
        }
        Ok(found)
    }
}
