//! Where a mapping or a look-up puts its value.

use pontoon_core::expr::JsonPath;
use pontoon_core::{Envelope, Fault, Reason};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::body_of;
use super::document::{Blocked, Name, Purse};
use crate::options::writable_header;

/// Writing recurses once for each name.
const MAX_TARGET_DEPTH: usize = 32;

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Target {
    pub(super) text: String,
    pub(super) place: Place,
}

pub(super) enum Place {
    Header(String),
    Body(Vec<Name>),
}

/// A target that cannot be a header.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct BodyTarget {
    text: String,
    names: Vec<Name>,
}

impl BodyTarget {
    /// Puts `value` there, as a mapping would.
    pub fn write(&self, value: &RawValue, envelope: &mut Envelope) -> Result<(), Fault> {
        if self.names.is_empty() {
            envelope.replace_body(value.get().to_owned());
            return Ok(());
        }
        let reading = envelope.reading();
        let mut purse = Purse { budget: reading.budget(), memory: reading.budget().hold() };
        let mut body = body_of(envelope)?;
        body.set(&self.names, value, &mut purse).map_err(|blocked| match blocked {
            Blocked::NotAnObject(_) => {
                let detail = format_args!("the target `{}` lies inside a value that is not an object", self.text);
                Fault::poison(Reason::TRANSFORM_FAILED, detail)
            }
            Blocked::TooCostly(limit) => limit.into(),
        })?;
        let body = body.to_text(&mut purse)?;
        envelope.edit_body(body);
        Ok(())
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

impl TryFrom<String> for BodyTarget {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let names = body_names(&text).filter(|_| !text.starts_with("header.")).ok_or_else(|| {
            format!("{text:?} is not a place in the body; write `$`, or member names as in `user.name` or `$['a.b']`")
        })?;
        Ok(Self { text, names })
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
