//! An event pattern as a condition: what of the message it is matched against.

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, json};

use super::MAX_SHOWN_VALUE_BYTES;
use crate::envelope::Envelope;
use crate::expr::budget::TooCostly;
use crate::expr::field::Value;
use crate::expr::json::{members, parse_body};
use crate::expr::pattern::Pattern;
use crate::expr::written::Json;
use crate::text::shorten;

/// The members of an SQS record that a message still has.
const OF_RECORD: [&str; 4] = ["body", "messageAttributes", "messageId", "attributes"];
const ATTRIBUTES: [&str; 3] = ["SentTimestamp", "MessageGroupId", "SequenceNumber"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Of {
    #[default]
    Body,
    SqsRecord,
}

/// A pattern with its JSON.
#[derive(Deserialize)]
#[serde(try_from = "Json")]
pub(super) struct WrittenPattern(Pattern, Box<RawValue>);

impl TryFrom<Json> for WrittenPattern {
    type Error = String;

    fn try_from(Json(json): Json) -> Result<Self, String> {
        // AWS's APIs and templates hold a pattern as a string.
        let json = match Value::from_json(&json) {
            Value::Text(text) => {
                serde_json::from_str(&text).map_err(|error| format!("the pattern is not JSON: {error}"))?
            }
            Value::Json(_) => json,
        };
        Ok(Self(Pattern::new(&json)?, json))
    }
}

/// Why a `pattern` with no `of` probably matches nothing. `unwraps_events` says that a receiver has
/// `unwrap: eventbridge`.
pub fn pattern_slip(json: &str, unwraps_events: bool) -> Option<String> {
    let WrittenPattern(pattern, _) = Json(serde_json::from_str(json).ok()?).try_into().ok()?;
    let names = pattern.top_level_names();
    let has_any = |wanted: &[&str]| names.iter().any(|name| wanted.contains(name));
    let slip = if has_any(&OF_RECORD[..2]) && names.iter().all(|name| OF_RECORD.contains(name)) {
        "looks like a Pipe's filter: add `of: sqs_record`"
    } else if unwraps_events && has_any(&["detail", "detail-type"]) {
        "after `unwrap: eventbridge` that is the event's `detail` alone: keep only what is under `detail`"
    } else if has_any(&["$"]) {
        "its keys are names and not JSONPaths: leave out the `$.`"
    } else if names.iter().any(|name| name.starts_with(['“', '‘'])) {
        "curly quotes are part of a name: type plain ones"
    } else {
        return None;
    };
    Some(format!("the pattern is matched against the body, and {slip} (if it is meant as it is, add `of: body`)"))
}

#[derive(Clone, Debug)]
pub(super) struct EventTest {
    pattern: Pattern,
    of: Of,
    /// Whether it needs the body to be JSON.
    pub reads_body: bool,
    pub shown: String,
}

impl EventTest {
    pub fn new(WrittenPattern(pattern, json): WrittenPattern, of: Of) -> Result<Self, String> {
        let names = pattern.top_level_names();
        let member = |name| members(&json)?.get(name).copied();
        if of == Of::SqsRecord {
            check_names(names.iter().copied(), &OF_RECORD)?;
            let attributes = member("attributes").and_then(members).unwrap_or_default();
            check_names(attributes.keys().map(|name| &**name).filter(|name| *name != "$or"), &ATTRIBUTES)?;
        }
        let takes_text = || member("body").is_some_and(|body| body.get().starts_with('['));
        let reads_body = of == Of::Body || (names.contains(&"body") && !takes_text());
        Ok(Self { of, reads_body, shown: shorten(json.get(), MAX_SHOWN_VALUE_BYTES), pattern })
    }

    pub fn holds(&self, envelope: &Envelope) -> Result<bool, TooCostly> {
        let reading = envelope.reading();
        let (index, is_json) = match self.of {
            Of::Body => match reading.index(&envelope.body)? {
                None => (reading.index(&Bytes::from_static(b"{}"))?, false),
                index => (index, true),
            },
            Of::SqsRecord => {
                reading.budget().scan(2 * envelope.size())?;
                let body = parse_body(&envelope.body).ok();
                (reading.index(&record(envelope, body).into())?, body.is_some())
            }
        };
        if self.reads_body && !is_json {
            reading.note_not_json(&envelope.body);
        }
        index.map_or(Ok(false), |index| self.pattern.matches(index.root(), reading.budget()))
    }
}

/// A name that the record never has would filter out every message.
fn check_names<'n>(mut names: impl Iterator<Item = &'n str>, known: &[&str]) -> Result<(), String> {
    let unknown = names.find(|name| !known.contains(name));
    unknown
        .map_or(Ok(()), |name| Err(format!("an `sqs_record` has no {name:?} there; it has `{}`", known.join("`, `"))))
}

/// The message as a Pipe's filter sees it, with a body that is JSON opened up.
fn record(envelope: &Envelope, body: Option<&RawValue>) -> String {
    let headers = envelope.headers.iter().map(|(name, header)| {
        let key = if header.is_binary() { "binaryValue" } else { "stringValue" };
        (name.clone(), json!({ key: header.to_text(), "dataType": header.data_type() }))
    });
    let sequence = envelope.sequence.map(|number| number.to_string());
    let values = [Some(envelope.sent_at.as_millis().to_string()), envelope.group_id.clone(), sequence];
    let attributes = ATTRIBUTES.iter().zip(values).filter_map(|(name, value)| Some((name.to_string(), value?.into())));
    let (id, headers, attributes) =
        (json!(envelope.id), json!(Map::from_iter(headers)), json!(Map::from_iter(attributes)));
    let body = body.map_or_else(|| json!(String::from_utf8_lossy(&envelope.body)).to_string(), RawValue::to_string);
    format!(r#"{{"messageId":{id},"messageAttributes":{headers},"attributes":{attributes},"body":{body}}}"#)
}
