//! Takes messages out of the wrappers that other services put them in. The id, the times, the group
//! and the sequence stay the SQS message's, since acknowledging and ordering rest on them.

mod eventbridge;
mod mqtt;
mod s3;
mod sns;

use std::fmt::Display;

use pontoon_core::expr::parse_body;
use pontoon_core::{Fault, Header, Reason};
use serde::Deserialize;

pub(crate) use self::eventbridge::EventBridge;
pub(crate) use self::mqtt::Mqtt;
pub(crate) use self::s3::S3;
pub(crate) use self::sns::Sns;

/// Reads `body` as `wrapper`, which is named as in "the body is not an SNS notification".
fn open<'a, T: Deserialize<'a>>(body: &'a [u8], wrapper: &str) -> Result<T, Fault> {
    let object = parse_body(body).ok().filter(|json| json.get().starts_with('{'));
    let object = object.ok_or_else(|| wrong(wrapper, "it is not a JSON object"))?;
    serde_json::from_str(object.get()).map_err(|error| match error.to_string() {
        flaw if flaw.starts_with("missing field") => wrong(wrapper, flaw),
        // The parser's other messages quote the value.
        _ => wrong(wrapper, format_args!("a member is malformed at line {} column {}", error.line(), error.column())),
    })
}

fn wrong(wrapper: &str, flaw: impl Display) -> Fault {
    Fault::poison(Reason::UNWRAP_FAILED, format_args!("the body is not {wrapper}: {flaw}"))
}

/// Several values in one header, in the form that SNS uses: a JSON array.
fn list_header(values: Vec<String>) -> Header {
    Header::new("String.Array", serde_json::Value::from(values).to_string())
}
