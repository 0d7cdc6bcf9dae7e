//! One value of an indexed body.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;

use super::budget::{Budget, TooCostly, all};
use super::index::{Index, Slot};
use super::json::{compare_numbers, unquote};

/// JSON's types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

/// A value in an [`Index`]. Its methods do not spend, so a caller that loops must.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) index: &'a Index,
    pub(super) slot: Slot,
}

impl<'a> Node<'a> {
    pub fn kind(self) -> Kind {
        match self.index.body[self.slot.start as usize] {
            b'n' => Kind::Null,
            b't' | b'f' => Kind::Boolean,
            b'"' => Kind::String,
            b'[' => Kind::Array,
            b'{' => Kind::Object,
            _ => Kind::Number,
        }
    }

    /// Where in the body it is written.
    pub fn range(self) -> Range<usize> {
        let is_container = matches!(self.kind(), Kind::Array | Kind::Object);
        self.slot.start as usize..if is_container { self.index.header(self.slot).end } else { self.slot.link as usize }
    }

    /// A string's characters, or any other scalar as it is written. An array or an object has none.
    pub fn text(self) -> Cow<'a, str> {
        let written = &self.index.body[self.range()];
        match self.kind() {
            Kind::String => unquote(written),
            Kind::Array | Kind::Object => Cow::default(),
            _ => str::from_utf8(written).unwrap_or_default().into(),
        }
    }

    /// An array's items, and nothing for any other value.
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + use<'a> {
        self.slots_of(Kind::Array).iter().map(move |slot| self.at(*slot))
    }

    pub fn item(self, place: usize) -> Option<Self> {
        self.slots_of(Kind::Array).get(place).map(|slot| self.at(*slot))
    }

    /// An object's names and values in the order of the names, and nothing for any other value.
    pub fn members(self) -> impl ExactSizeIterator<Item = (Self, Self)> + use<'a> {
        self.pairs().iter().map(move |[name, value]| (self.at(*name), self.at(*value)))
    }

    /// The value of a member. This one spends, since only it knows which names it has to read.
    pub fn get(self, wanted: &str, budget: &Budget) -> Result<Option<Self>, TooCostly> {
        let mut bytes = 0;
        let found = self.pairs().binary_search_by(|[name, _]| {
            bytes += size_of::<[Slot; 2]>() + (name.link - name.start) as usize;
            self.at(*name).text().as_ref().cmp(wanted)
        });
        budget.scan(bytes)?;
        Ok(found.ok().map(|place| self.at(self.pairs()[place][1])))
    }

    /// An array's items or an object's values.
    pub fn children(self) -> impl Iterator<Item = Self> + use<'a> {
        self.items().chain(self.members().map(|(_, value)| value))
    }

    /// Whether both are the same JSON value, however they are written: `1` is `1.0`.
    pub fn equals(self, other: Self, budget: &Budget) -> Result<bool, TooCostly> {
        budget.spend(1)?;
        let kind = self.kind();
        if kind != other.kind() {
            return Ok(false);
        }
        if let Kind::Array | Kind::Object = kind {
            let (ours, theirs) = (self.slots_of(kind), other.slots_of(kind));
            if ours.len() != theirs.len() {
                return Ok(false);
            }
            return all(ours.iter().zip(theirs), |(ours, theirs)| self.at(*ours).equals(other.at(*theirs), budget));
        }
        budget.scan(self.range().len() + other.range().len())?;
        Ok(match kind {
            Kind::Number => compare_numbers(&self.text(), &other.text(), budget)? == Some(Ordering::Equal),
            _ => self.text() == other.text(),
        })
    }

    fn at(self, slot: Slot) -> Self {
        Self { slot, ..self }
    }

    fn pairs(self) -> &'a [[Slot; 2]] {
        self.slots_of(Kind::Object).as_chunks().0
    }

    fn slots_of(self, container: Kind) -> &'a [Slot] {
        if self.kind() != container {
            return &[];
        }
        &self.index.slots[self.slot.link as usize + 1..][..self.index.header(self.slot).children]
    }
}
