//! Generates `.proto` files, each with one message at the top and the others nested in it.

use std::ops::Range;

use crate::dice::Dice;

/// No schema declares these.
pub const UNKNOWN_NUMBERS: Range<u32> = 5_000..6_000;

const MAX_DEPTH: usize = 2;
const MAX_NUMBER: u32 = (1 << 29) - 1;
/// The types that can be a map's key come first.
const SCALARS: [&str; 15] = [
    "int32", "int64", "uint32", "uint64", "sint32", "sint64", "fixed32", "fixed64", "sfixed32", "sfixed64", "bool",
    "string", "bytes", "float", "double",
];
const KEYS: usize = 12;

pub fn schema(dice: &mut Dice) -> String {
    let is_proto2 = dice.one_in(2);
    let package = dice.pick(&["", "package shop.orders;"]);
    let root = Writer { dice, is_proto2, names: 0 }.body(0);
    format!(
        r#"syntax = "proto{}"; {package} import "google/protobuf/timestamp.proto";
        enum Size {{ NONE = 0; SMALL = 1; HUGE = 300; OWED = -1; }}
        message Root {{ {root} }}"#,
        if is_proto2 { 2 } else { 3 }
    )
}

struct Writer<'a> {
    dice: &'a mut Dice,
    is_proto2: bool,
    names: u32,
}

/// One message's declarations.
#[derive(Default)]
struct Body {
    depth: usize,
    last_number: u32,
    nested: String,
}

impl Writer<'_> {
    fn body(&mut self, depth: usize) -> String {
        let mut body = Body { depth, ..Body::default() };
        let count = self.dice.draw(if depth == 0 { 3..9 } else { 0..4 });
        let mut members: Vec<_> = (0..count).map(|_| self.member(&mut body)).collect();
        if self.dice.one_in(8) {
            members.push(format!("optional bool last = {MAX_NUMBER};"));
        }
        format!("{} {}", members.join(" "), body.nested)
    }

    fn member(&mut self, body: &mut Body) -> String {
        match self.dice.draw(0..8) {
            0 => {
                let choices: Vec<_> = (0..self.dice.draw(1..4)).map(|_| self.field("", body)).collect();
                format!("oneof {} {{ {} }}", self.name("choice"), choices.join(" "))
            }
            1 => {
                let (key, value) = (self.dice.pick(&SCALARS[..KEYS]), self.kind("", body));
                format!("map<{key}, {value}> {} = {};", self.name("f"), self.number(body))
            }
            2..=4 => self.field("repeated", body),
            5 => self.field("optional", body),
            _ => self.field(if self.is_proto2 { "required" } else { "" }, body),
        }
    }

    fn field(&mut self, label: &str, body: &mut Body) -> String {
        let number = self.number(body);
        if self.is_proto2 && body.depth < MAX_DEPTH && self.dice.one_in(8) {
            return format!("{label} group {} = {number} {{ {} }}", self.name("G"), self.body(body.depth + 1));
        }
        let kind = self.kind(label, body);
        let is_number = kind == "Size" || (SCALARS.contains(&&*kind) && !matches!(&*kind, "string" | "bytes"));
        let options = match label {
            "repeated" if is_number => self.dice.pick(&["", "[packed = true]", "[packed = false]"]),
            _ => "",
        };
        format!("{label} {kind} {} = {number} {options};", self.name("f"))
    }

    fn kind(&mut self, label: &str, body: &mut Body) -> String {
        match self.dice.draw(0..16) {
            0 | 1 => "Size".to_owned(),
            2 => "google.protobuf.Timestamp".to_owned(),
            // A message that required itself could have no value.
            3 if label != "required" => "Root".to_owned(),
            4 | 5 if body.depth < MAX_DEPTH => {
                let name = self.name("M");
                body.nested += &format!("message {name} {{ {} }} ", self.body(body.depth + 1));
                name
            }
            _ => self.dice.pick(&SCALARS).to_owned(),
        }
    }

    /// Mostly the next one, so that a damaged tag often names another field.
    fn number(&mut self, body: &mut Body) -> u32 {
        body.last_number += if self.dice.one_in(8) { self.dice.draw(2..100_u32) } else { 1 };
        body.last_number
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }
}
