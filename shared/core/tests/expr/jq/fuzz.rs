//! No program and no input makes the compiler or a run panic, and what a run writes is JSON.

use pontoon_core::expr::{Jq, Raw, parse_body};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::run;
use crate::mutation::{mutated, seeded};
use crate::with_body;

const PROGRAMS: &[&str] = &[
    r#"del(.card) | .email |= ascii_downcase | .total = ([.items[] | .price * .n] | add)"#,
    r#".items[] as {$sku, price: $p} ?// [$p] | "\($sku) at \($p % 7 / 2)" | gsub("(?<x>\\d)"; .x + "é"; "i")"#,
    r#"def f(g; $n): if $n > 0 then g | f(g; $n - 1) elif . then . else error("no") end; f([.]; 3)?"#,
    r#"label $out | foreach .items[1:][] as $i ({}; .a[2] += 1; ., break $out) // @base64 "\(.)""#,
    r#"reduce paths as $p (.; try setpath($p; -1.50e1) catch .) | to_entries | sort_by(.key)[-1]"#,
];
const TOKENS: &[&str] = &[
    "|", ",", ".", "..", "[", "]", "(", ")", "{", "}", "\"", "\\(", ":", ";", "?", "-", "*", "%", "/", "=", "|=", "$",
    " as ", "1e9", "null", "empty", "nan", "0", "#", "\n", "@", "::",
];
const BODY: &str =
    r#"{"email":"É@x","card":1,"items":[{"sku":"a1","price":19.90,"n":3},{"sku":"","price":-1e3,"n":0}]}"#;

/// Values at the edges of what the functions take.
const VALUES: &[&str] = &[
    "null",
    "true",
    "0",
    "-1",
    "2",
    "1.5",
    "-0.0",
    "1e400",
    "1e-400",
    "1e5000",
    "9223372036854775807",
    "-9223372036854775808",
    "nan",
    "infinite",
    "(1 / 3)",
    r#""""#,
    r#""é🙂""#,
    r#""g""#,
    r#""%Y%""#,
    r#""(a)|\\b""#,
    r#""[1]""#,
    "[]",
    "[1, [2], null]",
    r#"["a", 0]"#,
    r#"[["a"], [0]]"#,
    "[9999, 99, -1, 1e18, 0, 0]",
    "{}",
    r#"{"a": {"b": 1}}"#,
    r#"{"start": -1, "end": 1e30}"#,
    r#"[{"start": 1, "end": null}]"#,
];
/// `A` and `B` stand for two more values.
const USES: &[&str] = &[
    ". + A",
    ". - A",
    ". * A",
    ". / A",
    ". % A",
    "-.",
    ". < A",
    ".[A]",
    ".[A:B]",
    ".[A] = B",
    ".[A:B] = A",
    ".[A] |= empty",
    "{(A): B}",
    "setpath(A; B)",
    "getpath(A)",
    "delpaths(A)",
    "has(A)",
    "contains(A)",
    "indices(A)",
    "flatten(A)",
    "bsearch(A)",
    "join(A)",
    "split(A)",
    "ltrimstr(A)",
    "match(A; B)",
    "sub(A; B)",
    "splits(A; B)",
    "strftime(A)",
    "strptime(A)",
    "limit(3; range(.; A; B))",
    "pow(A; B)",
    "ldexp(A; B)",
    "[., A, B] | sort",
    "limit(A; ., B)",
    "nth(A; ., B)",
    "length",
    "keys",
    "add",
    "reverse",
    "from_entries",
    "tonumber",
    "fromjson",
    "implode",
    "floor",
    "round",
    "abs",
    "sqrt",
    "frexp",
    "gmtime",
    "mktime",
    "todate",
    "fromdate",
    "@csv",
    "@sh",
    "@urid",
    "@base64d",
    "tostream",
    "transpose",
];

fn assert_sound(program: &Jq) {
    for body in program.outputs(&with_body(BODY), Raw::default()).unwrap_or_default() {
        assert!(parse_body(&body).is_ok(), "{program} wrote {body:?}");
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_program_that_is_nearly_right_is_refused_or_runs(text in mutated(PROGRAMS, TOKENS)) {
        match text.parse::<Jq>() {
            Ok(program) => assert_sound(&program),
            Err(refusal) => prop_assert!(refusal.contains("jq program"), "{refusal}"),
        }
    }

    #[test]
    fn every_function_takes_every_value(usage in select(USES), values in vec(select(VALUES), 3)) {
        let usage = usage.replace('A', &format!("(. | {})", values[1])).replace('B', &format!("(. | {})", values[2]));
        assert_sound(&format!("({}) | {usage}", values[0]).parse().unwrap());
    }

    #[test]
    fn a_body_comes_out_as_the_same_json(body in mutated(&[BODY], TOKENS)) {
        if let Ok(value) = serde_json::from_str::<serde_json::Value>(&body) {
            prop_assert_eq!(serde_json::from_str::<serde_json::Value>(&run(".", &body).unwrap()).unwrap(), value);
        }
    }
}
