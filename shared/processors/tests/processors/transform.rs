use pontoon_core::{Class, Reason};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{bridge, header, pass, pass_with};

async fn mapped(mappings: &str, drop_unmapped: bool, body: &str) -> Result<String, pontoon_core::Fault> {
    let bridge = bridge("transform", &format!("{{ drop_unmapped: {drop_unmapped}, mappings: {mappings} }}")).await;
    Ok(String::from_utf8(pass(&bridge, body.to_owned()).await?.body.into()).unwrap())
}

#[tokio::test(start_paused = true)]
async fn numbers_keep_their_digits_whether_moved_or_left() {
    let body = r#"{"big":123456789012345678901234567890,"price":19.90,"tiny":1E-400,"zero":-0.0}"#;
    let moved =
        mapped("[{ source: $.big, target: a.b }, { source: $.price, target: a.c }]", false, body).await.unwrap();
    assert_eq!(moved, body.replace("}", r#","a":{"b":123456789012345678901234567890,"c":19.90}}"#));
}

#[tokio::test(start_paused = true)]
async fn each_conversion_is_exact_or_a_dead_letter() {
    let cases = [
        ("string", "1.50", Some(r#""1.50""#)),
        ("string", "[1]", Some(r#""[1]""#)),
        ("int", r#""9007199254740993""#, Some("9007199254740993")),
        ("int", "3.0", Some("3")),
        ("int", "3.5", None),
        ("float", r#""0.10""#, Some("0.10")),
        ("float", r#""NaN""#, None),
        ("bool", r#""TRUE""#, Some("true")),
        ("bool", "0", Some("false")),
        ("bool", "2", None),
        ("base64encode", r#""hé""#, Some(r#""aMOp""#)),
        ("base64decode", r#""aMOp""#, Some(r#""hé""#)),
        ("base64decode", r#""/w==""#, None),
        ("json", r#""{\"n\": 1.0}""#, Some(r#"{"n": 1.0}"#)),
        ("json", "[1]", Some("[1]")),
        ("json", r#""{n}""#, None),
        ("[base64decode, json]", r#""WzEuMF0=""#, Some("[1.0]")),
        ("[base64decode, int]", "null", Some("null")),
    ];
    for (conversion, value, expected) in cases {
        let mapping = format!("[{{ source: $.v, target: v, transform: {conversion} }}]");
        let result = mapped(&mapping, true, &format!(r#"{{"v":{value}}}"#)).await;
        let expected = expected.map(|value| format!(r#"{{"v":{value}}}"#));
        let wrong = (Class::Poison, Reason::TRANSFORM_FAILED);
        assert_eq!(
            result.map_err(|fault| (fault.class, fault.reason)),
            expected.ok_or(wrong),
            "{conversion} of {value}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_missing_source_is_defaulted_skipped_or_named() {
    let optional = "[{ source: $.a, target: a, default: 1.5 }, { source: $.b, target: b }]";
    assert_eq!(mapped(optional, true, "{}").await.unwrap(), r#"{"a":1.5}"#);
    let fault = mapped("[{ source: $.user.id, target: a, required: true }]", true, "{}").await.unwrap_err();
    assert!(fault.detail.contains("$.user.id"), "{fault}");
    assert_eq!(mapped(optional, true, "oops").await.unwrap_err().reason, Reason::TRANSFORM_FAILED);
    assert_eq!(mapped(optional, true, "{oops").await.unwrap_err().reason, Reason::INVALID_JSON);
}

#[tokio::test(start_paused = true)]
async fn mappings_read_the_message_as_it_came_and_a_query_gives_a_list() {
    let swap = "[{ source: $.a, target: b }, { source: $.b, target: a }]";
    assert_eq!(mapped(swap, false, r#"{"a":1,"b":2}"#).await.unwrap(), r#"{"a":2,"b":1}"#);
    let skus = mapped("[{ source: '$.items[*].sku', target: skus }]", true, r#"{"items":[{"sku":1.0},{"sku":"x"}]}"#);
    assert_eq!(skus.await.unwrap(), r#"{"skus":[1.0,"x"]}"#);
}

#[tokio::test(start_paused = true)]
async fn a_mapping_to_a_header_leaves_the_body_byte_for_byte() {
    let bridge = bridge("transform", "{ mappings: [{ source: $.id, target: header.order }] }").await;
    let sent = pass_with(&bridge, "{ \"id\" : \"A\" }\n", header("kept", "yes")).await.unwrap();
    assert_eq!(sent.body, "{ \"id\" : \"A\" }\n");
    assert_eq!((sent.header_text("order"), sent.header_text("kept")), (Some("A"), Some("yes")));
}

#[tokio::test(start_paused = true)]
async fn null_is_a_value_that_sets_no_header() {
    let mappings = "[{ source: $.a, target: a, required: true, default: 1 }, { source: $.a, target: header.a }]";
    let bridge = bridge("transform", &format!("{{ drop_unmapped: true, mappings: {mappings} }}")).await;
    let sent = pass(&bridge, r#"{"a":null,"b":2}"#).await.unwrap();
    assert_eq!((&sent.body[..], sent.header_text("a")), (&br#"{"a":null}"#[..], None));
}

#[tokio::test(start_paused = true)]
async fn a_replaced_body_is_labelled_for_what_it_is_and_an_edited_one_keeps_its_label() {
    const THEIRS: &str = "application/vnd.shop+json";
    for (options, expected) in [
        ("mappings: [{ source: $.a, target: $ }]", "application/json"),
        ("mappings: [{ source: $.a, target: b }], drop_unmapped: true", "application/json"),
        ("mappings: [{ source: $.a, target: b }]", THEIRS),
        ("mappings: [{ source: $.a, target: $ }, { source: $.type, target: header.content-type }]", "text/ours"),
    ] {
        let bridge = bridge("transform", &format!("{{ {options} }}")).await;
        let sent = pass_with(&bridge, r#"{"a":{},"type":"text/ours"}"#, header("content-type", THEIRS)).await;
        assert_eq!(sent.unwrap().header_text("content-type"), Some(expected), "{options}");
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 20, 4, |inner| {
        let object = prop::collection::btree_map(any::<String>(), inner.clone(), 0..4).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), object]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn splicing_text_agrees_with_editing_a_tree(value in any_json(), other in any_json(), drop_unmapped: bool) {
        let mut tree = json!({ "from": { "here": [value] }, "other": other });
        let spliced = pontoon_testkit::run(mapped("[{ source: $.from.here, target: to.there }]", drop_unmapped, &format!("{tree:#}")));
        let moved = json!({ "there": tree["from"]["here"] });
        if drop_unmapped {
            tree = json!({});
        }
        tree["to"] = moved;
        prop_assert_eq!(serde_json::from_str::<Value>(&spliced.unwrap()).unwrap(), tree);
    }
}
