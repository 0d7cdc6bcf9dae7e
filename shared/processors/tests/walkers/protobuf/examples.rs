//! Cases that the generators do not make, and each deliberate difference from the library.

use prost_reflect::DynamicMessage;
use prost_reflect::prost::encoding;

use super::library::compile;
use crate::checker::{Checker, Verdict, refused};

const SCHEMA: &str = r#"syntax = "proto2";
    message Order {
        message Price { required int32 amount = 1; required int32 currency = 2; }
        optional Order parent = 1;
        optional Price price = 2;
        map<int32, Price> prices = 3;
        map<int32, Order> parts = 4;
        extensions 10;
    }
    extend Order { optional string note = 10; }"#;
const MISSING: &str = "a required field is missing";

/// Whether the library reads `body`, and the walker's verdict.
async fn both(body: &[u8]) -> (bool, Verdict) {
    let is_read = DynamicMessage::decode(compile(SCHEMA), body).is_ok();
    (is_read, Checker::binary("protobuf", SCHEMA).await.verdict(body).await)
}

#[tokio::test(start_paused = true)]
async fn messages_may_be_nested_as_deep_as_the_library_allows_and_no_deeper() {
    let wrap = |inner: Vec<u8>| {
        let mut outer = Vec::new();
        encoding::bytes::encode(1, &inner, &mut outer);
        outer
    };
    let deepest = (0..100).fold(Vec::new(), |inner, _| wrap(inner));
    assert_eq!(both(&deepest).await, (true, Ok(())));
    let (is_read, verdict) = both(&wrap(deepest)).await;
    assert!(!is_read && verdict.unwrap_err().ends_with("nested over 100 deep"));
}

#[tokio::test(start_paused = true)]
async fn a_map_entry_may_leave_out_its_key_or_its_value() {
    assert_eq!(both(b"\x1a\x06\x12\x04\x08\x01\x10\x01").await, (true, Ok(())));
    assert_eq!(both(b"\x22\x02\x08\x01").await, (true, Ok(())));
}

#[tokio::test(start_paused = true)]
async fn a_map_entry_may_not_leave_out_a_value_that_has_required_fields() {
    assert_eq!(both(b"\x1a\x02\x08\x01").await, (true, refused("/prices/value/amount", MISSING)));
}

#[tokio::test(start_paused = true)]
async fn a_message_that_only_claims_to_be_a_map_entry_is_still_walked() {
    for fields in ["", "Entry value = 2;"] {
        let schema = format!(r#"syntax = "proto3"; message Entry {{ option map_entry = true; {fields} }}"#);
        assert_eq!(Checker::binary("protobuf", &schema).await.verdict(b"\x08\x01").await, Ok(()), "{schema}");
    }
}

#[tokio::test(start_paused = true)]
async fn unlike_the_library_it_refuses_a_message_without_a_required_field() {
    assert_eq!(both(b"\x12\x02\x08\x01").await, (true, refused("/price/currency", MISSING)));
}

/// A reader merges the parts, or drops one that a oneof replaces. The walker keeps nothing of a part.
#[tokio::test(start_paused = true)]
async fn unlike_the_library_it_wants_the_required_fields_in_each_part_of_a_split_message() {
    assert_eq!(both(b"\x12\x02\x08\x01\x12\x02\x10\x01").await, (true, refused("/price/currency", MISSING)));
}

/// The library reads an entry whatever its tag says.
#[tokio::test(start_paused = true)]
async fn unlike_the_library_it_refuses_a_map_entry_that_is_tagged_as_a_number() {
    assert_eq!(both(b"\x18\x00").await, (true, refused("/prices", "it is not encoded as Order.PricesEntry")));
}

/// So does any reader that has not registered the extension.
#[tokio::test(start_paused = true)]
async fn unlike_the_library_it_takes_an_extension_as_an_unknown_field() {
    assert_eq!(both(b"\x52\x01a").await, (true, Ok(())));
    assert_eq!(both(b"\x52\x01\xff").await, (false, Ok(())));
}
