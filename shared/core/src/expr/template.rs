//! Text with fields in single braces.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::de::{Deserialize, Deserializer, Error};

use super::field::Field;
use super::written::named_text;
use crate::envelope::Envelope;
use crate::fault::{Fault, Reason};

/// Such as `devices/{device-id}/{$.kind}`.
#[derive(Clone, Debug)]
pub struct Template {
    parts: Vec<Part<Field>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part<T> {
    Literal(String),
    Value(T),
}

/// A rendered address, which remembers what came from the message so that a sender can escape it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    parts: Vec<Part<String>>,
}

fn join<'a, T, E>(parts: &'a [Part<T>], mut fill: impl FnMut(&'a T) -> Result<Cow<'a, str>, E>) -> Result<String, E> {
    let texts = parts.iter().map(|part| match part {
        Part::Literal(text) => Ok(Cow::from(text)),
        Part::Value(value) => fill(value),
    });
    texts.collect()
}

fn join_all<'a, T>(parts: &'a [Part<T>], mut fill: impl FnMut(&'a T) -> Cow<'a, str>) -> String {
    let Ok(text) = join(parts, |value| Ok::<_, std::convert::Infallible>(fill(value)));
    text
}

impl Template {
    /// The name under which a deserializer is asked for a template.
    pub const NEWTYPE_NAME: &str = "$pontoon::Template";

    /// How it is spelt in the names of stored things. See [`Field::stored_name`].
    pub fn stored_name(&self) -> String {
        join_all(&self.parts, |field| format!("{{{}}}", field.stored_name()).into())
    }

    /// Whether it has no fields.
    pub fn is_fixed(&self) -> bool {
        self.parts.iter().all(|part| matches!(part, Part::Literal(_)))
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.parts.iter().filter_map(|part| if let Part::Value(field) = part { Some(field) } else { None })
    }

    /// Like [`Self::render`], for a key. An empty value identifies nothing, so it counts as missing.
    pub fn key<'a>(&'a self, envelope: &'a Envelope) -> Result<String, &'a Field> {
        self.escaped_key(envelope, |value| value)
    }

    /// Like [`Self::key`], with `escape` applied to what came from the message, and only to that.
    pub fn escaped_key<'a>(
        &'a self,
        envelope: &'a Envelope,
        escape: impl Fn(Cow<'a, str>) -> Cow<'a, str>,
    ) -> Result<String, &'a Field> {
        let reading = envelope.reading();
        let mut memory = reading.budget().hold();
        let mut paid_for = |text: &Cow<'_, str>| !text.is_empty() && memory.grow(text.len()).is_ok();
        join(&self.parts, |field| field.text(envelope).filter(&mut paid_for).map(&escape).ok_or(field))
    }

    /// The text with `placeholder` for every field, to check or describe its shape.
    pub fn with_placeholder(&self, placeholder: &str) -> String {
        join_all(&self.parts, |_| placeholder.into())
    }

    /// The text for `envelope`, or the first field that it lacks.
    pub fn render<'a>(&'a self, envelope: &'a Envelope) -> Result<String, &'a Field> {
        join(&self.parts, |field| field.text(envelope).ok_or(field))
    }

    /// The address for `envelope`. A value that is missing or would change the shape is poison.
    pub fn address(&self, envelope: &Envelope) -> Result<Address, Fault> {
        let parts = self.parts.iter().map(|part| match part {
            Part::Literal(text) => Ok(Part::Literal(text.clone())),
            Part::Value(field) => match address_value(field.text(envelope)) {
                Ok(value) => Ok(Part::Value(value)),
                Err(flaw) => {
                    Err(Fault::poison(Reason::INVALID_ADDRESS, format!("`{field}` in the address `{self}` {flaw}")))
                }
            },
        });
        Ok(Address { parts: parts.collect::<Result<_, _>>()? })
    }
}

/// The fault for a `field` that [`Template::key`] did not find, in the template of `option`.
pub fn missing_key(field: &Field, option: &str) -> Fault {
    let detail = format_args!("`{field}` in `{option}` is missing, empty, or not text, a number or a boolean");
    Fault::poison(Reason::MISSING_KEY, detail)
}

fn address_value(value: Option<Cow<'_, str>>) -> Result<String, &'static str> {
    match value {
        None => Err("is missing, or is not text, a number or a boolean"),
        Some(value) if value.is_empty() => Err("is empty"),
        Some(value) if value.contains(['/', '+', '#']) => Err("contains `/`, `+` or `#`"),
        Some(value) if value.starts_with('$') => Err("begins with `$`"),
        Some(value) if value.contains(char::is_control) => Err("contains a control character"),
        Some(value) => Ok(value.into_owned()),
    }
}

impl Address {
    pub fn fixed(text: impl Into<String>) -> Self {
        Self { parts: vec![Part::Literal(text.into())] }
    }

    /// The text with `escape` applied to what came from the message, and only to that.
    pub fn escaped(&self, escape: impl Fn(&str) -> String) -> String {
        join_all(&self.parts, |value| escape(value).into())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join_all(&self.parts, Cow::from))
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join_all(&self.parts, |field| format!("{{{field}}}").into()))
    }
}

impl FromStr for Template {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let unbalanced = || format!("{text:?} has unbalanced or double braces; write a field as `{{name}}`");
        let mut parts = Vec::new();
        for (index, piece) in text.split('{').enumerate() {
            let mut literal = piece;
            if index > 0 {
                let (field, after) = piece.split_once('}').ok_or_else(unbalanced)?;
                parts.push(Part::Value(field.parse()?));
                literal = after;
            }
            if literal.contains('}') {
                return Err(unbalanced());
            }
            if !literal.is_empty() {
                parts.push(Part::Literal(literal.to_owned()));
            }
        }
        Ok(Self { parts })
    }
}

impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        named_text(deserializer, Self::NEWTYPE_NAME)?.parse().map_err(D::Error::custom)
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
