//! The members of a body that is a JSON object. They are found once, however many conditions,
//! templates and mappings read the body.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::json::without_bom;

/// The list for an object with more members could be larger than its body, so it is not cached.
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

#[derive(Clone, Default)]
pub(crate) struct TopLevel(OnceLock<Arc<Listed>>);

impl TopLevel {
    /// The cached members. `None` if `body` is not an object, has too many members, or is not the body that was cached.
    pub fn kept<'a>(&'a self, body: &Bytes) -> Option<&'a [Member<'a>]> {
        let listed = self.0.get_or_init(|| Listed::new(body.clone(), |body| list_body(body, MAX_KEPT_MEMBERS)).into());
        listed.borrow_dependent().as_deref().filter(|_| listed.is_of(body))
    }

    pub fn of<'a>(&'a self, body: &'a Bytes) -> Option<Cow<'a, [Member<'a>]>> {
        self.kept(body).map(Cow::Borrowed).or_else(|| list_body(body, usize::MAX).map(Cow::Owned))
    }

    /// Drops the cache if it is of another body, so that the members of `body` can be cached.
    pub fn follow(&mut self, body: &Bytes) {
        if self.0.get().is_some_and(|listed| !listed.is_of(body)) {
            self.0.take();
        }
    }
}

impl Listed {
    /// Whether this lists `body`. Comparing addresses is enough: the list keeps its own body alive, so no other body
    /// can be at that address.
    fn is_of(&self, body: &Bytes) -> bool {
        std::ptr::eq::<[u8]>(&**self.borrow_owner(), &**body)
    }
}

fn list_body(body: &[u8], max: usize) -> Members<'_> {
    list_members_within(str::from_utf8(without_bom(body)).ok()?, max)
}

/// Every member in order, repeats included, if the whole of `json` is an object.
pub fn list_members(json: &str) -> Option<Vec<Member<'_>>> {
    list_members_within(json, usize::MAX)
}

/// Like [`list_members`], and nothing if there are more than `max`.
pub fn list_members_within(json: &str, max: usize) -> Option<Vec<Member<'_>>> {
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.deserialize_map(ListMembers { max }).ok().filter(|_| reader.end().is_ok())
}

struct ListMembers {
    max: usize,
}

impl<'de> Visitor<'de> for ListMembers {
    type Value = Vec<Member<'de>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::with_capacity(8);
        while let Some(member) = map.next_entry()? {
            if members.len() == self.max {
                return Err(Error::custom("too many members"));
            }
            members.push(member);
        }
        Ok(members)
    }
}
