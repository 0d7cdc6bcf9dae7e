//! Reading Lambda's SQS event one record at a time, so that an odd record hurts only itself.
//!
//! A sound event is read in one pass. Any other is cut into records first, and each field stays a
//! slice until it is needed, which names the field at fault and keeps what is readable.

use std::collections::BTreeMap;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::digest::digest;
use pontoon_core::forwarding::SUBJECT;
use pontoon_core::port::source::{Arrival, Receipt};
use pontoon_core::{Envelope, Fault, Header, Headers, Message, Reason, Timestamp};
use serde::Deserialize;
use serde_json::value::RawValue;

/// Begins the id that is made up for a record without one.
const NAMELESS: &str = "nameless-";

/// Null and absent are both `None`.
type Field<'a> = Option<&'a RawValue>;

/// The text as a whole is something else.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is not an SQS event, which is a JSON object with a list named `Records`")]
#[non_exhaustive]
pub struct NotAnEvent;

#[derive(Deserialize)]
struct Event<Records> {
    #[serde(rename = "Records", alias = "records")]
    records: Records,
}

/// The aliases are the SQS API's own spellings.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a, Body> {
    #[serde(borrow, alias = "MessageId")]
    message_id: Field<'a>,
    #[serde(borrow, alias = "ReceiptHandle")]
    receipt_handle: Field<'a>,
    #[serde(alias = "Body")]
    body: Option<Body>,
    #[serde(borrow, alias = "Attributes")]
    attributes: Field<'a>,
    #[serde(borrow, alias = "MessageAttributes")]
    message_attributes: Field<'a>,
    #[serde(borrow, rename = "eventSourceARN", alias = "EventSourceARN", alias = "eventSourceArn")]
    queue: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct SystemAttributes<'a> {
    #[serde(borrow, alias = "approximateReceiveCount")]
    approximate_receive_count: Field<'a>,
    #[serde(borrow, alias = "sentTimestamp")]
    sent_timestamp: Field<'a>,
    #[serde(borrow, alias = "sequenceNumber")]
    sequence_number: Field<'a>,
    #[serde(borrow, alias = "messageGroupId")]
    message_group_id: Field<'a>,
    #[serde(borrow, rename = "AWSTraceHeader", alias = "awsTraceHeader")]
    trace_header: Field<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attribute<'a> {
    #[serde(borrow, alias = "DataType")]
    data_type: Field<'a>,
    #[serde(borrow, alias = "StringValue")]
    string_value: Field<'a>,
    #[serde(borrow, alias = "BinaryValue")]
    binary_value: Field<'a>,
}

/// One arrival for each record, in order. A record that cannot be read arrives with the fault
/// `unreadable` and its own JSON as its body. `now` stands in for a missing sent time.
pub fn read_sqs_event(json: &str, now: Timestamp) -> Result<Vec<Arrival>, NotAnEvent> {
    if let Some(arrivals) = read_sound_event(json, now) {
        return Ok(arrivals);
    }
    let Event::<&RawValue> { records } = object(json).ok_or(NotAnEvent)?;
    let records: Option<Vec<&RawValue>> = serde_json::from_str(records.get()).map_err(|_| NotAnEvent)?;
    Ok(records.into_iter().flatten().map(|record| read_record(record.get(), now)).collect())
}

/// Whether the arrival's id is made up, and so means nothing to Lambda.
pub(crate) fn is_nameless(arrival: &Arrival) -> bool {
    arrival.fault.is_some() && arrival.message.envelope.id.starts_with(NAMELESS)
}

/// Nothing if the event has any flaw, or is of another kind.
pub(crate) fn read_sound_event(json: &str, now: Timestamp) -> Option<Vec<Arrival>> {
    let Event::<Vec<Record<String>>> { records } = object(json)?;
    let read = |record| Some(arrival(record, Some, Flaw::default(), now)).filter(|arrival| arrival.fault.is_none());
    records.into_iter().map(read).collect()
}

fn read_record(json: &str, now: Timestamp) -> Arrival {
    let mut flaw = Flaw::default();
    let record = flaw.require(object(json), "the record is not an object with each key once");
    let mut arrival = arrival(record, |body: Box<RawValue>| text(&body), flaw, now);
    if arrival.fault.is_some() {
        let envelope = &mut arrival.message.envelope;
        envelope.body = json.to_owned().into();
        if envelope.id.is_empty() {
            envelope.id = format!("{NAMELESS}{}", digest([json]));
        }
    }
    arrival
}

fn arrival<Body>(
    record: Record<Body>,
    read_body: fn(Body) -> Option<String>,
    mut flaw: Flaw,
    now: Timestamp,
) -> Arrival {
    let system: SystemAttributes =
        flaw.check(record.attributes, |raw| object(raw.get()), "`attributes` is not an object").unwrap_or_default();
    let id = record.message_id.and_then(text).filter(|id| !id.is_empty());
    let id = flaw.require(id, "`messageId` is missing, empty or not text");
    let body = flaw.require(record.body.and_then(read_body), "`body` is missing or not valid text");
    let sent_at = flaw.check(system.sent_timestamp, number, "`SentTimestamp` is not a number");

    let mut envelope = Envelope::new(id, body, sent_at.map_or(now, Timestamp::from_millis));
    envelope.group_id = flaw.check(system.message_group_id, text, "`MessageGroupId` is not text");
    envelope.sequence = flaw.check(system.sequence_number, number, "`SequenceNumber` is not a number");
    envelope.trace_header = system.trace_header.and_then(text);
    let unsound = "`messageAttributes` holds one that lacks the value that its type calls for";
    envelope.headers = flaw.check(record.message_attributes, headers, unsound).unwrap_or_default();
    envelope.subject = envelope.header_text(SUBJECT).map(Into::into);

    let receipt = Receipt {
        queue: record.queue.and_then(text).unwrap_or_default(),
        handle: record.receipt_handle.and_then(text).unwrap_or_default(),
        receive_count: system.approximate_receive_count.and_then(number).unwrap_or(1),
    };
    let fault = flaw.0.map(|flaw| Fault::poison(Reason::UNREADABLE, flaw));
    Arrival { message: Message { source: receipt.queue.clone(), envelope }, receipt, fault }
}

/// The first thing wrong with a record. It is never the parser's own words, which quote values.
#[derive(Default)]
struct Flaw(Option<&'static str>);

impl Flaw {
    fn require<T: Default>(&mut self, value: Option<T>, flaw: &'static str) -> T {
        value.unwrap_or_else(|| {
            self.0.get_or_insert(flaw);
            T::default()
        })
    }

    /// Reads a field that may be absent.
    fn check<'a, T>(
        &mut self,
        field: Field<'a>,
        read: impl FnOnce(&'a RawValue) -> Option<T>,
        flaw: &'static str,
    ) -> Option<T> {
        self.require(read(field?).map(Some), flaw)
    }
}

fn headers(attributes: &RawValue) -> Option<Headers> {
    let attributes: BTreeMap<String, Field> = object(attributes.get())?;
    let present = attributes.into_iter().filter_map(|(name, attribute)| Some((name, attribute?)));
    present.map(|(name, attribute)| Some((name, header(attribute)?))).collect()
}

/// The type says which value counts: real events carry stray ones.
fn header(attribute: &RawValue) -> Option<Header> {
    let Attribute { data_type, string_value, binary_value } = object(attribute.get())?;
    let data_type = text(data_type?)?;
    let value = match data_type.split('.').next() {
        Some("Binary") => BASE64_STANDARD.decode(text(binary_value?)?).ok()?,
        _ => text_or_digits(string_value?)?.into_bytes(),
    };
    Some(Header::new(data_type, value))
}

/// Left to itself, serde would also fill a struct from a list.
fn object<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    json.trim_start().starts_with('{').then(|| serde_json::from_str(json).ok())?
}

fn text(raw: &RawValue) -> Option<String> {
    serde_json::from_str(raw.get()).ok()
}

/// AWS quotes its numbers, and people who write an event by hand may not.
fn text_or_digits(raw: &RawValue) -> Option<String> {
    let is_number = raw.get().starts_with(|first: char| first == '-' || first.is_ascii_digit());
    if is_number { Some(raw.get().to_owned()) } else { text(raw) }
}

fn number<T: FromStr>(raw: &RawValue) -> Option<T> {
    text_or_digits(raw)?.parse().ok()
}
