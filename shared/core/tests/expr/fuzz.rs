//! No text makes a parser panic, and what one accepts means the same when it is printed and read again.

use pontoon_core::Period;
use pontoon_core::expr::{Condition, Field, JsonPath, Template, decimal};
use proptest::prelude::*;

use crate::mutation::{mutated, seeded};
use crate::paths::assert_agrees_with_reference;
use crate::with_body;

const TOKENS: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "'",
    "\"",
    "\\",
    "\\u",
    "\\ud83d",
    ".",
    "..",
    "$",
    "@",
    "*",
    "?",
    ":",
    ",",
    " ",
    "-",
    "+",
    "0",
    "1",
    "e",
    "a",
    "é",
    "\0",
    "\n",
    "h",
    "ms",
    "null",
    "9223372036854775807",
    "header.",
    "subject.",
];
const BODY: &str = r#"{"a": {"b": [1, "two", {"c": null}], "it's": true}, "é": -1.5e3, "": []}"#;
const PATHS: &[&str] =
    &["$.a.b[1]", "$['a'][\"b\"][-1].c", r"$.a['it\'s']", r"$['\u00e9']", "$..b[0:2]", "$.a.b[?@.c == null]", "$.*"];
const FIELDS: &[&str] = &["id", "subject", "subject.12", "header.x-env", "x-env", "$.a.b[0]"];
const TEMPLATES: &[&str] = &["devices/{device-id}/{$.a.b[1]}", "{id}{subject.0}", "plain"];
const CONDITIONS: &[&str] = &[
    r#"{"field":"$.é","operator":"gte","value":-1500.0}"#,
    r#"{"field":"$.a.b","operator":"contains","value":"two"}"#,
    r#"{"field":"$.a.b[*]","operator":"in","value":[1,"two",null]}"#,
    r#"{"field":"id","operator":"regex","value":"^m-[0-9]{1,3}$"}"#,
];

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn paths(text in mutated(PATHS, TOKENS)) {
        let refusal = text.parse::<JsonPath>().err().unwrap_or_default();
        let is_safe_for_reference = !refusal.contains("is not closed") && !refusal.contains("at most");
        if is_safe_for_reference && text.trim() == text && serde_json_path::JsonPath::parse(&text).is_ok() {
            assert_agrees_with_reference(&text, BODY);
        }
    }

    #[test]
    fn bodies(body in mutated(&[BODY], TOKENS), path in prop::sample::select(PATHS)) {
        let envelope = with_body(&body);
        let values = path.parse::<Field>().unwrap().values(&envelope);
        if serde_json::from_str::<serde_json::Value>(&body).is_ok() {
            assert_agrees_with_reference(path, &body);
        } else if pontoon_core::expr::parse_body(body.as_bytes()).is_err() {
            prop_assert!(values.is_empty());
        }
    }

    #[test]
    fn fields(text in mutated(FIELDS, TOKENS)) {
        if let Ok(field) = text.parse::<Field>() {
            let (again, envelope) = (field.to_string().parse::<Field>().unwrap(), with_body(BODY));
            prop_assert_eq!(again.to_string(), field.to_string());
            prop_assert_eq!(again.text(&envelope), field.text(&envelope));
        }
    }

    #[test]
    fn templates(text in mutated(TEMPLATES, TOKENS)) {
        if let Ok(template) = text.parse::<Template>() {
            let (again, envelope) = (template.to_string().parse::<Template>().unwrap(), with_body(BODY));
            prop_assert_eq!(again.to_string(), template.to_string());
            prop_assert_eq!(again.address(&envelope).ok(), template.address(&envelope).ok());
        }
    }

    #[test]
    fn conditions(text in mutated(CONDITIONS, TOKENS)) {
        if let Ok(condition) = serde_json::from_str::<Condition>(&text) {
            let spaced = BODY.replace(':', " :\n");
            prop_assert_eq!(condition.holds(&with_body(BODY)), condition.holds(&with_body(&spaced)));
        }
    }

    #[test]
    fn periods(text in mutated(&["1m30s", "90 s", "1.5h", "2 days 3h", "PT5M", "500ms"], TOKENS)) {
        if let Ok(period) = text.parse::<Period>() {
            prop_assert_eq!(period.to_string().parse(), Ok(period));
        }
    }

    #[test]
    fn decimals(text in mutated(&["-12.50", "1e-7", "+3", ".5", "6.02E+23"], TOKENS)) {
        if let Some(number) = decimal(&text) {
            prop_assert_eq!(number.to_string().parse::<f64>(), text.trim().parse::<f64>());
        }
    }
}
