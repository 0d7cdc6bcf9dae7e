//! A named part of a message.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::de::{Deserialize, Deserializer, Error};
use serde_json::value::RawValue;

use super::json::unquote;
use super::path::JsonPath;
use super::template::Template;
use super::written::named_text;
use crate::envelope::Envelope;

const FORMS: &str = "`id`, `subject`, `subject.N`, `header.NAME`, `meta.NAME` or a JSONPath like `$.a.b`";

/// `id`, `subject`, `subject.N`, `header.NAME` or a bare header name, `meta.NAME`, a JSONPath into the body, or a template of those.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Field {
    Id,
    Subject,
    /// One `/`-separated level of the subject, from 0.
    SubjectLevel(usize),
    Header(String),
    Body(JsonPath),
    /// A [fact about the message's origin](crate::meta), by its whole name. A header of that name wins, except over a
    /// webhook's id, which no producer may supply.
    Meta(String),
    /// Several fields as one text, such as `{$.tenant}/{$.id}`. It is missing if any of them is missing or empty.
    Template(Template),
}

/// What a field holds.
#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// The id, the subject, a header (a binary one in base64) or a JSON string, unescaped.
    Text(Cow<'a, str>),
    /// Any other JSON value, as written.
    Json(&'a RawValue),
}

impl<'a> Value<'a> {
    pub fn from_json(json: &'a RawValue) -> Self {
        if json.get().starts_with('"') { Self::Text(unquote(json.get().as_bytes())) } else { Self::Json(json) }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Json(json) if json.get() == "null")
    }

    pub(super) fn written_bytes(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Json(json) => json.get().len(),
        }
    }

    /// A string, number or boolean as text. `null`, arrays and objects have none.
    pub fn scalar(&self) -> Option<Cow<'a, str>> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Json(json) => Some(json.get()).filter(|json| !json.starts_with(['n', '[', '{', '"'])).map(Cow::from),
        }
    }
}

impl Field {
    /// The name under which a deserializer is asked for a field.
    pub const NEWTYPE_NAME: &str = "$pontoon::Field";

    /// Reads a field, or the word `none` for no field. A header of that name is `header.none`.
    pub fn deserialize_or_none<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        let text = named_text(deserializer, Self::NEWTYPE_NAME)?;
        (!text.trim().eq_ignore_ascii_case("none")).then(|| text.parse().map_err(D::Error::custom)).transpose()
    }

    /// Everything that the field selects. A body that cannot be read has no fields, and the message's
    /// [`Reading`](super::Reading) then keeps it from being discarded for that.
    pub fn values<'a>(&self, envelope: &'a Envelope) -> Vec<Value<'a>> {
        let text = match self {
            Self::Id => Some(Cow::from(&envelope.id)),
            Self::Subject => envelope.subject.as_ref().map(Cow::from),
            Self::SubjectLevel(level) => {
                envelope.subject.as_ref().and_then(|s| s.split('/').nth(*level)).map(Cow::from)
            }
            Self::Header(name) => envelope.headers.get(name).map(|header| header.to_text()),
            Self::Meta(name) => envelope
                .header_over_meta(name)
                .map(|header| header.to_text())
                .or_else(|| envelope.meta.get(name).map(Cow::from)),
            Self::Body(path) => return path.select_in(envelope).into_iter().map(Value::from_json).collect(),
            Self::Template(template) => template.key(envelope).ok().map(Cow::from),
        };
        text.map(Value::Text).into_iter().collect()
    }

    /// The first value as text, if it is a string, number or boolean. This is what keys are made of.
    pub fn text<'a>(&self, envelope: &'a Envelope) -> Option<Cow<'a, str>> {
        self.values(envelope).first().and_then(Value::scalar)
    }

    pub fn reads_body(&self) -> bool {
        match self {
            Self::Body(_) => true,
            Self::Template(template) => template.fields().any(Self::reads_body),
            _ => false,
        }
    }

    /// How it is spelt in the names of stored things, which must never change. There a `meta.` field
    /// is spelt as the header that it also reads.
    pub fn stored_name(&self) -> String {
        if let Self::Meta(name) = self { format!("header.{name}") } else { self.to_string() }
    }
}

impl FromStr for Field {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        // A header's name or a JSONPath can have braces too.
        if text.contains('{')
            && !text.starts_with("header.")
            && !text.starts_with("$.")
            && !text.starts_with("$[")
            && let Ok(template) = text.parse()
        {
            return Ok(Self::Template(template));
        }
        if text.starts_with('$') {
            return text.parse().map(Self::Body);
        }
        let (head, rest) = text.split_once('.').map_or((text, None), |(head, rest)| (head, Some(rest)));
        // Any other text is a header's name, so a slip would be a header that no message ever has.
        let unclear = |meant: &str| Err(format!("{text:?} is unclear; write {meant}, or `header.{text}` for a header"));
        match (head.to_ascii_lowercase().as_str(), rest) {
            ("id", None) if text == "id" => Ok(Self::Id),
            ("id", None) => unclear("`id` for the message's id"),
            ("subject", None) => Ok(Self::Subject),
            ("subject", Some(level)) => {
                let fault = |_| format!("{text:?} is not a subject level; write `subject.0` for the first");
                level.parse().map(Self::SubjectLevel).map_err(fault)
            }
            ("", None) | ("header", Some("")) => Err(format!("a field is {FORMS}")),
            ("header", Some(name)) => Ok(Self::Header(name.to_owned())),
            ("headers", Some(name)) => unclear(&format!("`header.{name}`")),
            ("body" | "payload", Some(path)) => unclear(&format!("`$.{path}` for a part of the body")),
            _ if text.contains(|c: char| c.is_whitespace() || matches!(c, '"' | '\'')) => {
                Err(format!("{text:?} is not a field, which is {FORMS}"))
            }
            ("meta", Some(_)) => Ok(Self::Meta(text.to_owned())),
            _ => Ok(Self::Header(text.to_owned())),
        }
    }
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        named_text(deserializer, Self::NEWTYPE_NAME)?.parse().map_err(D::Error::custom)
    }
}

impl serde::Serialize for Field {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl TryFrom<String> for Field {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id => f.write_str("id"),
            Self::Subject => f.write_str("subject"),
            Self::SubjectLevel(level) => write!(f, "subject.{level}"),
            Self::Header(name) => write!(f, "header.{name}"),
            Self::Body(path) => path.fmt(f),
            Self::Meta(name) => f.write_str(name),
            Self::Template(template) => template.fmt(f),
        }
    }
}
