//! Values as JSON text.

use std::fmt::{self, Write};

use super::meter;
use super::number::Number;
use super::value::{Text, Value};

/// How much of a value an error quotes.
const PREVIEW_BYTES: usize = 29;
const STEPS_PER_VALUE: usize = 4;

impl Value {
    pub fn to_json(&self) -> Text {
        let mut json = Counting { text: String::new(), memory: meter::Memory::default() };
        write(self, &mut json).expect("only a preview refuses text");
        drop(json.memory);
        json.text.shrink_to_fit();
        Text::new(json.text.into())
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

impl Counting {
    #[cold]
    fn make_room(&mut self, more: usize) {
        let room = (self.text.len() + more).next_multiple_of(1024).max(self.text.len() / 2 * 3);
        self.memory.grow_to(room);
        self.text.reserve_exact(room - self.text.len());
    }
}

impl Write for Counting {
    /// Most writes are one known byte, which then takes no call.
    #[inline(always)]
    fn write_str(&mut self, more: &str) -> fmt::Result {
        if more.len() > self.text.capacity() - self.text.len() {
            self.make_room(more.len());
        }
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

fn write(value: &Value, out: &mut impl Write) -> fmt::Result {
    meter::spend(STEPS_PER_VALUE);
    match value {
        Value::Null => out.write_str("null"),
        Value::Bool(truth) => out.write_str(if *truth { "true" } else { "false" }),
        Value::Number(Number::Integer(integer)) => write!(out, "{integer}"),
        Value::Number(number) => out.write_str(&number.to_json()),
        Value::Text(text) => write_string(text, out),
        Value::List(items) => {
            out.write_str("[")?;
            for (place, item) in items.iter().enumerate() {
                if place > 0 {
                    out.write_str(",")?;
                }
                write(item, out)?;
            }
            out.write_str("]")
        }
        Value::Object(members) => {
            out.write_str("{")?;
            for (place, (name, value)) in members.iter().enumerate() {
                if place > 0 {
                    out.write_str(",")?;
                }
                write_string(name, out)?;
                out.write_str(":")?;
                write(value, out)?;
            }
            out.write_str("}")
        }
    }
}

/// Escapes a piece at a time, so that a long string neither escapes the count nor is copied whole for a preview.
fn write_string(mut text: &str, out: &mut impl Write) -> fmt::Result {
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
