//! Telling a Lambda event from a body.

use pontoon_config::Registry;
use pontoon_core::Clock;
use pontoon_core::expr::{members, parse_body};
use pontoon_core::route::Config;
use pontoon_core::time::SystemClock;
use serde_json::value::RawValue;

use super::Piece;
use crate::cli::Extend;
use crate::cli::local::offline_registry;

/// The kinds of event that a config could be invoked with. If its routes read only queues, a stream's event or a request
/// is a body like any other, since a queue can carry one.
pub(crate) struct Events(Option<Registry>);

impl Events {
    pub fn of(config: &Config, extend: Extend) -> Self {
        let has_other_source = config.routes.iter().any(|route| route.receiver.queue.address().is_some());
        Self(has_other_source.then(|| offline_registry(extend)))
    }

    /// Nothing unless `bytes` are an event.
    pub(super) fn read(&self, bytes: &[u8]) -> Option<Vec<Piece>> {
        let (text, now) = (str::from_utf8(bytes).ok()?, SystemClock.now());
        if let Some(registry) = &self.0 {
            if let Some(posted) = pontoon_lambda::read_webhook_event(text, now) {
                return Some(vec![Piece::Request(Box::new(posted))]);
            }
            if let Some(records) = registry.read_event(text, now) {
                return Some(records.flatten().map(|arrival| Piece::Record(Box::new(arrival))).collect());
            }
        }
        let arrivals = pontoon_lambda::read_sqs_event(Some(text).filter(|text| is_from_sqs(text))?, now).ok()?;
        Some(arrivals.into_iter().map(|arrival| Piece::Record(Box::new(arrival))).collect())
    }
}

/// An S3 notification has `Records` too, and is a body.
fn is_from_sqs(text: &str) -> bool {
    // As text and not as a tree, which for a large body that merely has `records` would be 25 times its size.
    let top =
        text.contains("ecords\"").then(|| members(parse_body(text.as_bytes()).ok()?)).flatten().unwrap_or_default();
    let records =
        top.get("Records").or(top.get("records")).map(|list| serde_json::from_str::<Vec<&RawValue>>(list.get()));
    let Some(Ok(records)) = records else { return false };
    let is_sqs = |record: &&RawValue| {
        let record = members(record).unwrap_or_default();
        record.get("eventSource").is_some_and(|source| source.get() == r#""aws:sqs""#)
            || ["messageId", "MessageId", "receiptHandle"].iter().any(|key| record.contains_key(*key))
    };
    records.iter().any(is_sqs) || (records.is_empty() && top.contains_key("Records"))
}
