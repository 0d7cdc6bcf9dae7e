use pontoon_core::Envelope;
use pontoon_core::expr::{Condition, Operator};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::json;
use serde_json::value::RawValue;

use crate::mutation::seeded;
use crate::{with_body, with_header};

const ORDERINGS: [Operator; 6] = [Operator::Lt, Operator::Lte, Operator::Eq, Operator::Ne, Operator::Gte, Operator::Gt];

/// `value` is JSON.
fn condition(field: &str, operator: Operator, value: Option<&str>) -> Result<Condition, String> {
    let value = value.map(|json| RawValue::from_string(json.into()).unwrap());
    Condition::new(field.parse().unwrap(), operator, value.as_deref())
}

fn holds(field: &str, operator: Operator, value: &str, envelope: &Envelope) -> bool {
    condition(field, operator, Some(value)).unwrap().holds(envelope)
}

/// Whether `actual OPERATOR value`, where both are JSON.
fn in_body(actual: &str, operator: Operator, value: &str) -> bool {
    holds("$.a", operator, value, &with_body(&format!(r#"{{"a": {actual}}}"#)))
}

#[test]
fn each_operator_tells_a_match_from_a_near_miss() {
    for (operator, value, matching, other) in [
        (Operator::Eq, "10", "1e1", "10.000000000000000000001"),
        (Operator::Eq, "10", r#""10.0""#, r#""ten""#),
        (Operator::Eq, r#""007""#, r#""007""#, r#""7""#),
        (Operator::Eq, "null", "null", r#""null""#),
        (Operator::Eq, "true", r#""True""#, "1"),
        (Operator::Eq, r#""true""#, "true", r#""True""#),
        (Operator::Ne, r#""a""#, r#""A""#, r#""a""#),
        (Operator::Prefix, r#""ord""#, r#""order""#, r#""word""#),
        (Operator::Contains, r#""ord""#, r#""word""#, r#"["word"]"#),
        (Operator::Contains, "2", "[1, 2.0]", "[12]"),
        (Operator::Regex, r#""^a+$""#, r#""aa""#, r#""aab""#),
        (Operator::Gt, "9", r#""10""#, r#""many""#),
        (Operator::Gt, "9007199254740992", "9007199254740993", "9007199254740992"),
        (Operator::Lt, "0", r#""-.5""#, r#"".-5""#),
        (Operator::Gte, r#""2026-01-02""#, r#""2026-01-02""#, r#""2025-12-31""#),
        (Operator::In, r#"["a", 2]"#, "2.0", r#""b""#),
    ] {
        assert!(in_body(matching, operator, value), "{matching} {operator} {value}");
        assert!(!in_body(other, operator, value), "not {other} {operator} {value}");
    }
}

#[test]
fn a_missing_field_satisfies_only_exists_false() {
    let envelope = with_body("{}");
    for operator in [&ORDERINGS[..], &[Operator::Prefix, Operator::Contains, Operator::Regex]].concat() {
        assert!(!holds("$.a", operator, "1", &envelope), "{operator}");
    }
    assert!(!condition("$.a", Operator::Exists, None).unwrap().holds(&envelope));
    assert!(holds("$.a", Operator::Exists, "false", &envelope));
    assert!(in_body("null", Operator::Exists, "true"));
}

#[test]
fn a_field_with_several_values_passes_if_any_does() {
    let envelope = with_body("[1, 5]");
    assert!(holds("$[*]", Operator::Gt, "4", &envelope));
    assert!(!holds("$[*]", Operator::Gt, "5", &envelope));
}

#[test]
fn a_number_too_large_to_compute_with_compares_with_nothing() {
    for huge in ["1e999999999", "1e-9223372036854775808", &"9".repeat(1001)] {
        assert!(!in_body(huge, Operator::Gt, "1") && !in_body(huge, Operator::Lte, "1"), "{huge}");
    }
}

#[test]
fn a_value_that_its_operator_cannot_use_is_refused() {
    for (operator, value, cause) in [
        (Operator::Eq, None, "needs a `value`"),
        (Operator::Gt, Some("null"), "needs a `value`"),
        (Operator::Eq, Some("[1]"), "not a list or a map"),
        (Operator::In, Some("1"), "needs a list"),
        (Operator::Exists, Some("1"), "`true`, `false`"),
        (Operator::Regex, Some(r#""(""#), "not usable"),
        (Operator::Regex, Some(r#""((a{100}){100}){100}""#), "not usable"),
    ] {
        assert!(condition("a", operator, value).unwrap_err().contains(cause), "{operator} {value:?}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn numbers_compare_exactly_at_any_size_and_scale(base: i64, step in -1..=1_i128, scale in 0..30_u32) {
        let (value, actual) = (i128::from(base) << 40, (i128::from(base) << 40) + step);
        let (value, actual) = (format!("{value}e-{scale}"), format!("{actual}.0E-{scale}"));
        let expected = [step < 0, step <= 0, step == 0, step != 0, step >= 0, step > 0];
        let header = with_header("a", &actual);
        prop_assert_eq!(ORDERINGS.map(|operator| in_body(&actual, operator, &value)), expected);
        prop_assert_eq!(ORDERINGS.map(|operator| holds("a", operator, &value, &header)), expected);
    }

    #[test]
    fn text_is_compared_as_it_is_whatever_it_holds(actual in "[aA0.\"\\\\é ]{0,4}", value in "[aA0.\"\\\\é ]{0,2}") {
        let test = |operator| in_body(&json!(actual).to_string(), operator, &json!(value).to_string());
        prop_assert_eq!(test(Operator::Eq), actual == value);
        prop_assert_eq!(test(Operator::Ne), actual != value);
        prop_assert_eq!(test(Operator::Prefix), actual.starts_with(&value));
        prop_assert_eq!(test(Operator::Contains), actual.contains(&value));
    }

    #[test]
    fn in_is_eq_with_any_item(scalars in vec("[12](\\.0)?|\"0?[12]\"|true|null", 1..5)) {
        let (actual, items) = scalars.split_first().unwrap();
        let expected = items.iter().any(|item| in_body(actual, Operator::Eq, item));
        prop_assert_eq!(in_body(actual, Operator::In, &format!("[{}]", items.join(","))), expected);
    }
}
