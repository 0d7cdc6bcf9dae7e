//! One mapping: where a value comes from, what it becomes and where it goes.

use std::borrow::Cow;
use std::fmt;

use pontoon_core::expr::{self, Field, JsonPath, parse_body};
use pontoon_core::{Envelope, Fault, Reason};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::conversion::Conversion;
use super::document::{Json, Name, Node, quote};
use crate::options::writable_header;

/// Writing recurses once for each name.
const MAX_TARGET_DEPTH: usize = 32;
/// `$..*` repeats each value once for every level above it, and `int` writes out every zero of
/// `1e999`, so matches can dwarf the body.
const MAX_MATCHES_GROWTH: usize = 8;
const MATCHES_BYTES_ALWAYS_ALLOWED: usize = 1 << 20;

#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub(super) struct Mapping {
    source: Field,
    /// The source's path, when the opened body can answer it.
    source_names: Option<Vec<Name>>,
    pub(super) target: Target,
    conversion: Option<Conversion>,
    /// Already converted.
    default: Option<Box<RawValue>>,
    required: bool,
}

#[derive(Deserialize)]
struct Written {
    source: Field,
    target: Target,
    transform: Option<Conversion>,
    #[serde(default, deserialize_with = "expr::Json::present")]
    default: Option<expr::Json>,
    #[serde(default)]
    required: bool,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Target {
    text: String,
    pub(super) place: Place,
}

pub(super) enum Place {
    Header(String),
    Body(Vec<Name>),
}

/// The body as it arrived.
pub(super) struct Original<'a> {
    pub(super) node: Node<'a>,
    bytes: &'a [u8],
    /// Found on first use, since only a path that is more than names needs it.
    root: Option<&'a RawValue>,
}

impl<'a> Original<'a> {
    /// A body that is not `needed` may be anything.
    pub(super) fn new(envelope: &'a Envelope, needed: bool) -> Result<Self, Fault> {
        let node = if needed { Node::body(envelope).map_err(not_json)? } else { Node::empty_object() };
        Ok(Self { node, bytes: &envelope.body, root: None })
    }

    fn root(&mut self) -> Result<&'a RawValue, Fault> {
        let root = self.root.map_or_else(|| parse_body(self.bytes).map_err(not_json), Ok)?;
        Ok(*self.root.insert(root))
    }
}

/// A syntax error gives a position and never quotes the text.
fn not_json(error: serde_json::Error) -> Fault {
    Fault::poison(Reason::TRANSFORM_FAILED, format_args!("the body is not JSON: {error}"))
}

impl Mapping {
    pub(super) fn reads_body(&self) -> bool {
        matches!(self.source, Field::Body(_))
    }

    /// The value to write, or `None` to skip this mapping.
    pub(super) fn value<'a>(&'a self, envelope: &Envelope, body: &mut Original<'a>) -> Result<Option<Json<'a>>, Fault> {
        let found = match (&self.source, &self.source_names) {
            (_, Some(names)) => body.node.get(names).map(|json| self.convert(json)).transpose()?,
            (Field::Body(path), None) => self.select(path, body.root()?)?,
            (field, None) => field.text(envelope).map(|text| self.convert(Cow::Owned(quote(&text)))).transpose()?,
        };
        match found.or(self.default.as_deref().map(Cow::Borrowed)) {
            None if self.required => Err(self.fault("the source is required and missing")),
            value => Ok(value),
        }
    }

    fn select<'a>(&self, path: &JsonPath, body: &'a RawValue) -> Result<Option<Json<'a>>, Fault> {
        let too_complex = |_| self.fault("the body is nested too deeply, or has a number too large, for this path");
        let matches = path.select(body).map_err(too_complex)?;
        let limit = (body.get().len() * MAX_MATCHES_GROWTH).max(MATCHES_BYTES_ALWAYS_ALLOWED);
        let (mut values, mut bytes) = (Vec::new(), 0);
        for json in matches {
            let value = self.convert(Cow::Borrowed(json))?;
            bytes += value.get().len().max(json.get().len());
            if bytes > limit {
                return Err(self.fault(format_args!("the matches come to more than {limit} bytes")));
            }
            values.push(value);
        }
        if path.is_singular() || values.is_empty() {
            return Ok(values.pop());
        }
        Ok(Some(Cow::Owned(serde_json::value::to_raw_value(&values).expect("a list of JSON values is JSON"))))
    }

    fn convert<'a>(&self, json: Json<'a>) -> Result<Json<'a>, Fault> {
        match self.conversion {
            Some(conversion) => conversion.apply(json).map_err(|flaw| self.bad_value(flaw)),
            None => Ok(json),
        }
    }

    pub(super) fn bad_value(&self, flaw: &str) -> Fault {
        self.fault(format_args!("the value {flaw}"))
    }

    pub(super) fn fault(&self, flaw: impl fmt::Display) -> Fault {
        let Self { source, target, .. } = self;
        Fault::poison(Reason::TRANSFORM_FAILED, format_args!("mapping `{source}` to `{}`: {flaw}", target.text))
    }
}

impl TryFrom<Written> for Mapping {
    type Error = String;

    fn try_from(Written { source, target, transform, default, required }: Written) -> Result<Self, String> {
        let default = match (default, transform) {
            (Some(json), Some(conversion)) => {
                let unfit = |flaw| format!("`transform` applies to `default` too, which {flaw}");
                Some(conversion.apply(Cow::Owned(json.0)).map_err(unfit)?.into_owned())
            }
            (default, _) => default.map(|json| json.0),
        };
        let names = if let Field::Body(path) = &source { path.names() } else { None };
        let source_names =
            names.filter(|names| !names.is_empty()).map(|names| names.into_iter().map(Name::new).collect());
        Ok(Self { source, source_names, target, conversion: transform, default, required })
    }
}

impl TryFrom<String> for Target {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let place = match text.strip_prefix("header.") {
            Some(name) => Place::Header(writable_header(name)?),
            None => Place::Body(body_names(&text).ok_or_else(|| {
                format!(
                    "{text:?} is not a target; write `header.NAME`, or up to {MAX_TARGET_DEPTH} member names as in \
                     `user.name` or `$['a.b']`"
                )
            })?),
        };
        Ok(Self { text, place })
    }
}

fn body_names(text: &str) -> Option<Vec<Name>> {
    let names: Vec<Name> = if text == "$" || text.starts_with("$.") || text.starts_with("$[") {
        text.parse::<JsonPath>().ok()?.names()?.into_iter().map(Name::new).collect()
    } else {
        let plain = |name: &str| (!name.is_empty() && !name.contains(['[', ']', '*'])).then(|| Name::new(name));
        text.split('.').map(plain).collect::<Option<_>>()?
    };
    (names.len() <= MAX_TARGET_DEPTH).then_some(names)
}
