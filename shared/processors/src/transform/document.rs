//! A JSON body, opened only along the paths that are read or written. The rest stays as text.
//!
//! Members are a list and not a map: a few lookups cost less than hashing every name, and names that
//! are repeated or oddly escaped go out as they came in.

use std::borrow::Cow;

use pontoon_core::Envelope;
use pontoon_core::expr::{Budget, Held, Member, TooCostly, Value, list_members_within, parse_body};
use serde_json::value::RawValue;

/// An opened member as it is listed, read and written.
const BYTES_PER_MEMBER: usize = 160;
/// More than a budget has memory for, so listing an object can stop here.
const TOO_MANY_MEMBERS: usize = 500_000;

pub(super) type Json<'a> = Cow<'a, RawValue>;
type Members<'a> = Vec<(&'a RawValue, Node<'a>)>;

/// `text` as a JSON string.
pub(super) fn quote(text: &str) -> Box<RawValue> {
    serde_json::value::to_raw_value(text).expect("any text is a JSON string")
}

/// One step of a path.
pub(super) struct Name {
    text: String,
    quoted: Box<RawValue>,
}

impl Name {
    pub(super) fn new(text: &str) -> Self {
        Self { text: text.to_owned(), quoted: quote(text) }
    }

    fn is(&self, written: &RawValue) -> bool {
        written.get() == self.quoted.get()
            || (written.get().len() > self.text.len() + 2
                && written.get().contains('\\')
                && Value::from_json(written).scalar().is_some_and(|text| text == self.text))
    }
}

/// What one transform of one message spends from.
pub(super) struct Purse<'a> {
    pub(super) budget: &'a Budget,
    pub(super) memory: Held,
}

/// Why a path could not be followed.
pub(super) enum Blocked<'a> {
    /// This value is on the way.
    NotAnObject(&'a RawValue),
    TooCostly(TooCostly),
}

impl From<TooCostly> for Blocked<'_> {
    fn from(limit: TooCostly) -> Self {
        Self::TooCostly(limit)
    }
}

#[derive(Clone)]
pub(super) struct Node<'a> {
    json: &'a RawValue,
    /// Once it is opened, these and not `json` are what is written out.
    members: Option<Members<'a>>,
}

impl<'a> Node<'a> {
    fn new(json: &'a RawValue) -> Self {
        Self { json, members: None }
    }

    /// Nothing if it is not JSON.
    pub(super) fn body(envelope: &'a Envelope) -> Option<Self> {
        match envelope.kept_members() {
            Some(members) => Some(Self { members: Some(unopened(members)), ..Self::empty_object() }),
            None => parse_body(&envelope.body).ok().map(Self::new),
        }
    }

    pub(super) fn empty_object() -> Self {
        Self { json: RawValue::NULL, members: Some(Vec::new()) }
    }

    /// Pays for one search of the members too.
    fn open(&mut self, purse: &mut Purse<'_>) -> Result<&mut Members<'a>, Blocked<'a>> {
        if self.members.is_none() && self.json.get().starts_with('{') {
            purse.budget.scan(self.json.get().len())?;
            let listed = list_members_within(self.json.get(), TOO_MANY_MEMBERS);
            purse.memory.grow(listed.as_ref().map_or(TOO_MANY_MEMBERS, Vec::len) * BYTES_PER_MEMBER)?;
            self.members = listed.as_deref().map(unopened);
        }
        let members = self.members.as_mut().ok_or(Blocked::NotAnObject(self.json))?;
        purse.budget.spend(members.len())?;
        Ok(members)
    }

    /// The value at `path`, which is not empty, as it was written. Of a repeated name, the last counts.
    pub(super) fn get(&mut self, path: &[Name], purse: &mut Purse<'_>) -> Result<Option<&'a RawValue>, Blocked<'a>> {
        let Some((name, rest)) = path.split_first() else { return Ok(Some(self.json)) };
        let member = self.open(purse)?.iter_mut().rfind(|(written, _)| name.is(written));
        member.map_or(Ok(None), |(_, value)| value.get(rest, purse))
    }

    /// Puts `value` at `path`, making objects in place of whatever is absent or `null` on the way.
    /// Says whether that changed anything.
    pub(super) fn set(
        &mut self,
        path: &'a [Name],
        value: &'a RawValue,
        purse: &mut Purse<'_>,
    ) -> Result<bool, Blocked<'a>> {
        let Some((name, rest)) = path.split_first() else {
            let old = std::mem::replace(self, Self::new(value));
            return Ok(old.members.is_some() || old.json.get() != self.json.get());
        };
        if self.json.get() == "null" {
            self.members.get_or_insert_default();
        }
        let members = self.open(purse)?;
        let count = members.len();
        let place = match members.iter().rposition(|(written, _)| name.is(written)) {
            // Readers disagree on which repeat of a name counts, so none may keep the old value.
            Some(last) => last - members.extract_if(..last, |(written, _)| name.is(written)).count(),
            None => {
                members.push((&name.quoted, Self::empty_object()));
                members.len() - 1
            }
        };
        Ok(members[place].1.set(rest, value, purse)? || members.len() != count)
    }

    pub(super) fn to_text(&self, purse: &mut Purse<'_>) -> Result<String, TooCostly> {
        let bytes = self.len();
        purse.memory.grow(bytes)?;
        let mut text = String::with_capacity(bytes);
        self.write(&mut text);
        Ok(text)
    }

    /// At least as many bytes as [`Self::write`] adds.
    fn len(&self) -> usize {
        let Some(members) = &self.members else { return self.json.get().len() };
        members.iter().map(|(name, value)| name.get().len() + value.len() + 2).sum::<usize>() + 2
    }

    fn write(&self, out: &mut String) {
        let Some(members) = &self.members else { return out.push_str(self.json.get()) };
        out.push('{');
        for (index, (name, value)) in members.iter().enumerate() {
            if index > 0 {
                out.push(',');
            }
            out.push_str(name.get());
            out.push(':');
            value.write(out);
        }
        out.push('}');
    }
}

fn unopened<'a>(members: &[Member<'a>]) -> Members<'a> {
    members.iter().map(|(name, value)| (*name, Node::new(value))).collect()
}
