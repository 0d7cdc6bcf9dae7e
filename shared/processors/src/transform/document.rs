//! A JSON body, opened only along the paths that are read or written. The rest stays as text.
//!
//! Members are a list and not a map: a few lookups cost less than hashing every name, and names that
//! are repeated or oddly escaped go out as they came in.

use std::borrow::Cow;

use pontoon_core::Envelope;
use pontoon_core::expr::{Member, Value, list_members, parse_body};
use serde_json::value::RawValue;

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

/// Writing would have destroyed a value that is not an object.
pub(super) struct NotAnObject;

#[derive(Clone)]
pub(super) struct Node<'a> {
    json: Json<'a>,
    /// Once it is opened, these and not `json` are what is written out.
    members: Option<Members<'a>>,
}

impl<'a> Node<'a> {
    pub(super) fn new(json: Json<'a>) -> Self {
        Self { json, members: None }
    }

    pub(super) fn body(envelope: &'a Envelope) -> Result<Self, serde_json::Error> {
        match envelope.members() {
            Some(members) => Ok(Self { members: Some(unopened(&members)), ..Self::empty_object() }),
            None => parse_body(&envelope.body).map(|json| Self::new(Cow::Borrowed(json))),
        }
    }

    pub(super) fn empty_object() -> Self {
        Self { json: Cow::Borrowed(RawValue::NULL), members: Some(Vec::new()) }
    }

    /// Owned values come from conversions and lists of matches, so they are never objects.
    fn open(&mut self) -> Option<&mut Members<'a>> {
        if let (None, Cow::Borrowed(json)) = (&self.members, &self.json) {
            self.members = list_members(json.get()).as_deref().map(unopened);
        }
        self.members.as_mut()
    }

    /// The value at `path`, which is not empty, as it was written. Of a repeated name, the last counts.
    pub(super) fn get(&mut self, path: &[Name]) -> Option<Json<'a>> {
        let Some((name, rest)) = path.split_first() else { return Some(self.json.clone()) };
        self.open()?.iter_mut().rfind(|(written, _)| name.is(written))?.1.get(rest)
    }

    /// Puts `value` at `path`, making objects in place of whatever is absent or `null` on the way.
    /// Says whether that changed anything.
    pub(super) fn set(&mut self, path: &'a [Name], value: Json<'a>) -> Result<bool, NotAnObject> {
        let Some((name, rest)) = path.split_first() else {
            let old = std::mem::replace(self, Self::new(value));
            return Ok(old.members.is_some() || old.json.get() != self.json.get());
        };
        if self.json.get() == "null" {
            self.members.get_or_insert_default();
        }
        let members = self.open().ok_or(NotAnObject)?;
        let count = members.len();
        let place = match members.iter().rposition(|(written, _)| name.is(written)) {
            // Readers disagree on which repeat of a name counts, so none may keep the old value.
            Some(last) => last - members.extract_if(..last, |(written, _)| name.is(written)).count(),
            None => {
                members.push((&name.quoted, Self::empty_object()));
                members.len() - 1
            }
        };
        Ok(members[place].1.set(rest, value)? || members.len() != count)
    }

    /// At least as many bytes as [`Self::write`] adds.
    pub(super) fn len(&self) -> usize {
        let Some(members) = &self.members else { return self.json.get().len() };
        members.iter().map(|(name, value)| name.get().len() + value.len() + 2).sum::<usize>() + 2
    }

    pub(super) fn write(&self, out: &mut String) {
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
    members.iter().map(|(name, value)| (*name, Node::new(Cow::Borrowed(*value)))).collect()
}
