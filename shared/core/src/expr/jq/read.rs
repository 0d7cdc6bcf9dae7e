//! Values from JSON text, in one pass. The text has been checked already, so nothing here looks for faults in it.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::members::Members;
use super::meter::{self, Memory};
use super::number::Number;
use super::shared::Content;
use super::value::{List, Object, Text, Value};
use crate::expr::budget::TooCostly;
use crate::expr::index::MAX_DEPTH;
use crate::expr::json::unquote;

const STEPS_PER_VALUE: usize = 4;
const RECENT_NAMES: usize = 64;
const MEMBERS_PER_COUNT: usize = 1024;

pub(super) fn read(json: &RawValue) -> Value {
    // One pass has checked it, and this is the other.
    meter::scan(2 * json.get().len());
    Reader { rest: json.get(), names: [const { None }; RECENT_NAMES] }.value(0)
}

struct Reader<'a> {
    rest: &'a str,
    /// The objects of an array mostly have the same names, which they can then share.
    names: [Option<Text>; RECENT_NAMES],
}

impl<'a> Reader<'a> {
    fn value(&mut self, depth: usize) -> Value {
        meter::spend(STEPS_PER_VALUE);
        match self.peek() {
            b'[' | b'{' if depth == MAX_DEPTH => meter::stop(TooCostly::Depth(MAX_DEPTH)),
            b'[' => Value::List(self.children(List::default(), |reader, list| list.push(reader.value(depth + 1)))),
            b'{' => Value::Object(self.object(depth + 1)),
            b'"' => Value::Text(Text::new(self.string().into())),
            _ => match self
                .take(self.rest.bytes().take_while(|byte| !matches!(byte, 0..=b' ' | b',' | b']' | b'}')).count())
            {
                "null" => Value::Null,
                "true" => true.into(),
                "false" => false.into(),
                number => Value::Number(Number::from_json(number)),
            },
        }
    }

    fn object(&mut self, depth: usize) -> Object {
        // A large object counts as it grows, and a small one once it is made.
        let mut memory = Memory::default();
        let members = self.children(Members::default(), |reader, members| {
            members.insert(reader.name(), reader.value(depth));
            if members.len() % MEMBERS_PER_COUNT == 0 {
                memory.grow_to(members.bytes());
            }
        });
        drop(memory);
        Object::new(members)
    }

    fn children<T>(&mut self, mut container: T, mut add: impl FnMut(&mut Self, &mut T)) -> T {
        self.take(1);
        while !matches!(self.peek(), b']' | b'}') {
            add(self, &mut container);
        }
        self.take(1);
        container
    }

    fn name(&mut self) -> Text {
        let name = self.string();
        let place = name.bytes().take(8).fold(name.len(), |hash, byte| hash.wrapping_mul(31) ^ usize::from(byte));
        let recent = &mut self.names[place % RECENT_NAMES];
        recent.take_if(|recent| recent.as_str() != name);
        recent.get_or_insert_with(|| Text::new(name.into())).clone()
    }

    fn string(&mut self) -> Cow<'a, str> {
        let (bytes, mut end, mut is_plain) = (self.rest.as_bytes(), 1, true);
        loop {
            end += bytes[end..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\')).count();
            if bytes[end] == b'"' {
                break;
            }
            (is_plain, end) = (false, end + 2);
        }
        let written = self.take(end + 1);
        if is_plain { written[1..end].into() } else { unquote(written.as_bytes()) }
    }

    /// Goes to the next value or closing bracket, and gives its first byte.
    #[inline(always)]
    fn peek(&mut self) -> u8 {
        self.take(self.rest.bytes().take_while(|byte| matches!(byte, 0..=b' ' | b',' | b':')).count());
        self.rest.as_bytes()[0]
    }

    #[inline(always)]
    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }
}
