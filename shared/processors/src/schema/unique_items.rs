//! JSON Schema's `uniqueItems`.
//!
//! The crate's own leaves the shape of nested lists out of its hash. `[[],[]]` and `[[[]]]` then
//! collide, and a megabyte of such items takes a billion comparisons.

use std::collections::HashSet;
use std::hash::{Hash, Hasher};

use jsonschema::json::cmp::equal;
use jsonschema::paths::Location;
use jsonschema::{Keyword, ValidationError};
use serde_json::{Map, Value};

pub(super) fn compile<'a>(
    _: &'a Map<String, Value>,
    wanted: &'a Value,
    _: Location,
) -> Result<Box<dyn for<'i> Keyword<'i>>, ValidationError<'a>> {
    Ok(Box::new(UniqueItems { wanted: *wanted == true }))
}

struct UniqueItems {
    wanted: bool,
}

impl<'i> Keyword<'i> for UniqueItems {
    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        if self.is_valid(value) { Ok(()) } else { Err(ValidationError::custom("value has non-unique elements")) }
    }

    fn is_valid(&self, value: &'i Value) -> bool {
        let mut seen = HashSet::new();
        !self.wanted || value.as_array().into_iter().flatten().all(|item| seen.insert(Item(item)))
    }
}

/// A value that is compared as JSON Schema does, where `1` is `1.0`.
struct Item<'a>(&'a Value);

impl PartialEq for Item<'_> {
    fn eq(&self, other: &Self) -> bool {
        equal(self.0, other.0)
    }
}

impl Eq for Item<'_> {}

impl Hash for Item<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self.0).hash(state);
        match self.0 {
            // Adding zero turns -0 into 0.
            Value::Number(number) => number.as_f64().map(|float| (float + 0.0).to_bits()).hash(state),
            Value::Array(items) => items.iter().map(Item).collect::<Vec<_>>().hash(state),
            Value::Object(members) => {
                // Another crate in the build can make `Map` keep the order that it read.
                let mut members: Vec<_> = members.iter().map(|(name, value)| (name, Item(value))).collect();
                members.sort_unstable_by_key(|(name, _)| *name);
                members.hash(state);
            }
            scalar => scalar.hash(state),
        }
    }
}
