//! Makes a JSON Schema's regular expressions spend from the budget.

use std::collections::BTreeSet;
use std::sync::Arc;

use jsonschema::json::Node as _;
use jsonschema::{Keyword, PatternOptions, Retrieve, ValidationError, ValidationOptions, Validator};
use pontoon_core::expr::{Node, Reading, Regex, TooCostly};
use serde_json::{Value, json};

use super::instance::{Indexed, Instance};

/// For the patterns that the crate compiles itself, where `\w` and `\p{L}` take far more room than in ours.
const MAX_COMPILED_PATTERN_BYTES: usize = 1 << 20;

const SHORT_NAME_BYTES: usize = 32;

/// A schema's patterns are in JavaScript's dialect.
fn compile(pattern: &str) -> Option<Regex> {
    Regex::new(&jsonschema_regex::to_rust_regex(pattern).ok()?).ok()
}

/// Takes the place of the crate's own `pattern` keyword.
pub(super) struct Pattern {
    source: String,
    matcher: Matcher,
}

enum Matcher {
    Paid(Regex),
    /// For one that only the crate can compile, such as `^.{0,65535}$`, which it matches by counting.
    Crates(Validator<Indexed>),
}

impl Pattern {
    pub fn keyword(pattern: &Value) -> Result<Box<dyn for<'i> Keyword<'i, Indexed>>, ValidationError<'static>> {
        let source = pattern.as_str().unwrap_or_default();
        let matcher = match compile(source).filter(|_| pattern.is_string()) {
            Some(regex) => Matcher::Paid(regex),
            None => Matcher::Crates(options().build(&json!({ "pattern": pattern }))?),
        };
        Ok(Box::new(Self { source: source.to_owned(), matcher }))
    }
}

impl<'i> Keyword<'i, Indexed> for Pattern {
    fn validate(&self, instance: Instance<'i>) -> Result<(), ValidationError<'i>> {
        let flaw = || ValidationError::custom(format!(r#"value does not match "{}""#, self.source));
        if self.is_valid(instance) { Ok(()) } else { Err(flaw()) }
    }

    fn is_valid(&self, instance: Instance<'i>) -> bool {
        let regex = match &self.matcher {
            Matcher::Paid(regex) => regex,
            Matcher::Crates(validator) => return validator.is_valid(instance),
        };
        let Some(text) = instance.as_string() else { return true };
        let answer = match instance {
            Instance::Value(paid) => regex.is_match(&text, paid.reading),
            Instance::Name(_) => NAMES_READING.with_borrow(|reading| regex.is_match(&text, reading)),
        };
        answer.unwrap_or(false)
    }
}

thread_local! {
    /// The crate makes the instance for a name out of its text alone, so the reading comes this way.
    static NAMES_READING: std::cell::RefCell<Reading> = std::cell::RefCell::default();
}

/// Runs `check` so that patterns under `propertyNames` spend from `reading`.
pub(super) fn paying_for_names<T>(reading: &Reading, check: impl FnOnce() -> T) -> T {
    let earlier = NAMES_READING.replace(reading.clone());
    let result = check();
    NAMES_READING.set(earlier);
    result
}

/// The keys of a schema's `patternProperties`. The crate matches those itself, and cannot be watched.
/// So they are first tried on every name of the body here, at about the same cost.
pub(super) struct NamePatterns(Vec<Regex>);

impl NamePatterns {
    pub fn of(schema: &Value) -> Self {
        let (mut sources, mut unseen) = (BTreeSet::new(), vec![schema]);
        while let Some(value) = unseen.pop() {
            sources.extend(value["patternProperties"].as_object().into_iter().flat_map(|patterns| patterns.keys()));
            unseen.extend(value.as_array().into_iter().flatten());
            unseen.extend(value.as_object().into_iter().flat_map(|keywords| keywords.values()));
        }
        Self(sources.into_iter().filter_map(|source| compile(source)).collect())
    }

    pub fn pay(&self, node: Node<'_>, reading: &Reading) -> Result<(), TooCostly> {
        if self.0.is_empty() {
            return Ok(());
        }
        reading.budget().spend(1)?;
        // A short name costs little whatever the pattern, and a large body repeats such names often.
        for (name, _) in node.members().filter(|(name, _)| name.range().len() > SHORT_NAME_BYTES) {
            self.0.iter().try_for_each(|regex| regex.is_match(&name.text(), reading).map(drop))?;
        }
        node.children().try_for_each(|child| self.pay(child, reading))
    }
}

/// A validator's settings, which bound the patterns that its own crate compiles.
pub(super) fn options() -> ValidationOptions<'static, Arc<dyn Retrieve>, Indexed> {
    let patterns = PatternOptions::regex().size_limit(MAX_COMPILED_PATTERN_BYTES);
    jsonschema::options_for().offline().with_pattern_options(patterns)
}
