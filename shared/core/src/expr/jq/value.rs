//! The values that a program works on.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use compact_str::CompactString;

use super::members::Members;
use super::meter;
use super::number::Number;
use super::shared::Shared;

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

/// Short text takes no allocation beside the one that shares it.
pub(super) type Text = Shared<CompactString>;
pub(super) type List = Shared<Vec<Value>>;
pub(super) type Object = Shared<Members>;

impl Text {
    pub fn push(&mut self, more: &str) {
        meter::spend(1);
        self.edit(0, |text| text.push_str(more));
    }
}

impl List {
    pub fn push(&mut self, item: Value) {
        self.edit(item.depth(), |items| items.push(item));
    }
}

impl Object {
    pub fn find(&self, name: &str) -> Option<&Value> {
        self.find_place(name).map(|place| &self[place].1)
    }

    pub fn find_place(&self, name: &str) -> Option<usize> {
        meter::scan(name.len() + 8);
        self.place_of(name)
    }

    pub fn set(&mut self, name: Text, value: Value) {
        meter::scan(name.len() + 16);
        self.edit(value.depth(), |members| members.insert(name, value));
    }

    /// Its members in the order of their names.
    pub fn sorted(&self) -> Vec<&(Text, Value)> {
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
            Self::List(list) => list.depth(),
            Self::Object(object) => object.depth(),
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
                compare_lists(&ours, &theirs, |ours, theirs| compare_text(&ours.0, &theirs.0))
                    .then_with(|| compare_lists(&ours, &theirs, |ours, theirs| ours.1.compare(&theirs.1)))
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
    String: |text: String| Value::Text(Text::new(text.into())),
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
