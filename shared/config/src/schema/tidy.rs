//! Takes what is only about Rust out of a derived schema.

use schemars::transform::{RecursiveTransform, Transform};
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value};

/// Derives schemas in which only the named kinds of value, such as `duration`, are references.
pub(super) fn generator() -> SchemaGenerator {
    schemars::generate::SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true).into_generator()
}

pub(super) fn tidy(schema: &mut Value) {
    if let Ok(schema) = <&mut Schema>::try_from(schema) {
        RecursiveTransform(|schema: &mut Schema| schema.as_object_mut().into_iter().for_each(tidy_one))
            .transform(schema);
    }
}

fn tidy_one(schema: &mut Map<String, Value>) {
    forget_null(schema);
    list_variants(schema);
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    if schema.get("type").is_some_and(|kind| kind == "integer" || kind == "number") {
        schema.remove("format");
    }
    match schema.get_mut("default") {
        Some(Value::Null) => drop(schema.remove("default")),
        Some(Value::Array(items)) if items.is_empty() => drop(schema.remove("default")),
        Some(Value::Object(entries)) if entries.is_empty() => drop(schema.remove("default")),
        // People write a multiplier as `2`, and not as `2.0`.
        Some(number) if number.as_f64().is_some_and(|float| number.is_f64() && float.fract() == 0.0) => {
            *number = (number.as_f64().unwrap_or_default() as i64).into();
        }
        _ => {}
    }
}

/// An `Option` may be left out. That it may be `null` too is nothing to offer in an editor.
fn forget_null(schema: &mut Map<String, Value>) {
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [Value::Object(only)] = &mut choices[..] {
            let only = std::mem::take(only);
            schema.remove("anyOf");
            only.into_iter().for_each(|(keyword, value)| _ = schema.entry(keyword).or_insert(value));
        }
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(kinds) = schema.get_mut("type")
        && kinds.as_array().is_some_and(|kinds| kinds.len() == 2 && kinds[1] == "null")
    {
        *kinds = kinds[0].take();
    }
}

/// An enum whose variants have doc comments is derived as a choice between constants.
fn list_variants(schema: &mut Map<String, Value>) {
    let names =
        |choice: &Value| choice.get("const").map(|name| vec![name.clone()]).or(choice["enum"].as_array().cloned());
    let choices = schema.get("oneOf").and_then(Value::as_array);
    if let Some(names) = choices.and_then(|choices| choices.iter().map(names).collect::<Option<Vec<_>>>()) {
        schema.remove("oneOf");
        schema.insert("enum".into(), names.concat().into());
    }
}
