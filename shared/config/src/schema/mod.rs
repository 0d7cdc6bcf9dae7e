//! The JSON Schema of a route document, for editors and for the manual's reference.
//!
//! It is derived from the structs in `keys`, and from the options of each registered type. A type that does not
//! describe its options gets their keys from serde, so it has nothing to implement.

mod tidy;

use pontoon_core::json_schema::OptionsSchema;
use schemars::SchemaGenerator;
use serde_json::{Map, Value, json};

use self::tidy::{generator, tidy};
use crate::limits::MAX_UNWRAPS;
use crate::registry::Types;
use crate::{Registry, gobridge, keys};

/// The schema of each type's `options`, by the type's name.
type Variants = Map<String, Value>;

impl Registry {
    /// The JSON Schema (draft 7) of a route document that uses this registry's types.
    ///
    /// It describes the usual spelling of each value. The compiler also takes quoted numbers and
    /// other letter case, and checks what a schema cannot, such as references.
    pub fn json_schema(&self) -> Value {
        let generator = &mut generator();
        let mut document = derive(OptionsSchema::of::<keys::Document>(), generator);
        close(&mut document, "");
        for (list, type_key, variants) in [
            ("sessions", "transport", registered(&self.sessions, generator)),
            ("receivers", "transport", self.receiver_variants(generator)),
            ("senders", "transport", registered(&self.senders, generator)),
            ("processors", "type", registered(&self.processors, generator)),
        ] {
            add_variants(&mut document["properties"][list]["items"], list, type_key, variants);
        }
        let stores = self.store_variants(generator);
        for (_, store) in members(&mut document["properties"]["stores"], "properties") {
            add_variants(store, "stores", "type", stores.clone());
        }
        let mut definitions = generator.take_definitions(false);
        for (name, definition) in &mut definitions {
            tidy(definition);
            close(definition, name);
        }
        document["definitions"] = definitions.into();
        document["$schema"] = schemars::consts::meta_schemas::DRAFT07.into();
        document
    }

    fn receiver_variants(&self, generator: &mut SchemaGenerator) -> Variants {
        let mut common = derive(OptionsSchema::of::<keys::CommonReceiverOptions>(), generator);
        let wrapper = json!({ "type": "string", "enum": self.nameable_unwraps() });
        common["properties"]["unwrap"]["anyOf"] =
            json!([wrapper, { "type": "array", "items": wrapper, "maxItems": MAX_UNWRAPS }]);
        let mut variants = registered(&self.receivers, generator);
        let described = variants.values_mut().filter(|options| options.get("properties").is_some());
        described.for_each(|options| add_common(options, &common));
        variants
    }

    fn store_variants(&self, generator: &mut SchemaGenerator) -> Variants {
        let common = derive(OptionsSchema::of::<keys::CommonStoreOptions>(), generator);
        let variants = self.stores.iter().map(|(name, store)| {
            let own = keys::built_in_store_options(name).map(|(_, schema)| schema).or(store.bare.options_schema());
            let Some(mut options) = own.map(|own| derive(own, generator)) else { return (name.to_string(), json!({})) };
            add_common(&mut options, &common);
            (name.to_string(), options)
        });
        variants.collect()
    }
}

/// The keys that `options` describes.
pub(crate) fn described_keys(options: OptionsSchema) -> Vec<String> {
    members(&mut derive(options, &mut generator()), "properties").map(|(key, _)| key.clone()).collect()
}

fn add_common(options: &mut Value, common: &Value) {
    for (key, schema) in common["properties"].as_object().into_iter().flatten() {
        options["properties"][key] = schema.clone();
    }
}

fn derive(options: OptionsSchema, generator: &mut SchemaGenerator) -> Value {
    let mut schema = options.generate(generator).into();
    tidy(&mut schema);
    schema
}

fn registered<T: ?Sized>(types: &Types<T>, generator: &mut SchemaGenerator) -> Variants {
    let variants = types.builders.iter().map(|(name, builder)| {
        let options = match (builder.options_schema(), builder.option_keys()) {
            (Some(described), _) => derive(described, generator),
            (None, Some(keys)) => {
                json!({ "properties": Map::from_iter(keys.iter().map(|key| (key.to_string(), json!({})))) })
            }
            (None, None) => json!({}),
        };
        (name.to_string(), options)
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
    for (key, inner) in members(schema, "properties") {
        close(inner, format!("{path}.{key}").trim_start_matches('.'));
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
        // A struct with a flattened map in it has already said that it takes other keys.
        if schema.get("additionalProperties").is_none() {
            schema["additionalProperties"] = false.into();
        }
    }
}

fn members<'s>(schema: &'s mut Value, keyword: &str) -> impl Iterator<Item = (&'s String, &'s mut Value)> + use<'s> {
    schema.get_mut(keyword).and_then(Value::as_object_mut).into_iter().flatten()
}
