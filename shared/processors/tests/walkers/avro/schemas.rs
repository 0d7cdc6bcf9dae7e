//! Generates Avro schemas.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::dice::Dice;

const MAX_DEPTH: usize = 3;
/// The types that are not made of others come first.
const TYPES: [&str; 13] =
    ["null", "boolean", "int", "long", "float", "double", "bytes", "string", "enum", "fixed", "array", "map", "record"];
const LEAVES: usize = 10;
const LOGICAL_LONGS: [&str; 7] = [
    "time-micros",
    "timestamp-millis",
    "timestamp-micros",
    "timestamp-nanos",
    "local-timestamp-millis",
    "local-timestamp-micros",
    "local-timestamp-nanos",
];

pub fn schema(dice: &mut Dice) -> String {
    let is_record = !dice.one_in(4);
    let mut writer = Writer { dice, names: Vec::new() };
    if is_record { writer.of_type("record", "", 0) } else { writer.any("", 0) }.to_string()
}

#[derive(Clone)]
struct Name {
    namespace: String,
    short: String,
    /// Its fields are still being written, so a reference to it is recursive.
    is_open: bool,
}

struct Writer<'a> {
    dice: &'a mut Dice,
    names: Vec<Name>,
}

impl Writer<'_> {
    fn any(&mut self, namespace: &str, depth: usize) -> Value {
        if self.dice.one_in(5)
            && let Some(reference) = self.reference(namespace)
        {
            return reference;
        }
        let types = if depth < MAX_DEPTH { &TYPES[..] } else { &TYPES[..LEAVES] };
        if self.dice.one_in(6) {
            // A union may not hold one type twice, even as different logical types.
            let branches = self.dice.draw(prop::sample::subsequence(types, 1..5).prop_shuffle());
            return branches.into_iter().map(|branch| self.of_type(branch, namespace, depth)).collect();
        }
        let chosen = self.dice.pick(types);
        self.of_type(chosen, namespace, depth)
    }

    fn of_type(&mut self, name: &str, namespace: &str, depth: usize) -> Value {
        let logical = |logical: &str| json!({ "type": name, "logicalType": logical });
        match name {
            "int" if self.dice.one_in(2) => logical(self.dice.pick(&["date", "time-millis"])),
            "long" if !self.dice.one_in(5) => logical(self.dice.pick(&LOGICAL_LONGS)),
            "string" if self.dice.one_in(3) => logical("uuid"),
            "bytes" => self.dice.pick(&[
                json!(name),
                logical("uuid"),
                logical("big-decimal"),
                json!({ "type": name, "logicalType": "decimal", "precision": 18, "scale": 2 }),
            ]),
            "enum" => {
                let symbols: Vec<_> = (0..self.dice.pick(&[1, 3, 70])).map(|index| format!("S{index}")).collect();
                self.named(json!({ "type": name, "symbols": symbols }), namespace)
            }
            "fixed" => {
                let size = self.dice.draw(1..6);
                let fixed = self.dice.pick(&[
                    json!({ "type": name, "size": size }),
                    json!({ "type": name, "size": 16, "logicalType": "uuid" }),
                    json!({ "type": name, "size": 12, "logicalType": "duration" }),
                    json!({ "type": name, "size": 8, "logicalType": "decimal", "precision": 18 }),
                ]);
                self.named(fixed, namespace)
            }
            "array" => json!({ "type": name, "items": self.any(namespace, depth + 1) }),
            "map" => json!({ "type": name, "values": self.any(namespace, depth + 1) }),
            "record" => self.record(namespace, depth),
            _ => json!(name),
        }
    }

    fn record(&mut self, enclosing: &str, depth: usize) -> Value {
        let index = self.names.len();
        let mut record = self.named(json!({ "type": "record" }), enclosing);
        let namespace = self.names[index].namespace.clone();
        self.names[index].is_open = true;
        record["fields"] = (0..self.dice.draw(0..8))
            .map(|field| json!({ "name": format!("f{field}"), "type": self.any(&namespace, depth + 1) }))
            .collect();
        self.names[index].is_open = false;
        record
    }

    /// The type inherits its namespace, or is given one in either of the two ways.
    fn named(&mut self, mut definition: Value, enclosing: &str) -> Value {
        let short = format!("T{}", self.names.len());
        let namespace = self.dice.pick(&[enclosing, enclosing, "shop", "shop.orders"]);
        definition["name"] = json!(short);
        if namespace != enclosing {
            if self.dice.one_in(2) {
                definition["namespace"] = json!(namespace);
            } else {
                definition["name"] = json!(format!("{namespace}.{short}"));
            }
        }
        self.names.push(Name { namespace: namespace.to_owned(), short, is_open: false });
        definition
    }

    fn reference(&mut self, enclosing: &str) -> Option<Value> {
        // From inside a namespace, the library cannot find a type that has none.
        let is_visible = |name: &&Name| enclosing.is_empty() || !name.namespace.is_empty();
        let visible: Vec<_> = self.names.iter().filter(is_visible).collect();
        let Name { namespace, short, is_open } = (!visible.is_empty()).then(|| self.dice.pick(&visible))?;
        let is_short = namespace.is_empty() || (namespace == enclosing && self.dice.one_in(2));
        let name = if is_short { json!(short) } else { json!(format!("{namespace}.{short}")) };
        if !is_open {
            return Some(name);
        }
        // Each of these lets a recursive value end.
        Some(self.dice.pick(&[
            json!(["null", name]),
            json!({ "type": "array", "items": name }),
            json!({ "type": "map", "values": name }),
        ]))
    }
}
