//! Values from JSON text, and back.

use std::fmt::{self, Write};

use super::meter;
use super::number::Number;
use super::value::{List, Members, Object, Text, Value};
use crate::expr::node::{Kind, Node};

/// How much of a value an error quotes.
const PREVIEW_BYTES: usize = 29;
const STEPS_PER_VALUE: usize = 4;

impl From<Node<'_>> for Value {
    fn from(node: Node<'_>) -> Self {
        meter::spend(STEPS_PER_VALUE);
        match node.kind() {
            Kind::Null => Self::Null,
            Kind::Boolean => Self::Bool(node.text() == "true"),
            Kind::Number => Self::Number(Number::from_json(&node.text())),
            Kind::String => node.text().into_owned().into(),
            Kind::Array => Self::List(List::new(node.items().map(Self::from).collect())),
            Kind::Object => {
                // An index sorts members by name, and a program keeps the order that they were written in.
                let mut members = Vec::from_iter(node.members());
                members.sort_unstable_by_key(|(name, _)| name.range().start);
                let members = members.into_iter().map(|(name, value)| (Text::new(name.text().into()), value.into()));
                Self::Object(Object::new(Members::from_iter(members)))
            }
        }
    }
}

impl Value {
    pub fn to_json(&self) -> Text {
        let mut json = Counting { text: String::new(), memory: meter::Memory::default() };
        write(self, &mut json).expect("only a preview refuses text");
        drop(json.memory);
        Text::new(json.text)
    }

    /// A string as it is, and any other value as JSON.
    pub fn to_text(&self) -> Text {
        if let Self::Text(text) = self { text.clone() } else { self.to_json() }
    }
}

/// Values that share their children can be far longer as text than in memory, so the text counts as it grows.
struct Counting {
    text: String,
    memory: meter::Memory,
}

impl Write for Counting {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        self.memory.grow_to((self.text.len() + more.len()).next_multiple_of(1024));
        self.text.write_str(more)
    }
}

/// The start of a value's JSON.
pub(super) fn preview(value: &Value) -> String {
    struct Start(String);

    impl Write for Start {
        fn write_str(&mut self, more: &str) -> fmt::Result {
            let room = PREVIEW_BYTES - self.0.len();
            self.0.push_str(&more[..more.floor_char_boundary(room)]);
            if more.len() > room { Err(fmt::Error) } else { Ok(()) }
        }
    }

    let mut start = Start(String::new());
    let ellipsis = if write(value, &mut start).is_err() { "..." } else { "" };
    start.0 + ellipsis
}

fn write(value: &Value, out: &mut dyn Write) -> fmt::Result {
    meter::spend(STEPS_PER_VALUE);
    match value {
        Value::Null => out.write_str("null"),
        Value::Bool(truth) => out.write_str(if *truth { "true" } else { "false" }),
        Value::Number(number) => out.write_str(&number.to_json()),
        Value::Text(text) => write_string(text, out),
        Value::List(items) => {
            out.write_str("[")?;
            for (place, item) in items.iter().enumerate() {
                out.write_str(if place > 0 { "," } else { "" })?;
                write(item, out)?;
            }
            out.write_str("]")
        }
        Value::Object(members) => {
            out.write_str("{")?;
            for (place, (name, value)) in members.iter().enumerate() {
                out.write_str(if place > 0 { "," } else { "" })?;
                write_string(name, out)?;
                out.write_str(":")?;
                write(value, out)?;
            }
            out.write_str("}")
        }
    }
}

/// Escapes a piece at a time, so that a long string neither escapes the count nor is copied whole for a preview.
fn write_string(mut text: &str, out: &mut dyn Write) -> fmt::Result {
    out.write_str("\"")?;
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.floor_char_boundary(1024));
        meter::scan(piece.len());
        if piece.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
            let quoted = serde_json::to_string(piece).map_err(|_| fmt::Error)?;
            out.write_str(&quoted[1..quoted.len() - 1])?;
        } else {
            out.write_str(piece)?;
        }
        text = rest;
    }
    out.write_str("\"")
}

/// jaq uses this only in the text of an error.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&preview(self))
    }
}
