//! The walker against the library, on generated schemas and values.

use apache_avro::Schema;
use apache_avro::error::Details;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::library::{decode, encode};
use super::schemas::schema;
use super::values::{Datum, datum};
use crate::checker::{Checker, Verdict};
use crate::damage::damaged_copies;
use crate::dice::Dice;

const SCHEMAS: usize = 200;
const VALUES_PER_SCHEMA: usize = 4;
#[rustfmt::skip]
const FEATURES: &[&str] = &[
    "Null", "Boolean", "Int", "Long", "Float", "Double", "Bytes", "String", "Enum", "Fixed", "Record", "Union",
    "array of 0 blocks", "array of 1 blocks", "array of 2 blocks", "array with a negative count",
    "map of 0 blocks", "map of 1 blocks", "map of 2 blocks", "map with a negative count",
    "recursion", "reference within a namespace", "reference across namespaces",
    "reference to Record", "reference to Enum", "reference to Fixed",
    "reference to Decimal", "reference to Uuid", "reference to Duration",
    "decimal in bytes", "decimal in fixed", "BigDecimal", "uuid in string", "uuid in bytes", "uuid in fixed",
    "Duration", "Date", "TimeMillis", "TimeMicros", "TimestampMillis", "TimestampMicros", "TimestampNanos",
    "LocalTimestampMillis", "LocalTimestampMicros", "LocalTimestampNanos",
];

fn case(dice: &mut Dice) -> (String, Schema, Vec<Datum>) {
    let source = schema(dice);
    let parsed = Schema::parse_str(&source).unwrap_or_else(|error| panic!("{error}: {source}"));
    let data = (0..VALUES_PER_SCHEMA).map(|_| datum(dice, &parsed)).collect();
    (source, parsed, data)
}

#[tokio::test(start_paused = true)]
async fn whatever_the_library_writes_passes_raw_or_in_base64_and_in_blocks_of_any_form() {
    let mut dice = Dice::new(1);
    for _ in 0..SCHEMAS {
        let (source, schema, data) = case(&mut dice);
        let mut bodies = Vec::new();
        for Datum { value, in_blocks } in data {
            let written = encode(&schema, &value);
            assert_eq!(decode(&schema, &in_blocks).unwrap(), (value, 0), "the blocks are wrong under {source}");
            bodies.extend([BASE64_STANDARD.encode(&written).into(), written, in_blocks]);
        }
        Checker::new(json!({ "format": "avro", "schema": source })).await.assert_accepts(&bodies, &source).await;
    }
    dice.assert_reached(FEATURES);
}

#[tokio::test(start_paused = true)]
async fn a_damaged_datum_passes_only_if_the_library_reads_it() {
    let mut dice = Dice::new(2);
    for _ in 0..SCHEMAS {
        let (source, schema, data) = case(&mut dice);
        let bodies: Vec<_> = data.iter().flat_map(|datum| damaged_copies(&mut dice, &datum.in_blocks)).collect();
        for (body, verdict) in bodies.iter().zip(Checker::binary("avro", &source).await.verdicts(&bodies).await) {
            let outcome = compare(&schema, body, &verdict);
            dice.reach(outcome.unwrap_or_else(|| {
                panic!("{verdict:?} against {:?} for {body:02x?} under {source}", decode(&schema, body))
            }));
        }
    }
    dice.assert_reached(FEATURES);
    dice.assert_reached(&["both accept", "both refuse", "trailing bytes", "wrong block size", "overflow"]);
}

/// Names the agreement or the deliberate difference, each of which has an example beside this file.
fn compare(schema: &Schema, body: &[u8], verdict: &Verdict) -> Option<&'static str> {
    match (decode(schema, body), verdict) {
        (Ok((_, 0)), Ok(())) => Some("both accept"),
        (Err(_), Err(_)) => Some("both refuse"),
        (Ok((_, 1..)), Err(_)) => Some("trailing bytes"),
        (Ok(_), Err(flaw)) if flaw.ends_with("a block is not the size that it declares") => Some("wrong block size"),
        (Ok(_), Err(flaw)) if flaw.ends_with("too long") && has_overflow(body) => Some("overflow"),
        (Err(error), Ok(())) if matches!(error.details(), Details::DecimalIsZeroLength) => Some("empty decimal"),
        _ => None,
    }
}

/// Whether some ten bytes are a varint of more than 64 bits.
fn has_overflow(body: &[u8]) -> bool {
    body.windows(10).any(|varint| varint[..9].iter().all(|byte| *byte >= 0x80) && (2..0x80).contains(&varint[9]))
}
