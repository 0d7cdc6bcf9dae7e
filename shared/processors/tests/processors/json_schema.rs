//! JSON Schema, which Pontoon checks on the body's text and not on a tree.

use pontoon_core::Reason;
use pontoon_testkit::run;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::{bridge, pass, refusal};

const NAMES: [&str; 4] = ["a", "b", "é", "a/b"];

#[tokio::test(start_paused = true)]
async fn format_is_checked_as_the_draft_says_unless_the_route_says_otherwise() {
    let draft7 = "$schema: 'http://json-schema.org/draft-07/schema#',";
    for (draft, option, is_checked) in [
        ("", "", false),
        ("", "check_formats: true", true),
        (draft7, "", true),
        (draft7, "check_formats: false", false),
    ] {
        let bridge = bridge("schema", &format!("{{ schema: {{ {draft} format: date }}, {option} }}")).await;
        assert!(pass(&bridge, r#""2026-03-01""#).await.is_ok());
        assert_eq!(pass(&bridge, r#""soon""#).await.is_err(), is_checked, "{draft} {option}");
    }
    assert!(refusal("schema", "{ format: avro, schema: int, check_formats: true }").await.contains("json_schema"));
}

#[tokio::test(start_paused = true)]
async fn a_byte_order_mark_or_a_cut_emoji_is_no_violation_and_other_damage_says_where() {
    let bridge = bridge("schema", "{ schema: { properties: { a: { type: string, maxLength: 1 } } } }").await;
    for body in ["\u{feff}{\"a\": \"x\"}", r#"{"a": "\ud83d"}"#] {
        assert_eq!(pass(&bridge, body).await.unwrap().body, body);
    }
    let fault = pass(&bridge, r#"{"a": NaN}"#).await.unwrap_err();
    assert!(fault.reason == Reason::SCHEMA_VIOLATION && fault.detail.contains("offset 6, found `NaN`"), "{fault}");
}

/// Few enough that schemas and bodies often meet.
fn value() -> impl Strategy<Value = Value> {
    let leaves = json!([null, true, false, 0, 1, 1.0, -2, 2.5, 10, "", "a", "ab", "é\n", "1"]);
    select(leaves.as_array().unwrap().clone()).prop_recursive(3, 12, 3, |inner| {
        let object = btree_map(select(&NAMES[..]), inner.clone(), 0..4).prop_map(Value::from_iter);
        prop_oneof![vec(inner, 0..4).prop_map(Value::from), object]
    })
}

fn schema() -> impl Strategy<Value = Value> {
    let keyword = |names: &'static [&str], value: BoxedStrategy<Value>| {
        (select(names), value).prop_map(|(name, value)| json!({ name: value }))
    };
    let one_of = |values: Value| select(values.as_array().unwrap().clone()).boxed();
    let leaf = prop_oneof![
        keyword(&["type"], one_of(json!(["null", "boolean", "integer", "number", "string", "array", "object"]))),
        keyword(&["minimum", "exclusiveMaximum", "multipleOf"], one_of(json!([1, 2, 2.5]))),
        keyword(&["minLength", "maxLength", "minItems", "maxItems", "maxProperties"], one_of(json!([1, 2]))),
        keyword(&["pattern"], one_of(json!(["^a", r"^\w+$", r"\d", "é"]))),
        keyword(&["required"], one_of(json!([["a"], ["é", "b"]]))),
        keyword(&["const"], value().boxed()),
        keyword(&["enum"], vec(value(), 1..4).prop_map(Value::from).boxed()),
        Just(json!({ "uniqueItems": true })),
    ];
    leaf.prop_recursive(3, 10, 3, move |inner| {
        const APPLICATORS: &[&str] =
            &["items", "contains", "not", "additionalProperties", "propertyNames", "unevaluatedProperties"];
        let by_name = btree_map(select(&NAMES[..]), inner.clone(), 1..3).prop_map(Value::from_iter);
        let part = prop_oneof![
            keyword(APPLICATORS, inner.clone()),
            keyword(&["properties", "patternProperties", "dependentSchemas"], by_name.boxed()),
            keyword(&["allOf", "anyOf", "oneOf", "prefixItems"], vec(inner, 1..3).prop_map(Value::from).boxed()),
        ];
        vec(part, 1..3).prop_map(|parts| parts.iter().flat_map(|part| part.as_object().unwrap().clone()).collect())
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn checking_the_text_agrees_with_checking_a_tree(schema in schema(), bodies in vec(value(), 20)) {
        let on_a_tree = jsonschema::validator_for(&schema).unwrap();
        run(async {
            let bridge = bridge("schema", &json!({ "schema": schema.to_string() }).to_string()).await;
            for body in &bodies {
                let reason = pass(&bridge, format!("{body:#}")).await.err().map(|fault| fault.reason);
                assert_eq!(reason, (!on_a_tree.is_valid(body)).then_some(Reason::SCHEMA_VIOLATION), "{schema} {body}");
            }
        });
    }
}
