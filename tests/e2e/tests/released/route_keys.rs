//! Route keys, with their types, values and bounds, read from `pontoon schema`.

use serde_json::Value;

use crate::facts::{Facts, LISTED};
use crate::{keeps, pontoon};

#[test]
fn every_route_key_and_value_is_kept() {
    keeps("route-keys", |release| {
        let root = pontoon(release, "schema").exits(0).json();
        let mut walk = Walk { root: &root, facts: Facts::default(), inside: Vec::new() };
        walk.visit("$", &root, false);
        walk.facts
    });
}

struct Walk<'a> {
    root: &'a Value,
    facts: Facts,
    /// The definitions that are being visited.
    inside: Vec<String>,
}

fn items<'a>(schema: &'a Value, keyword: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    schema[keyword].as_array().into_iter().flatten()
}

impl Walk<'_> {
    /// `is_choice` says that `schema` is one of several forms, whose limits do not bind the others.
    fn visit(&mut self, path: &str, schema: &Value, is_choice: bool) {
        self.add_offers(path, schema);
        if !is_choice {
            self.add_limits(path, schema);
        }
        // A condition can hold conditions.
        if let Some(reference) = schema["$ref"].as_str().filter(|it| !self.inside.iter().any(|open| open == it)) {
            self.inside.push(reference.into());
            self.visit(path, self.root.pointer(&reference[1..]).expect("a definition"), is_choice);
            self.inside.pop();
        }
        items(schema, "anyOf").chain(items(schema, "oneOf")).for_each(|choice| self.visit(path, choice, true));
        for case in items(schema, "allOf") {
            let kind = case["if"]["properties"].as_object().and_then(|keys| keys.values().next()?["const"].as_str());
            self.visit(&format!("{path}({})", kind.expect("a case is for one type")), &case["then"], false);
        }
        if let Some(keys) = schema["properties"].as_object() {
            // Apart from `path`, so that a key which took only text may come to take a map too.
            let required = items(schema, "required").map(|key| format!("needs {key}"));
            self.facts.name(&format!("{path}{{}}")).extend(required);
            keys.iter().for_each(|(key, inner)| self.visit(&format!("{path}.{key}"), inner, false));
        }
        for (pattern, inner) in schema["patternProperties"].as_object().into_iter().flatten() {
            self.visit(&format!("{path}./{pattern}/"), inner, false);
        }
        for (keyword, step) in [("items", "[]"), ("additionalProperties", ".*")] {
            if schema[keyword].is_object() {
                self.visit(&format!("{path}{step}"), &schema[keyword], false);
            }
        }
    }

    fn add_offers(&mut self, path: &str, schema: &Value) {
        let facts = self.facts.name(path);
        for kind in items(schema, "type").chain([&schema["type"]]).filter_map(Value::as_str) {
            facts.insert(kind.into());
            facts.extend((kind == "number").then(|| "integer".into()));
        }
        facts.extend(items(schema, "enum").chain(schema.get("const")).map(|value| format!("may be {value}")));
        facts.extend(schema.get("default").map(|value| format!("defaults to {value}")));
    }

    fn add_limits(&mut self, path: &str, schema: &Value) {
        let facts = self.facts.name(path);
        facts.extend(schema.get("enum").map(|_| LISTED.into()));
        let lower = ["minimum", "minItems", "minLength"].iter().filter_map(|keyword| schema.get(keyword));
        facts.extend(lower.map(|bound| format!("needs at least {bound}")));
        let upper = ["maximum", "maxItems", "maxLength"].iter().filter_map(|keyword| schema.get(keyword));
        facts.extend(upper.map(|bound| format!("needs at most {bound}")));
    }
}
