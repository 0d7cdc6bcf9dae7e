//! The lines of a `dlq export`, as messages again.

use std::collections::HashSet;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::expr::{members, parse_body};
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Envelope, Header, Message};
use pontoon_engine::redrive::{Entry, Shown};

use super::Piece;

/// Together these tell an entry from a body.
const MARKS: [&str; 4] = ["route", "reason", "first_failed_at", "header_types"];

/// The routes and messages so far. A fan-out has an entry for each binding, and a run takes all at once.
#[derive(Default)]
pub(super) struct Exported(HashSet<(String, String)>);

impl Exported {
    /// Nothing unless `line` is an entry.
    pub fn read(&mut self, line: &[u8]) -> anyhow::Result<Option<Vec<Piece>>> {
        let text = str::from_utf8(line).ok().filter(|text| text.contains("\"first_failed_at\""));
        let keys = text.and_then(|_| members(parse_body(line).ok()?));
        if !keys.is_some_and(|keys| MARKS.iter().all(|mark| keys.contains_key(*mark))) {
            return Ok(None);
        }
        // Through a `Value`, so that an error names no line. It would say line 1, wherever in the file this is.
        let entry: Entry = serde_json::from_value(serde_json::from_slice(line)?)?;
        if !self.0.insert((entry.route.clone(), entry.message.message_id.clone())) {
            return Ok(Some(Vec::new()));
        }
        Ok(Some(vec![dead_letter(entry)?]))
    }
}

pub(crate) fn dead_letter(Entry { route, source, message, .. }: Entry) -> anyhow::Result<Piece> {
    Ok(Piece::DeadLetter(Box::new(Message { source, envelope: envelope(message)? }), route))
}

/// It counts as sent now, since a redrive resets `message_ttl` too.
fn envelope(shown: Shown) -> anyhow::Result<Envelope> {
    let body = match shown.body {
        Some(text) => text.into_bytes(),
        None => BASE64_STANDARD.decode(shown.body_base64.context("it has no `body` or `body_base64`")?)?,
    };
    let mut envelope = Envelope::new(shown.message_id, body, SystemClock.now());
    (envelope.subject, envelope.group_id) = (shown.subject, shown.group_id);
    (envelope.part, envelope.meta) = (shown.part, shown.meta);
    for (name, text) in shown.headers {
        let data_type = shown.header_types.get(&name).map_or("String", String::as_str);
        let value = if data_type.starts_with("Binary") { BASE64_STANDARD.decode(text)? } else { text.into_bytes() };
        envelope.headers.insert(name, Header::new(data_type, value));
    }
    Ok(envelope)
}
