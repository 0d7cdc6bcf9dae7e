//! Takes messages out of the wrappers that other services put them in. The id, the times, the group
//! and the sequence stay the SQS message's, since acknowledging and ordering rest on them.

mod encodings;
mod eventbridge;
mod mqtt;
mod s3;
mod sns;

use std::fmt::Display;

use pontoon_core::expr::{Value, describe_damage, parse_body};
use pontoon_core::{Envelope, Fault, Reason};
use serde::Deserialize;
use serde_json::value::RawValue;

pub(crate) use self::encodings::{Base64, Gzip};
pub(crate) use self::eventbridge::EventBridge;
pub(crate) use self::mqtt::Mqtt;
pub(crate) use self::s3::S3;
pub(crate) use self::sns::Sns;

/// A string in a wrapper. A subject that was cut short can end in half an emoji, which a `String` would refuse.
#[derive(Deserialize)]
#[serde(try_from = "Box<RawValue>")]
struct Text(String);

impl TryFrom<Box<RawValue>> for Text {
    type Error = &'static str;

    fn try_from(json: Box<RawValue>) -> Result<Self, Self::Error> {
        match Value::from_json(&json) {
            Value::Text(text) => Ok(Self(text.into())),
            Value::Json(_) => Err("it is not a string"),
        }
    }
}

/// Reads `body` as `wrapper`, which is named as in "the body is not an SNS notification".
fn open<'a, T: Deserialize<'a>>(body: &'a [u8], wrapper: &str) -> Result<T, Fault> {
    let object = parse_body(body).map_err(|_| wrong(wrapper, format_args!("it {}", describe_damage(body))))?;
    if !object.get().starts_with('{') {
        return Err(wrong(wrapper, "it is not a JSON object"));
    }
    serde_json::from_str(object.get()).map_err(|error| match error.to_string() {
        flaw if flaw.starts_with("missing field") => wrong(wrapper, flaw),
        // The parser's other messages quote the value.
        _ => wrong(wrapper, format_args!("a member is malformed at line {} column {}", error.line(), error.column())),
    })
}

/// Records those of `facts` that the wrapper gave. An inner wrapper's replace an outer one's.
fn record<const N: usize>(envelope: &mut Envelope, facts: [(&str, Option<String>); N]) {
    envelope.meta.extend(facts.into_iter().filter_map(|(name, fact)| Some((name.to_owned(), fact?))));
}

/// A member that no delivery depends on, and so may be anything.
fn any_text(member: Option<&RawValue>) -> Option<String> {
    Value::from_json(member?).scalar().map(String::from)
}

fn wrong(wrapper: &str, flaw: impl Display) -> Fault {
    Fault::poison(Reason::UNWRAP_FAILED, format_args!("the body is not {wrapper}: {flaw}"))
}
