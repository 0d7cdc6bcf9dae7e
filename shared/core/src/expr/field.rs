//! A named part of a message.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::parse_body;
use super::path::JsonPath;
use crate::envelope::Envelope;

/// `id`, `subject`, `subject.N`, `header.NAME` or a bare header name, or a JSONPath into the body.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
#[non_exhaustive]
pub enum Field {
    Id,
    Subject,
    /// One `/`-separated level of the subject, from 0.
    SubjectLevel(usize),
    Header(String),
    Body(JsonPath),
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
        #[derive(Deserialize)]
        struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

        let text = json.get().starts_with('"').then(|| serde_json::from_str::<Text<'a>>(json.get()).ok());
        text.flatten().map_or(Self::Json(json), |text| Self::Text(text.0))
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
    /// Everything that the field selects. A body that is not JSON has no fields.
    pub fn values<'a>(&self, envelope: &'a Envelope) -> Vec<Value<'a>> {
        let text = match self {
            Self::Id => Some(Cow::from(&envelope.id)),
            Self::Subject => envelope.subject.as_ref().map(Cow::from),
            Self::SubjectLevel(level) => {
                envelope.subject.as_ref().and_then(|s| s.split('/').nth(*level)).map(Cow::from)
            }
            Self::Header(name) => envelope.headers.get(name).map(|header| header.to_text()),
            Self::Body(path) => {
                let selected = parse_body(&envelope.body).and_then(|root| path.select(root));
                return selected.unwrap_or_default().into_iter().map(Value::from_json).collect();
            }
        };
        text.map(Value::Text).into_iter().collect()
    }

    /// The first value as text, if it is a string, number or boolean. This is what keys are made of.
    pub fn text<'a>(&self, envelope: &'a Envelope) -> Option<Cow<'a, str>> {
        self.values(envelope).first().and_then(Value::scalar)
    }
}

impl FromStr for Field {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Some(level) = text.strip_prefix("subject.") {
            let fault = |_| format!("{text:?} is not a subject level; write `subject.0` for the first");
            return level.parse().map(Self::SubjectLevel).map_err(fault);
        }
        match text {
            "id" => Ok(Self::Id),
            "subject" => Ok(Self::Subject),
            "" | "header." => {
                Err("a field is `id`, `subject`, `subject.N`, `header.NAME` or a JSONPath like `$.a.b`".into())
            }
            _ if text.starts_with('$') => text.parse().map(Self::Body),
            _ => Ok(Self::Header(text.strip_prefix("header.").unwrap_or(text).to_owned())),
        }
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
        }
    }
}
