//! Things to store, for the suites and for a backend's own tests.

use pontoon_core::port::dead_letters::{EntryId, Failure};
use pontoon_core::port::outbox::{Fence, Payload, Position, Progress, Record};
use pontoon_core::port::state::Item;
use pontoon_core::port::store::Stored;
use pontoon_core::{Bytes, Class, Envelope, Header, Message, Reason, Timestamp};

const SENT_AT: Timestamp = Timestamp::from_millis(1_700_000_000_000);

/// A message that has only an id and a body.
pub fn message(id: &str, body: impl Into<Bytes>) -> Message {
    Message { source: "arn:aws:sqs:us-east-1:000000000000:ingress".into(), envelope: Envelope::new(id, body, SENT_AT) }
}

/// A message with every field set and ten attributes, whose values a careless store would change.
pub fn awkward_message(id: &str, body: impl Into<Bytes>) -> Message {
    let mut message = message(id, body);
    let envelope = &mut message.envelope;
    envelope.subject = Some("orders/größe/🙂".into());
    envelope.group_id = Some("group-1".into());
    envelope.sequence = Some(u128::MAX);
    envelope.trace_header = Some("Root=1-00000000-000000000000000000000001".into());
    let headers = [
        Header::text("plain"),
        Header::text("'\"\\\t\r\n%_"),
        Header::text("null"),
        Header::new("String.json", r#"{"base64":"AA=="}"#),
        Header::number("9".repeat(38)),
        Header::new("Number.float", "1.10"),
        Header::number("-1e-128"),
        Header::binary(vec![0, 159, 146, 150]),
        Header::binary("text by chance"),
        Header::new("Binary.png", vec![255; 64]),
    ];
    envelope.headers.extend(headers.into_iter().enumerate().map(|(index, header)| (format!("a{index}"), header)));
    message
}

/// A state item that never expires.
pub fn item(token: &str) -> Item {
    Item { value: format!(r#"{{"written_by":"{token}"}}"#), token: token.into(), expires_at: None }
}

/// A record for `partition` that has not been tried.
pub fn record(partition: &str, position: &str, message: Message) -> Record {
    let payload = Payload { message, processed: None, ordering_key: None, redrives: 0, pinned: false };
    Record {
        position: Position(position.into()),
        id: format!("{partition}/{position}"),
        rank: None,
        revision: 1,
        created_at: SENT_AT,
        progress: Progress::default(),
        payload: Stored::Inline(Box::new(payload)),
    }
}

/// `record`, having failed `attempts` times.
pub fn tried(record: &Record, attempts: u32) -> Record {
    let progress = Progress {
        attempts,
        deferrals: 2,
        first_failed_at: Some(SENT_AT),
        not_before: Some(Timestamp::from_millis(1_700_000_030_000)),
        last_error: Some("unavailable: \"später\"".into()),
    };
    Record { progress, ..record.clone() }
}

/// The right that a lease of `version` gives to `owner`.
pub fn fence(version: u64, owner: &str) -> Fence {
    Fence { version, owner: owner.into() }
}

/// Why `message` failed on `route`. `token` tells this write from others.
pub fn failure(route: &str, message: &Message, token: &str, failed_at: Timestamp) -> Failure {
    Failure {
        id: EntryId::new(route, Some("out"), &message.envelope),
        token: token.into(),
        message_id: message.envelope.id.clone(),
        binding: Some("out".into()),
        pinned: true,
        processor: Some("reshape".into()),
        key: Some("0123456789abcdef".into()),
        class: Class::Poison,
        reason: Reason::REJECTED,
        error: "the destination said \"größe\"".into(),
        attempts: 3,
        redrives: 0,
        first_failed_at: SENT_AT,
        failed_at,
    }
}
