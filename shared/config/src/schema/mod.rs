//! The JSON Schema of a route document, for editors.
//!
//! The descriptions are the YAML files beside this one. A registered type that they do not describe
//! gets the keys of its options from serde, so it has nothing to implement. The `schema` tests probe
//! the compiler with every key, which keeps the two from drifting apart.

mod keys;

pub(crate) use keys::keys_of;
use pontoon_core::port::config::Document;
use serde_json::{Map, Value, json};

use crate::limits::MAX_UNWRAPS;
use crate::registry::Types;
use crate::report::Report;
use crate::tree::Parser;
use crate::{Registry, gobridge};

/// The schema of each type's `options`, by the type's name.
type Variants = Map<String, Value>;

impl Registry {
    /// The JSON Schema (draft 7) of a route document that uses this registry's types.
    ///
    /// It describes the usual spelling of each value. The compiler also takes quoted numbers and
    /// other letter case, and checks what a schema cannot, such as references.
    pub fn json_schema(&self) -> Value {
        let mut document = Value::from(load(include_str!("document.yaml")));
        close(&mut document, "");
        let mut receivers = load(include_str!("receivers.yaml"));
        let wrapper = json!({ "type": "string", "enum": self.nameable_unwraps() });
        receivers["sqs"]["properties"]["unwrap"]["anyOf"] =
            json!([wrapper, { "type": "array", "items": wrapper, "maxItems": MAX_UNWRAPS }]);
        for (list, type_key, variants) in [
            ("receivers", "transport", receivers),
            ("senders", "transport", registered(&self.senders, load(include_str!("senders.yaml")))),
            ("processors", "type", registered(&self.processors, load(include_str!("processors.yaml")))),
        ] {
            add_variants(&mut document["properties"][list]["items"], list, type_key, variants);
        }
        let described = load(include_str!("stores.yaml"));
        let options = |name: &str| (name.to_owned(), described.get(name).cloned().unwrap_or_else(|| json!({})));
        for store in members(&mut document["properties"]["stores"], "properties").map(|(_, store)| store) {
            add_variants(store, "stores", "type", self.stores.keys().copied().map(options).collect());
        }
        document
    }
}

/// One of the YAML files, without its homes for anchors.
fn load(text: &str) -> Map<String, Value> {
    let (document, report) = (Document::new("", text), Report::default());
    let roots = Parser::new(&report).parse(&document).expect("the descriptions are YAML");
    let mut loaded: Map<_, _> = serde_json::from_str(&roots[0].node.to_json()).expect("the descriptions are maps");
    loaded.retain(|key, _| !key.starts_with("x-"));
    loaded
}

/// A description counts only if it has the type's own keys, since a user's type can replace a built-in one.
fn registered<T: ?Sized>(types: &Types<T>, mut described: Variants) -> Variants {
    let mut options = |name: &str, keys: &[&str]| {
        let fits = |known: &Map<_, _>| known.len() == keys.len() && keys.iter().all(|key| known.contains_key(*key));
        let bare = || json!({ "properties": Map::from_iter(keys.iter().map(|key| (key.to_string(), json!({})))) });
        described.remove(name).filter(|schema| schema["properties"].as_object().is_some_and(fits)).unwrap_or_else(bare)
    };
    let variants = types.builders.iter().map(|(name, builder)| {
        (name.to_string(), builder.option_keys().map_or_else(|| json!({}), |keys| options(name, keys)))
    });
    variants.collect()
}

/// Makes an entry's `options` depend on its `type_key`.
fn add_variants(entry: &mut Value, path: &str, type_key: &str, variants: Variants) {
    entry["properties"][type_key]["enum"] = variants.keys().cloned().collect();
    let cases: Vec<_> = (variants.into_iter())
        .map(|(name, mut options)| {
            close(&mut options, &format!("{path}.options"));
            let required = Vec::from_iter(options.get("required").map(|_| "options"));
            json!({
                "if": { "properties": { type_key: { "const": name } }, "required": [type_key] },
                "then": { "properties": { "options": options }, "required": required },
            })
        })
        .collect();
    // Draft 7 does not allow an empty `allOf`.
    if !cases.is_empty() {
        entry["allOf"] = cases.into();
    }
}

/// Lets each map in `schema` have only its `properties`, and the GoBridge keys that load at its `path`.
fn close(schema: &mut Value, path: &str) {
    for keyword in ["properties", "definitions"] {
        for (key, inner) in members(schema, keyword) {
            close(inner, format!("{path}.{key}").trim_start_matches('.'));
        }
    }
    for keyword in ["items", "additionalProperties", "anyOf"] {
        match schema.get_mut(keyword) {
            Some(Value::Array(choices)) => choices.iter_mut().for_each(|choice| close(choice, path)),
            Some(inner) => close(inner, path),
            None => {}
        }
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (key, tolerated) in gobridge::tolerated(path) {
            properties.entry(key).or_insert(tolerated);
        }
        schema["type"] = "object".into();
        schema["additionalProperties"] = false.into();
    }
}

fn members<'s>(schema: &'s mut Value, keyword: &str) -> impl Iterator<Item = (&'s String, &'s mut Value)> + use<'s> {
    schema.get_mut(keyword).and_then(Value::as_object_mut).into_iter().flatten()
}
