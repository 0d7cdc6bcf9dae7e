//! JSON Schema.

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, ValidationError, ValidationOptions, Validator};
use pontoon_core::Bytes;
use pontoon_core::expr::{Reading, describe_damage};
use serde_json::{Value, json};

use super::instance::{Indexed, Instance, Paid};
use super::patterns::{NamePatterns, Pattern, options, paying_for_names};
use super::violation::Violation;

const ALTERNATIVES: [&str; 2] = ["anyOf", "oneOf"];

pub(super) struct Checker {
    judge: Validator<Indexed>,
    /// Finds where a body that `judge` refused goes wrong. Asked that itself, `judge` would list
    /// every error of every alternative, which is exponential in the depth of a recursive body.
    /// `None` if a `$ref` points into a list of alternatives.
    locator: Option<Validator<Indexed>>,
    name_patterns: NamePatterns,
}

impl Checker {
    /// Without `check_formats`, the schema's draft decides.
    pub(super) fn new(source: &str, check_formats: Option<bool>) -> Result<Self, String> {
        let mut schema = serde_json::from_str(source).map_err(|error| format!("it is not JSON: {error}"))?;
        let judge = compile(&schema, check_formats)?;
        seal_alternatives(&mut schema, judge.draft());
        Ok(Self { judge, locator: compile(&schema, check_formats).ok(), name_patterns: NamePatterns::of(&schema) })
    }

    pub(super) fn check(&self, body: &Bytes, reading: &Reading) -> Result<(), Violation> {
        // An index is 128 levels deep at most, which bounds the validator's recursion too.
        let index = reading.index(body)?.ok_or_else(|| Violation::new(format_args!("it {}", describe_damage(body))))?;
        self.name_patterns.pay(index.root(), reading)?;
        let instance = Instance::Value(Paid { node: index.root(), reading });
        paying_for_names(reading, || {
            let is_valid = self.judge.is_valid(instance);
            reading.budget().check()?;
            if is_valid {
                return Ok(());
            }
            let error = self.locator.as_ref().and_then(|locator| locator.validate(instance).err());
            Err(error.map_or_else(|| Violation::new("it does not fit the schema"), |error| describe(&error)))
        })
    }
}

fn compile(schema: &Value, check_formats: Option<bool>) -> Result<Validator<Indexed>, String> {
    let options = check_formats.into_iter().fold(options(), ValidationOptions::should_validate_formats);
    options.with_keyword("pattern", |_, pattern, _| Pattern::keyword(pattern)).build(schema).map_err(|error| {
        let hint = match error.kind() {
            ValidationErrorKind::Format { format } if format == "regex" => {
                " (a pattern cannot look around, refer back, or compile to over 1 MiB)"
            }
            _ => "",
        };
        format!("at #{}: {error}{hint}", error.instance_path())
    })
}

fn describe(error: &ValidationError<'_>) -> Violation {
    let path = error.instance_path().as_str();
    let is_sealed = |keyword: &&str| match error.kind() {
        ValidationErrorKind::Not { schema } => schema.get("title").is_some_and(|title| title == keyword),
        _ => false,
    };
    match ALTERNATIVES.into_iter().find(is_sealed) {
        Some(keyword) => Violation::at(path, format_args!("value does not satisfy `{keyword}`")),
        None => Violation::at(path, error.masked()),
    }
}

/// Rewrites each `anyOf` and `oneOf` to an equivalent that is only ever asked yes or no.
fn seal_alternatives(schema: &mut Value, draft: Draft) {
    let keywords = match schema {
        Value::Array(schemas) => return schemas.iter_mut().for_each(|schema| seal_alternatives(schema, draft)),
        Value::Object(keywords) => keywords,
        _ => return,
    };
    for (keyword, value) in keywords.iter_mut() {
        match (keyword.as_str(), value) {
            ("const" | "enum" | "default" | "examples" | "dependentRequired", _) => {}
            (
                "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs" | "definitions",
                Value::Object(by_name),
            ) => by_name.values_mut().for_each(|schema| seal_alternatives(schema, draft)),
            (_, value) => seal_alternatives(value, draft),
        }
    }
    for keyword in ALTERNATIVES {
        let Some(alternatives) = keywords.remove(keyword) else { continue };
        let sealed = match draft {
            Draft::Draft4 | Draft::Draft6 => json!({ "not": { "title": keyword, "not": { keyword: alternatives } } }),
            // Unlike `not`, `if` still tells `unevaluatedProperties` what it has seen.
            _ => json!({ "if": { keyword: alternatives }, "else": { "not": { "title": keyword } } }),
        };
        if let Value::Array(all) = keywords.entry("allOf").or_insert_with(|| json!([])) {
            all.push(sealed);
        }
    }
}
