//! What a program knows of its message, beside the body.

use bigdecimal::BigDecimal;

use super::builtins::set_path;
use super::number::Number;
use super::value::Value;
use crate::envelope::Envelope;
use crate::headers::Header;
use crate::time::Timestamp;

pub(super) const NAMES: [&str; 5] = ["$headers", "$meta", "$subject", "$id", "$sent_at"];

pub(super) fn value(name: &str, envelope: &Envelope) -> Value {
    match name {
        "$headers" => Value::object(envelope.headers.iter().map(|(name, value)| (name.as_str(), header(value)))),
        // `meta.sns.topic_arn` is `$meta.sns.topic_arn`.
        "$meta" => envelope.meta.iter().fold(Value::object([]), |meta, (name, text)| {
            let path = Vec::from_iter(name.trim_start_matches("meta.").split('.').map(Value::from));
            set_path(meta.clone(), &path, text.as_str().into()).unwrap_or(meta)
        }),
        "$subject" => envelope.subject.as_deref().map(Value::from).unwrap_or_default(),
        "$id" => envelope.id.as_str().into(),
        _ => seconds(envelope.sent_at),
    }
}

fn header(header: &Header) -> Value {
    let text = header.to_text();
    let number = (header.base_type() == "Number").then(|| Number::parse(&text)).flatten();
    number.map_or_else(|| text.into_owned().into(), Value::Number)
}

/// Since the Unix epoch, which is how jq's functions take a time.
pub(super) fn seconds(time: Timestamp) -> Value {
    Value::Number(Number::from_decimal(BigDecimal::new(time.as_millis().into(), 3)))
}
