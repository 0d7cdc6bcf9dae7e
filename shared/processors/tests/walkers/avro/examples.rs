//! Cases that the generators do not make, and each deliberate difference from the library.

use apache_avro::Schema;

use super::library::decode;
use crate::checker::{Checker, Verdict, refused};

const LIST: &str = r#"{"type": "record", "name": "Node", "fields": [{"name": "next", "type": ["null", "Node"]}]}"#;

/// Whether the library reads `body`, and the walker's verdict.
async fn both(schema: &str, body: &[u8]) -> (bool, Verdict) {
    let is_read = decode(&Schema::parse_str(schema).unwrap(), body).is_ok();
    (is_read, Checker::binary("avro", schema).await.verdict(body).await)
}

#[tokio::test(start_paused = true)]
async fn a_type_that_leaves_the_enclosing_namespace_can_be_referred_to() {
    let schema = r#"{"type": "record", "name": "Order", "namespace": "shop", "fields": [
        {"name": "first", "type": {"type": "record", "name": "Node", "namespace": "", "fields": [
            {"name": "next", "type": ["null", "Node"]}]}},
        {"name": "last", "type": ".Node"}]}"#;
    assert_eq!(both(schema, b"\x02\x00\x00").await, (true, Ok(())));
}

#[tokio::test(start_paused = true)]
async fn a_big_decimal_must_hold_its_digits_and_its_scale() {
    let schema = r#"{"type": "bytes", "logicalType": "big-decimal"}"#;
    assert_eq!(both(schema, b"\x06\x02\x07\x04").await, (true, Ok(())));
    assert_eq!(both(schema, b"\x04\x02\x07").await, (false, refused("/", "an integer is cut short or too long")));
    let past_the_end = refused("/", "the value's length is negative or goes past the end");
    assert_eq!(both(schema, b"\x06\x08\x07\x04").await, (false, past_the_end));
}

#[tokio::test(start_paused = true)]
async fn an_unknown_or_unusable_logical_type_is_read_as_its_underlying_type() {
    for schema in [
        r#"{"type": "string", "logicalType": "postcode"}"#,
        r#"{"type": "fixed", "name": "F", "size": 2, "logicalType": "duration"}"#,
        r#"{"type": "fixed", "name": "F", "size": 2, "logicalType": "uuid"}"#,
    ] {
        assert_eq!(both(schema, b"\x02a").await, (true, Ok(())), "{schema}");
    }
}

#[tokio::test(start_paused = true)]
async fn unlike_the_library_it_refuses_bytes_after_the_datum() {
    assert_eq!(both(r#""int""#, b"\x02\x02\x02").await, (true, refused("/", "2 bytes follow the datum")));
}

/// Readers that skip a block trust its size.
#[tokio::test(start_paused = true)]
async fn unlike_the_library_it_refuses_a_block_of_the_wrong_size() {
    let verdicts = both(r#"{"type": "array", "items": "int"}"#, b"\x01\x04\x02\x00").await;
    assert_eq!(verdicts, (true, refused("/", "a block is not the size that it declares")));
}

/// The library drops the bits that do not fit.
#[tokio::test(start_paused = true)]
async fn unlike_the_library_it_refuses_a_long_of_more_than_64_bits() {
    let verdicts = both(r#""long""#, b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02").await;
    assert_eq!(verdicts, (true, refused("/", "an integer is cut short or too long")));
}

/// The specification sets no least length.
#[tokio::test(start_paused = true)]
async fn unlike_the_library_it_takes_a_decimal_of_no_bytes() {
    let schema = r#"{"type": "bytes", "logicalType": "decimal", "precision": 4}"#;
    assert_eq!(both(schema, b"\x00").await, (false, Ok(())));
}

#[tokio::test(start_paused = true)]
async fn unlike_the_library_it_takes_records_nested_100_deep_though_no_deeper() {
    let list = |nodes: usize| [vec![2; nodes - 1], vec![0]].concat();
    assert_eq!(both(LIST, &list(100)).await, (false, Ok(())));
    assert!(both(LIST, &list(101)).await.1.unwrap_err().ends_with("nested over 100 deep"));
}
