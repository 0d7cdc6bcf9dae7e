//! The values that a program works on. Each counts its memory for as long as it lives.

use std::borrow::Borrow;
use std::cell::Cell;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use indexmap::IndexMap;

use super::meter::{self, Memory};
use super::number::Number;
use crate::expr::budget::TooCostly;
use crate::expr::index::MAX_DEPTH;

/// What a string, an array or an object takes when it is empty.
const HEADER_BYTES: usize = 96;
/// These two allow for the spare room of a collection that grows.
const ITEM_BYTES: usize = 24;
const MEMBER_BYTES: usize = 64;

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Text),
    List(List),
    Object(Object),
}

pub(super) type Text = Shared<String>;
pub(super) type List = Shared<Vec<Value>>;
pub(super) type Object = Shared<Members>;
pub(super) type Members = IndexMap<Text, Value, foldhash::fast::RandomState>;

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

impl Content for String {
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
        self.values()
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

impl Text {
    pub fn push(&mut self, more: &str) {
        meter::spend(1);
        self.edit(0, |text| text.push_str(more));
    }

    pub fn into_string(self) -> String {
        Rc::unwrap_or_clone(self.0).content
    }
}

impl List {
    pub fn push(&mut self, item: Value) {
        self.edit(item.depth(), |items| items.push(item));
    }
}

impl Object {
    pub fn find(&self, name: &str) -> Option<&Value> {
        meter::scan(name.len() + 8);
        self.get(name)
    }

    pub fn set(&mut self, name: Text, value: Value) {
        meter::scan(name.len() + 16);
        self.edit(value.depth(), |members| members.insert(name, value));
    }

    /// Its members in the order of their names.
    pub fn sorted(&self) -> Vec<(&Text, &Value)> {
        let mut members = Vec::from_iter(self.iter());
        members.sort_by(|(ours, _), (theirs, _)| compare_text(ours, theirs));
        members
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Text {}

impl Value {
    pub fn object<'n>(members: impl IntoIterator<Item = (&'n str, Self)>) -> Self {
        Self::Object(Object::new(members.into_iter().map(|(name, value)| (Text::new(name.into()), value)).collect()))
    }

    /// Its type, as `type` names it.
    pub fn kind(&self) -> &'static str {
        ["null", "boolean", "number", "string", "array", "object"][self.rank()]
    }

    fn rank(&self) -> usize {
        match self {
            Self::Null => 0,
            Self::Bool(_) => 1,
            Self::Number(_) => 2,
            Self::Text(_) => 3,
            Self::List(_) => 4,
            Self::Object(_) => 5,
        }
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::List(list) => list.0.depth.get(),
            Self::Object(object) => object.0.depth.get(),
            _ => 0,
        }
    }

    /// jq's order: by type, and then by content. Objects go by their sorted names first, and then by the values.
    pub fn compare(&self, other: &Self) -> Ordering {
        meter::spend(2);
        match (self, other) {
            (Self::Bool(ours), Self::Bool(theirs)) => ours.cmp(theirs),
            (Self::Number(ours), Self::Number(theirs)) => ours.compare(theirs),
            (Self::Text(ours), Self::Text(theirs)) => compare_text(ours, theirs),
            (Self::List(ours), Self::List(theirs)) => compare_lists(ours, theirs, Self::compare),
            (Self::Object(ours), Self::Object(theirs)) => {
                meter::spend(ours.len() + theirs.len());
                let (ours, theirs) = (ours.sorted(), theirs.sorted());
                compare_lists(&ours, &theirs, |ours, theirs| compare_text(ours.0, theirs.0))
                    .then_with(|| compare_lists(&ours, &theirs, |ours, theirs| ours.1.compare(theirs.1)))
            }
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

fn compare_text(ours: &str, theirs: &str) -> Ordering {
    meter::spend(2 + ours.len().min(theirs.len()) / 32);
    ours.cmp(theirs)
}

fn compare_lists<T>(ours: &[T], theirs: &[T], compare: impl Fn(&T, &T) -> Ordering) -> Ordering {
    let mut pairs = ours.iter().zip(theirs).map(|(ours, theirs)| compare(ours, theirs));
    pairs.find(|ordering| ordering.is_ne()).unwrap_or(ours.len().cmp(&theirs.len()))
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        !matches!(self, Self::Number(number) if number.is_nan()) && self.compare(other).is_eq()
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.compare(other))
    }
}

macro_rules! conversions {
    ($($from:ty: $convert:expr,)*) => {$(
        impl From<$from> for Value {
            fn from(from: $from) -> Self {
                $convert(from)
            }
        }
    )*};
}

conversions! {
    bool: Value::Bool,
    isize: |number| Value::Number(Number::Integer(number as i64)),
    usize: |number| Value::Number(Number::Integer(number as i64)),
    i64: |number| Value::Number(Number::Integer(number)),
    f64: |number| Value::Number(Number::from_float(number)),
    String: |text| Value::Text(Text::new(text)),
    &str: |text: &str| Value::Text(Text::new(text.into())),
}

impl FromIterator<Self> for Value {
    /// Counts each item as it comes, since there may be no end to them.
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        let mut list = List::default();
        items.into_iter().for_each(|item| list.push(item));
        Self::List(list)
    }
}
