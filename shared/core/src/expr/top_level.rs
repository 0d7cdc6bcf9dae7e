//! The members of a body that is a JSON object. They are found once, however many conditions,
//! templates and mappings read the body.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::json::without_bom;

/// The list for a wider object could outweigh its body, so it is not kept.
const MAX_KEPT_MEMBERS: usize = 256;

/// A name and its value, as they are written.
pub type Member<'a> = (&'a RawValue, &'a RawValue);
type Members<'a> = Option<Vec<Member<'a>>>;

self_cell::self_cell! {
    struct Listed {
        owner: Bytes,
        #[covariant]
        dependent: Members,
    }
}

/// A cache, so it makes no two envelopes differ.
#[derive(Clone, Default)]
pub(crate) struct TopLevel(OnceLock<Option<Arc<Listed>>>);

impl TopLevel {
    pub fn of<'a>(&'a self, body: &'a Bytes) -> Option<Cow<'a, [Member<'a>]>> {
        let is_narrow =
            |listed: &Arc<Listed>| listed.borrow_dependent().as_ref().is_none_or(|it| it.len() <= MAX_KEPT_MEMBERS);
        let listed =
            self.0.get_or_init(|| Some(Listed::new(body.clone(), |body| list_body(body)).into()).filter(is_narrow));
        match listed.as_ref().filter(|listed| listed.is_of(body)) {
            Some(listed) => listed.borrow_dependent().as_deref().map(Cow::Borrowed),
            None => list_body(body).map(Cow::Owned),
        }
    }

    /// Makes room for a body that has replaced the listed one.
    pub fn follow(&mut self, body: &Bytes) {
        if self.0.get().is_some_and(|listed| listed.as_ref().is_none_or(|listed| !listed.is_of(body))) {
            self.0.take();
        }
    }
}

impl Listed {
    /// It keeps its own bytes alive, so no others can be at their address.
    fn is_of(&self, body: &Bytes) -> bool {
        std::ptr::eq::<[u8]>(&**self.borrow_owner(), &**body)
    }
}

impl PartialEq for TopLevel {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for TopLevel {}

impl fmt::Debug for TopLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

fn list_body(body: &[u8]) -> Members<'_> {
    list_members(str::from_utf8(without_bom(body)).ok()?)
}

/// Every member in order, repeats included, if the whole of `json` is an object.
pub fn list_members(json: &str) -> Option<Vec<Member<'_>>> {
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.deserialize_map(ListMembers).ok().filter(|_| reader.end().is_ok())
}

struct ListMembers;

impl<'de> Visitor<'de> for ListMembers {
    type Value = Vec<Member<'de>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::with_capacity(8);
        while let Some(member) = map.next_entry()? {
            members.push(member);
        }
        Ok(members)
    }
}
