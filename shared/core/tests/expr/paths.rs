//! `serde_json_path`, over a parsed tree, is the reference for paths that are followed through raw text.

use pontoon_core::expr::{JsonPath, parse_body};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::Value;

use crate::mutation::seeded;

const NAMES: &[&str] = &["a", "b", "_x1", "é", "🙂", "", "a b", "a.b", "it's", "q\"", "\\", "]", "\n", "0"];

fn selected(path: &str, body: &str) -> Vec<String> {
    let matches = path.parse::<JsonPath>().unwrap().select(parse_body(body.as_bytes()).unwrap()).unwrap();
    matches.into_iter().map(|json| json.get().to_owned()).collect()
}

pub fn assert_agrees_with_reference(path: &str, body: &str) {
    let tree: Value = serde_json::from_str(body).unwrap();
    let expected = serde_json_path::JsonPath::parse(path).unwrap().query(&tree).all();
    let found: Vec<Value> = selected(path, body).iter().map(|json| serde_json::from_str(json).unwrap()).collect();
    assert_eq!(found.iter().collect::<Vec<_>>(), expected, "{path} in {body}");
}

fn json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![Just(Value::Null), (0..4).prop_map(Value::from), select(NAMES).prop_map(Value::from)];
    leaf.prop_recursive(4, 40, 5, |inner| {
        let object = btree_map(select(NAMES), inner.clone(), 0..5).prop_map(Value::from_iter);
        prop_oneof![vec(inner, 0..5).prop_map(Value::from), object]
    })
}

fn name_step(name: &str, style: u8) -> String {
    let double_quoted = Value::from(name).to_string();
    let is_word =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    match style {
        0 if is_word => format!(".{name}"),
        1 => format!("[{double_quoted}]"),
        2 => format!(" [ \"{}\" ]", String::from_iter(name.encode_utf16().map(|unit| format!("\\u{unit:04X}")))),
        _ => format!("['{}']", name.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n")),
    }
}

/// A path that follows what is in `value`, and now and then misses.
fn walk(mut value: &Value, choices: &[(Index, u8)]) -> String {
    let mut path = String::from("$");
    for (choice, style) in choices {
        if let Value::Array(items) = value {
            let index = choice.index(items.len() + 1);
            let from_end = index as i64 - items.len() as i64;
            path += &if *style < 2 || from_end == 0 { format!("[{index}]") } else { format!("[{from_end}]") };
            value = &value[index];
        } else if let Value::Object(members) = value {
            let name = members.keys().nth(choice.index(members.len() + 1)).map_or("absent", String::as_str);
            path += &name_step(name, *style);
            value = &value[name];
        }
    }
    path
}

/// What can follow `?`.
fn filter() -> impl Strategy<Value = String> {
    let one_of = |choices: &str| select(Vec::from_iter(choices.split("  ").map(String::from)));
    let operand = || {
        one_of(
            "@  @.a  @[0]  $.b  $[1]  0  1  2.0  'a'  'é'  ''  null  length(@)  length(@.a)  count(@.*)  count($..a)  value(@.*)",
        )
    };
    let test = prop_oneof![
        2 => (operand(), one_of("==  !=  <  >"), operand()).prop_map(|(left, is, right)| format!("{left} {is} {right}")),
        // With two missing values, or two that are equal and have no order, the reference departs from the RFC.
        1 => (operand(), one_of("<=  >="), one_of("1  2.0  'a'")).prop_map(|(left, is, right)| format!("{left} {is} {right}")),
        1 => one_of("@.a  !@.b  @.*  @..a  $.a  @[?@ > 1]"),
        1 => (one_of("match  search"), one_of(r"'a'  'a.b'  '.'  '\\p{L}+'  '[^a]*'  'a|b'  $.a  @"))
            .prop_map(|(function, pattern)| format!("{function}(@, {pattern})")),
    ];
    test.prop_recursive(2, 4, 2, move |inner| {
        let joined = (inner.clone(), one_of("&&  ||"), inner.clone()).prop_map(|(a, and, b)| format!("{a} {and} {b}"));
        prop_oneof![joined, inner.prop_map(|test| format!("!({test})"))]
    })
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn names_and_indexes_take_the_fast_path_and_agree_with_the_reference(
        value in json(),
        choices in vec((any::<Index>(), 0..4_u8), 0..5),
        tail in select(&["", "", ".a", "[0]"][..]),
        pretty: bool,
    ) {
        let path = walk(&value, &choices) + tail;
        prop_assert!(path.parse::<JsonPath>().unwrap().is_singular(), "{}", path);
        let body = if pretty { format!("{value:#}").replace('é', "\\u00e9") } else { value.to_string() };
        assert_agrees_with_reference(&path, &body);
    }

    #[test]
    fn queries_find_in_the_text_what_the_reference_finds_in_the_tree(
        value in json(),
        segments in vec(select(&[".*", "..*", "..a", "[1:]", "[::-1]", "[0,0]", "[?@>1]", "[?@.a]"][..]), 1..3),
    ) {
        let path = format!("${}", segments.concat());
        prop_assert!(!path.parse::<JsonPath>().unwrap().is_singular());
        assert_agrees_with_reference(&path, &format!("{value:#}"));
    }

    #[test]
    fn filters_select_what_the_reference_selects(values in vec(json(), 4), filter in filter()) {
        for value in values {
            assert_agrees_with_reference(&format!("$..[?{filter}]"), &value.to_string());
        }
    }

    #[test]
    fn slices_select_what_the_reference_selects(bounds in "(-?[1-7]|0)?:(-?[1-7]|0)?(:(-?[1-3]|0)?)?", length in 0..6) {
        assert_agrees_with_reference(&format!("$[{bounds}]"), &format!("{:?}", Vec::from_iter(0..length)));
    }
}

#[test]
fn of_a_repeated_name_the_last_counts_on_both_paths() {
    for path in ["$.a", "$.*"] {
        assert_eq!(selected(path, r#"{"a": 1, "a": 2}"#), ["2"]);
    }
}

#[test]
fn a_filter_compares_numbers_exactly() {
    assert_eq!(selected("$[?@ > 9007199254740992]", "[9007199254740992.0, 9007199254740993]"), ["9007199254740993"]);
}

#[test]
fn in_a_filter_values_that_have_no_order_can_still_be_equal() {
    assert_eq!(selected("$[?@.a <= @.b]", r#"[{}, {"a":[1],"b":[1]}, {"a":1}]"#), ["{}", r#"{"a":[1],"b":[1]}"#]);
    assert_eq!(selected("$[?@ > false]", "[true]"), [""; 0]);
}

#[test]
fn a_dotted_name_may_hold_a_hyphen() {
    assert_eq!(selected("$.device-id", r#"{"device-id": 7}"#), ["7"]);
}

#[test]
fn a_path_that_ends_inside_an_escape_is_refused() {
    for path in [r"$['\u", r"$['\uD83D\u", r#"$[?@.a == "\uD83D\uD"#] {
        assert!(path.parse::<JsonPath>().unwrap_err().contains("a quote is not closed"), "{path}");
    }
}

#[test]
fn a_body_of_any_depth_is_safe() {
    let body = format!(r#"{{"deep": {}{}, "a": 1}}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(selected("$.a", &body), ["1"]);
    assert!("$..a".parse::<JsonPath>().unwrap().select(parse_body(body.as_bytes()).unwrap()).is_err());
}

#[test]
fn a_path_past_a_limit_is_refused_and_brackets_in_strings_count_for_nothing() {
    let is_refused = |path: String| path.parse::<JsonPath>().is_err_and(|refusal| refusal.contains("at most"));
    assert!(is_refused(format!("$.{}", "a".repeat(1023))));
    assert!(is_refused(format!("$[?{}@.a{}]", "(".repeat(8), ")".repeat(8))));
    assert!(is_refused(format!("$[?{}@.a{}]", "(@.a==')'&&".repeat(8), ")".repeat(8))));
    assert_eq!(selected("$['[[[[[[[[[[']", r#"{"[[[[[[[[[[": 1}"#), ["1"]);
}
