//! The events that Lambda makes of a stream's records.

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde_json::{Value, json};

pub const CLICKS: &str = "arn:aws:kinesis:us-east-1:000000000000:stream/clicks";

/// The `nth` record of a shard of [`CLICKS`]. Its sequence number has 56 digits, as real ones do.
pub fn kinesis_record(nth: usize, key: &str, data: impl AsRef<[u8]>) -> Value {
    let (sequence, data) = (format!("4959{nth:052}"), BASE64_STANDARD.encode(data));
    json!({
        "eventID": format!("shardId-000000000000:{sequence}"),
        "eventSource": "aws:kinesis",
        "eventSourceARN": CLICKS,
        "kinesis": { "partitionKey": key, "sequenceNumber": sequence, "data": data },
    })
}

/// What the Kinesis Producer Library makes of these keys and bodies.
pub fn aggregate(messages: &[(&str, &str)]) -> Vec<u8> {
    let mut message = Vec::from_iter(messages.iter().flat_map(|(key, _)| field(1, key.as_bytes())));
    for (index, (_, body)) in messages.iter().enumerate() {
        message.extend(field(3, &[vec![1 << 3], varint(index), field(3, body.as_bytes())].concat()));
    }
    [&[0xF3, 0x89, 0x9A, 0xC2], &message[..], &Md5::digest(&message)].concat()
}

/// A protobuf field that has a length.
fn field(tag: u8, content: &[u8]) -> Vec<u8> {
    [&[tag << 3 | 2], &varint(content.len())[..], content].concat()
}

fn varint(number: usize) -> Vec<u8> {
    match number {
        ..128 => vec![number as u8],
        _ => [vec![number as u8 | 128], varint(number >> 7)].concat(),
    }
}
