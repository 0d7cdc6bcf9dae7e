//! The content of a string, an array or an object, which counts its memory for as long as it lives.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;

use compact_str::CompactString;

use super::members::Members;
use super::meter::{self, Memory};
use super::value::Value;
use crate::expr::budget::TooCostly;
use crate::expr::index::MAX_DEPTH;

/// What a string, an array or an object takes when it is empty.
const HEADER_BYTES: usize = 96;
/// These two allow for the spare room of a collection that grows.
const ITEM_BYTES: usize = 24;
const MEMBER_BYTES: usize = 64;

/// Content that clones share. It is changed in place if it has one owner, and is otherwise copied first.
#[derive(Clone)]
pub(super) struct Shared<T>(Rc<Counted<T>>);

struct Counted<T> {
    content: T,
    memory: Memory,
    /// At least how deep it is. It can be too high once a deep child has been removed.
    depth: Cell<usize>,
}

pub(super) trait Content: Clone + Default {
    fn bytes(&self) -> usize;

    fn children(&self) -> impl Iterator<Item = &Value>;
}

impl Content for CompactString {
    fn bytes(&self) -> usize {
        HEADER_BYTES + self.len()
    }

    fn children(&self) -> impl Iterator<Item = &Value> {
        std::iter::empty()
    }
}

impl Content for Vec<Value> {
    fn bytes(&self) -> usize {
        HEADER_BYTES + self.len() * ITEM_BYTES
    }

    fn children(&self) -> impl Iterator<Item = &Value> {
        self.iter()
    }
}

impl Content for Members {
    fn bytes(&self) -> usize {
        2 * HEADER_BYTES + self.len() * MEMBER_BYTES
    }

    fn children(&self) -> impl Iterator<Item = &Value> {
        self.iter().map(|(_, value)| value)
    }
}

impl<T: Content> Clone for Counted<T> {
    fn clone(&self) -> Self {
        let memory = Memory::of(self.content.bytes());
        Self { content: self.content.clone(), memory, depth: self.depth.clone() }
    }
}

impl<T: Content> Shared<T> {
    pub fn new(content: T) -> Self {
        let (memory, deepest) = (Memory::of(content.bytes()), content.children().map(Value::depth).max());
        let shared = Self(Rc::new(Counted { content, memory, depth: Cell::new(1) }));
        shared.deepen(deepest.unwrap_or(0));
        shared
    }

    /// Changes the content. `change` may add values that are up to `depth` deep.
    pub fn edit<R>(&mut self, depth: usize, change: impl FnOnce(&mut T) -> R) -> R {
        let counted = Rc::make_mut(&mut self.0);
        let result = change(&mut counted.content);
        counted.memory.grow_to(counted.content.bytes());
        self.deepen(depth);
        result
    }

    /// The depth is limited because comparing, writing and dropping a value all recurse.
    fn deepen(&self, child_depth: usize) {
        self.0.depth.set(self.0.depth.get().max(child_depth + 1));
        if self.0.depth.get() > MAX_DEPTH && self.measure_depth() > MAX_DEPTH {
            meter::stop(TooCostly::Depth(MAX_DEPTH));
        }
    }

    fn measure_depth(&self) -> usize {
        let depths = self.children().inspect(|_| meter::spend(1)).map(|child| match child {
            Value::List(list) => list.measure_depth(),
            Value::Object(object) => object.measure_depth(),
            _ => 0,
        });
        self.0.depth.set(1 + depths.max().unwrap_or(0));
        self.0.depth.get()
    }

    pub fn depth(&self) -> usize {
        self.0.depth.get()
    }

    pub fn into_content(self) -> T {
        Rc::unwrap_or_clone(self.0).content
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: Content> Default for Shared<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.content
    }
}
