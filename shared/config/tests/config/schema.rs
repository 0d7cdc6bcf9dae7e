//! The JSON Schema for editors says what the compiler does.

use std::fs;

use serde_json::{Value, json};

use crate::support::{compile, registry};

/// For each key that `schema` describes, a document that has it, and its description.
fn probes(schema: &Value, wrap: &dyn Fn(Value) -> Value, found: &mut Vec<(String, Value, Value)>) {
    for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
        found.push((key.clone(), wrap(json!({ key: 0 })), inner["description"].clone()));
        probes(inner, &|value| wrap(json!({ key: value })), found);
        probes(&inner["items"], &|value| wrap(json!({ key: [value] })), found);
        probes(&inner["additionalProperties"], &|value| wrap(json!({ key: { "x": value } })), found);
    }
    for case in schema["allOf"].as_array().into_iter().flatten() {
        let (key, name) = case["if"]["properties"].as_object().unwrap().iter().next().unwrap();
        let options = &case["then"]["properties"]["options"];
        probes(options, &|value| wrap(json!({ "id": "x", key: name["const"], "options": value })), found);
    }
}

#[test]
fn every_key_is_described_and_known_to_the_compiler() {
    let mut found = Vec::new();
    probes(&registry().json_schema(), &|document| document, &mut found);
    assert!(found.len() > 150);
    for (key, document, description) in found {
        assert!(description.is_string(), "`{key}` has no description in {document}");
        let faults = compile(&document.to_string()).err().unwrap_or_default();
        assert!(!faults.iter().any(|fault| fault.contains(&format!("unknown key `{key}`"))), "{faults:#?}");
    }
    assert!(compile("nonsense: 0").err().unwrap()[0].contains("unknown key `nonsense`"));
}

#[test]
fn the_examples_fit_it_and_a_misspelling_does_not() {
    let validator = jsonschema::validator_for(&registry().json_schema()).unwrap();
    let folders = fs::read_dir("../../infra/routes").unwrap();
    for text in folders.map(|folder| fs::read_to_string(folder.unwrap().path().join("routes.yaml")).unwrap()) {
        let read = |text: &str| serde_saphyr::from_str::<Value>(text).unwrap();
        validator.validate(&read(&text)).unwrap();
        assert!(!validator.is_valid(&read(&text.replace("{ queue", "{ queu"))), "{text}");
    }
}
