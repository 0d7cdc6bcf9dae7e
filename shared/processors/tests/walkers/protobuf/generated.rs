//! The walker against the library, on generated schemas and messages.

use base64::prelude::{BASE64_STANDARD, Engine};
use prost_reflect::prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor};
use serde_json::json;

use super::library::{compile, has_required_fields};
use super::schemas::schema;
use super::values::message;
use crate::checker::{Checker, Verdict};
use crate::damage::damaged_copies;
use crate::dice::Dice;

const SCHEMAS: usize = 120;
const MESSAGES_PER_SCHEMA: usize = 6;
#[rustfmt::skip]
const FEATURES: &[&str] = &[
    "proto2", "proto3", "bool", "string", "bytes", "float", "double",
    "int32", "int64", "uint32", "uint64", "sint32", "sint64", "fixed32", "fixed64", "sfixed32", "sfixed64",
    "known enum number", "unknown enum number", "nested message", "Root", "Timestamp",
    "implicit", "optional", "required", "oneof", "map",
    "unpacked", "packed Varint", "packed ThirtyTwoBit", "packed SixtyFourBit",
    "optional group", "required group", "oneof group", "unpacked group",
    "unknown Varint", "unknown ThirtyTwoBit", "unknown SixtyFourBit", "unknown LengthDelimited", "unknown StartGroup",
];

fn case(dice: &mut Dice) -> (String, MessageDescriptor, Vec<Vec<u8>>) {
    let source = schema(dice);
    let root = compile(&source);
    let written = (0..MESSAGES_PER_SCHEMA).map(|_| message(dice, &root, 0).encode_to_vec()).collect();
    (source, root, written)
}

#[tokio::test(start_paused = true)]
async fn whatever_the_library_writes_passes_alone_or_joined_to_other_messages() {
    let mut dice = Dice::new(1);
    for _ in 0..SCHEMAS {
        let (source, _, mut bodies) = case(&mut dice);
        // Joining is protobuf's merge. It gives maps more entries, and puts fields out of order.
        bodies.push(bodies.concat());
        Checker::binary("protobuf", &source).await.assert_accepts(&bodies, &source).await;
    }
    dice.assert_reached(FEATURES);
}

#[tokio::test(start_paused = true)]
async fn a_message_in_base64_passes_under_a_schema_that_packs_its_lists_the_other_way() {
    let mut dice = Dice::new(2);
    for _ in 0..SCHEMAS {
        let (source, _, written) = case(&mut dice);
        let parts: Vec<_> = source.split("= true").map(|part| part.replace("= false", "= true")).collect();
        let other = parts.join("= false");
        let bodies: Vec<_> = written.iter().map(|body| BASE64_STANDARD.encode(body).into()).collect();
        Checker::new(json!({ "format": "protobuf", "schema": other })).await.assert_accepts(&bodies, &other).await;
    }
    dice.assert_reached(FEATURES);
}

#[tokio::test(start_paused = true)]
async fn a_damaged_message_passes_only_if_the_library_reads_it() {
    let mut dice = Dice::new(3);
    for _ in 0..SCHEMAS {
        let (source, root, written) = case(&mut dice);
        let bodies: Vec<_> = written.iter().flat_map(|body| damaged_copies(&mut dice, body)).collect();
        for (body, verdict) in bodies.iter().zip(Checker::binary("protobuf", &source).await.verdicts(&bodies).await) {
            let read = DynamicMessage::decode(root.clone(), &body[..]);
            let outcome = compare(read.as_ref().ok(), &verdict);
            dice.reach(outcome.unwrap_or_else(|| {
                panic!("{verdict:?} against {:?} for {body:02x?} under {source}", read.map(|read| read.to_string()))
            }));
        }
    }
    dice.assert_reached(FEATURES);
    dice.assert_reached(&["both accept", "both refuse", "missing field", "mistagged map"]);
}

/// Names the agreement or the deliberate difference, each of which has an example beside this file.
fn compare(read: Option<&DynamicMessage>, verdict: &Verdict) -> Option<&'static str> {
    match (read.map(has_required_fields), verdict) {
        (Some(true), Ok(())) => Some("both accept"),
        (None, Err(_)) => Some("both refuse"),
        (Some(false), Err(_)) => Some("missing field"),
        (Some(true), Err(flaw)) if flaw.contains("not encoded as") && flaw.ends_with("Entry") => Some("mistagged map"),
        _ => None,
    }
}
