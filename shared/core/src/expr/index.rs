//! Where each value of a JSON body is, so that a query or a schema can move about in it.
//!
//! A tree of values takes up to 25 times the body. This takes eight bytes for each name and value,
//! and leaves the values themselves in the body's text, where numbers keep their digits.

use std::borrow::Cow;

use bytes::Bytes;
use serde_json::value::RawValue;

use super::budget::{Budget, Held, TooCostly};
use super::json::unquote;
use super::node::Node;

/// Bounds the stack, since whatever walks an index recurses once for each level.
pub(super) const MAX_DEPTH: usize = 128;
const STEPS_PER_VALUE: usize = 4;

/// One name or value.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    /// The offset of its first byte, which also tells its type.
    pub start: u32,
    /// For a scalar, the offset after it. For an array or object, the place of its [`Header`].
    pub link: u32,
}

/// The first of an array's or object's own slots. Its children's slots follow. An object's alternate between name and
/// value, sorted by name. If a name is repeated, only its last value is there.
pub(super) struct Header {
    pub children: usize,
    /// The offset after the closing bracket.
    pub end: usize,
}

/// A JSON body with the place of each of its values. [`Reading::index`](super::Reading::index) makes one.
pub struct Index {
    pub(super) body: Bytes,
    pub(super) slots: Vec<Slot>,
    root: Slot,
    _memory: Held,
}

impl Index {
    /// `json` is the part of `body` that the parser has accepted, so nothing here checks the syntax.
    pub(super) fn new(body: &Bytes, json: &RawValue, budget: &Budget) -> Result<Self, TooCostly> {
        u32::try_from(body.len()).map_err(|_| budget.refuse(TooCostly::Memory))?;
        budget.scan(body.len())?;
        let mut builder = Builder {
            body,
            at: json.get().as_ptr().addr() - body.as_ptr().addr(),
            slots: Vec::new(),
            open: Vec::new(),
            budget,
            slots_memory: budget.hold(),
            open_memory: budget.hold(),
        };
        let root = builder.value(0)?;
        Ok(Self { body: body.clone(), slots: builder.slots, root, _memory: builder.slots_memory })
    }

    pub fn root(&self) -> Node<'_> {
        Node { index: self, slot: self.root }
    }

    /// Whether this is the index of `body`. Comparing addresses is enough: the index keeps its own body alive, so no
    /// other body can be at that address.
    pub(super) fn is_of(&self, body: &Bytes) -> bool {
        std::ptr::eq::<[u8]>(&*self.body, &**body)
    }

    pub(super) fn header(&self, container: Slot) -> Header {
        let Slot { start, link } = self.slots[container.link as usize];
        Header { children: start as usize, end: link as usize }
    }
}

struct Builder<'a> {
    body: &'a [u8],
    at: usize,
    slots: Vec<Slot>,
    /// The children of the arrays and objects that are not closed yet, innermost last.
    open: Vec<Slot>,
    budget: &'a Budget,
    slots_memory: Held,
    open_memory: Held,
}

impl Builder<'_> {
    fn value(&mut self, depth: usize) -> Result<Slot, TooCostly> {
        self.budget.spend(STEPS_PER_VALUE)?;
        let start = self.at;
        let link = match self.body[start] {
            b'[' | b'{' if depth == MAX_DEPTH => return Err(self.budget.refuse(TooCostly::Depth(MAX_DEPTH))),
            b'[' | b'{' => self.container(depth + 1)?,
            b'"' => self.string(),
            _ => self.skip(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')),
        };
        Ok(Slot { start: start as u32, link: link as u32 })
    }

    fn skip(&mut self, wanted: impl Fn(u8) -> bool) -> usize {
        self.at += self.body[self.at..].iter().take_while(|byte| wanted(**byte)).count();
        self.at
    }

    fn string(&mut self) -> usize {
        self.at += 1;
        while self.body[self.skip(|byte| !matches!(byte, b'"' | b'\\'))] == b'\\' {
            self.at += 2;
        }
        self.at += 1;
        self.at
    }

    /// Returns the place of its header.
    fn container(&mut self, depth: usize) -> Result<usize, TooCostly> {
        let (is_object, first) = (self.body[self.at] == b'{', self.open.len());
        self.at += 1;
        let between_values = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b',' | b':');
        while !matches!(self.body[self.skip(between_values)], b']' | b'}') {
            let child = self.value(depth)?;
            self.open.push(child);
            self.open_memory.grow_to(size_of_val(&*self.open))?;
        }
        self.at += 1;
        if is_object && self.open.len() - first > 2 {
            self.sort_members(first)?;
        }
        let (place, children) = (self.slots.len(), self.open.len() - first);
        self.slots_memory.grow((1 + children) * size_of::<Slot>())?;
        self.slots.push(Slot { start: children as u32, link: self.at as u32 });
        self.slots.extend(self.open.drain(first..));
        Ok(place)
    }

    fn sort_members(&mut self, first: usize) -> Result<(), TooCostly> {
        let (pairs, _) = self.open[first..].as_chunks::<2>();
        let name_bytes: usize = pairs.iter().map(|[name, _]| (name.link - name.start) as usize).sum();
        let mut memory = self.budget.hold();
        // The sort needs half as much again.
        memory.grow(name_bytes + pairs.len() * size_of::<(Cow<'_, str>, [Slot; 2])>() * 3 / 2)?;
        self.budget.scan(name_bytes * (1 + pairs.len().ilog2() as usize))?;

        let name = |name: Slot| unquote(&self.body[name.start as usize..name.link as usize]);
        // Reversed, since `dedup_by` keeps the first of equal names, and the last one in the body is the one that
        // counts.
        let mut members: Vec<_> = pairs.iter().rev().map(|pair| (name(pair[0]), *pair)).collect();
        members.sort_by(|(ours, _), (theirs, _)| ours.cmp(theirs));
        members.dedup_by(|(ours, _), (theirs, _)| ours == theirs);
        self.open.truncate(first);
        self.open.extend(members.into_iter().flat_map(|(_, pair)| pair));
        Ok(())
    }
}
