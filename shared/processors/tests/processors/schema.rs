use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::Reason;
use pontoon_testkit::{MemoryResources, TestBridge};

use crate::support::{bridge, pass, refusal, routes};

pub const AVRO: &str = "{ format: avro, schema: { type: record, name: Order, fields: [
    { name: id, type: int }, { name: tags, type: { type: array, items: string } }] } }";
pub const PROTOBUF: &str = r#"{ format: protobuf, message: Order, schema:
    'syntax = "proto3"; message Order { int32 id = 1; Order parent = 2; string note = 3; } message Other {}' }"#;

#[tokio::test(start_paused = true)]
async fn a_json_violation_is_a_dead_letter_with_its_path_and_without_its_value() {
    let schema = r#"{"properties": {"items": {"items": {"properties": {"count": {"type": "integer"}}}}}}"#;
    let resources = Arc::new(MemoryResources::default().with_schema("order", schema));
    let builder = TestBridge::builder().resources(resources).routes(&routes("schema", "{ schema_ref: order }"));
    let bridge = builder.build().await.unwrap();
    assert!(pass(&bridge, r#"{"items": [{"count": 1}]}"#).await.is_ok());
    pass(&bridge, r#"{"items": [{"count": 1}, {"count": "private"}]}"#).await.unwrap_err();
    let letter = bridge.dead_letters().await.remove(0);
    assert_eq!(letter.reason, "schema_violation");
    assert!(letter.error.contains("/items/1/count") && !letter.error.contains("private"), "{}", letter.error);
}

#[tokio::test(start_paused = true)]
async fn a_schema_cannot_fetch_or_import_anything() {
    assert!(refusal("schema", "{ schema: { $ref: 'http://127.0.0.1:9/order.json' } }").await.contains("not usable"));
    let importing = r#"{ format: protobuf, schema: 'syntax = "proto3"; import "Cargo.toml"; message A {}' }"#;
    assert!(refusal("schema", importing).await.contains("not usable"));
}

#[tokio::test(start_paused = true)]
async fn a_damaged_or_empty_schema_is_refused_with_its_cause() {
    let cases = [
        (r#"{ format: avro, schema: '{"type": "string",}' }"#, "line 1 column 19"),
        ("{ format: protobuf, schema: '// to do' }", "defines no message"),
    ];
    for (options, cause) in cases {
        let refusal = refusal("schema", options).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test(start_paused = true)]
async fn binary_bodies_are_checked_raw_or_in_base64_and_sent_unchanged() {
    let cases: [(_, &[u8], &[u8], _); 2] = [
        (AVRO, b"\x02\x02\x02a\x00", b"\x02\x02\x02\xff\x00", "/tags/0"),
        (PROTOBUF, b"\x08\x01\x12\x03\x1a\x01a", b"\x08\x01\x12\x03\x1a\x01\xff", "/parent/note"),
    ];
    for (options, sound, broken, path) in cases {
        let bridge = bridge("schema", options).await;
        for body in [sound.to_vec(), BASE64_STANDARD.encode(sound).into()] {
            assert_eq!(pass(&bridge, body.clone()).await.unwrap().body, body);
        }
        let fault = pass(&bridge, BASE64_STANDARD.encode(broken)).await.unwrap_err();
        assert!(fault.reason == Reason::SCHEMA_VIOLATION && fault.detail.contains(path), "{fault}");
        assert!(pass(&bridge, &sound[..sound.len() - 1]).await.is_err(), "a cut body passed");
    }
}
