//! An object's members, in the order that they were added.

use std::collections::HashMap;
use std::ops::Deref;

use super::value::{Text, Value};

/// Up to this many, comparing each name costs less than hashing one. Most objects in messages are that small.
const MAX_UNINDEXED: usize = 12;

#[derive(Clone, Default)]
pub(super) struct Members {
    list: Vec<(Text, Value)>,
    /// Each name's place in `list`, for a large object only.
    index: Option<Box<Index>>,
}

type Index = HashMap<Text, usize, foldhash::fast::RandomState>;

impl Members {
    pub fn place_of(&self, name: &str) -> Option<usize> {
        match &self.index {
            Some(index) => index.get(name).copied(),
            None => self.list.iter().position(|(own, _)| own.as_str() == name),
        }
    }

    pub fn value_mut(&mut self, place: usize) -> &mut Value {
        &mut self.list[place].1
    }

    /// A name that is there already keeps its place.
    pub fn insert(&mut self, name: Text, value: Value) {
        if let Some(place) = self.place_of(&name) {
            self.list[place].1 = value;
            return;
        }
        if let Some(index) = &mut self.index {
            index.insert(name.clone(), self.list.len());
        }
        self.list.push((name, value));
        if self.list.len() == MAX_UNINDEXED + 1 {
            self.rebuild_index();
        }
    }

    /// `keep` is called once for each member, in order.
    pub fn retain(&mut self, mut keep: impl FnMut() -> bool) {
        self.list.retain(|_| keep());
        self.rebuild_index();
    }

    fn rebuild_index(&mut self) {
        let places = self.list.iter().enumerate().map(|(place, (name, _))| (name.clone(), place));
        self.index = (self.list.len() > MAX_UNINDEXED).then(|| Box::new(places.collect()));
    }
}

impl Deref for Members {
    type Target = [(Text, Value)];

    fn deref(&self) -> &Self::Target {
        &self.list
    }
}

impl FromIterator<(Text, Value)> for Members {
    fn from_iter<I: IntoIterator<Item = (Text, Value)>>(pairs: I) -> Self {
        let mut members = Self::default();
        pairs.into_iter().for_each(|(name, value)| members.insert(name, value));
        members
    }
}
