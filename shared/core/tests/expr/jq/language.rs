//! What programs give. Unless a test says otherwise, jq 1.8 gives the same.

use pontoon_core::expr::{Jq, OnUnreadable, Raw, Reading};
use pontoon_core::{Header, Reason, Timestamp};

use super::{run, run_on};
use crate::with_body;

const ORDER: &str = r#"{"id":7,"email":"Ada@Example.COM","card":"4111","items":[{"sku":"b","price":19.90,"n":3},{"sku":"a","price":0.10,"n":2}]}"#;

/// Each row is a program, its input and its outputs.
fn assert_gives(rows: &[(&str, &str, &str)]) {
    let wrong = rows.iter().map(|(program, body, wanted)| (program, wanted, run(program, body)));
    let wrong = Vec::from_iter(wrong.filter(|(_, wanted, found)| found.as_deref() != Ok(**wanted)));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_passes_through_keeps_its_digits_and_its_order() {
    let body = r#"{"z":19.90,"a":12345678901234567890123,"m":1e400,"n":-0,"o":1E+2,"s":"é\n\"\\"}"#;
    assert_gives(&[(".", body, body), (".z | ., -., tostring, tojson", body, r#"19.90 -19.90 "19.90" "19.90""#)]);
}

#[test]
fn half_an_emoji_and_a_byte_order_mark_are_read_as_elsewhere() {
    assert_gives(&[(".a", r#"{"a":"x\ud83d"}"#, "\"x\u{fffd}\""), (".a", "\u{feff}{\"a\":1}", "1")]);
}

/// jq uses floats for these.
#[test]
fn arithmetic_on_decimals_is_exact() {
    assert_gives(&[
        ("19.90 * 3, 0.1 + 0.2, 1.10 - 1, 0.1 + 0.2 == 0.3", "0", "59.7 0.3 0.1 true"),
        ("[.items[] | .price * .n] | add", ORDER, "59.9"),
        (". + 1, . * 2, . % 10", "9223372036854775807", "9223372036854775808 18446744073709551614 7"),
        ("9007199254740993 > 9007199254740992.5, 1e400 < 1e401, 1e400 < infinite", "0", "true true true"),
        ("1.005 * 100 | round / 100", "0", "1.01"),
        ("map(round), map(floor), map(ceil), map(trunc)", "[2.5,-2.5]", "[3,-3] [2,-3] [3,-2] [2,-2]"),
        ("19.90 * pow(10; 2), (\"19.90\" | tonumber), (\"+.50\" | tonumber), 01.5", "0", "1990 19.90 0.5 1.5"),
    ]);
}

#[test]
fn a_quotient_is_exact_if_it_ends_and_otherwise_the_nearest_float() {
    assert_gives(&[
        ("1999 / 100, 6 / 3, 1 / 8, 1700000000123 / 1000", "0", "19.99 2 0.125 1700000000.123"),
        ("1 / 3, 1 / 3 * 3, 100 / 7", "0", "0.3333333333333333 1 14.285714285714286"),
        ("try (1 / .) catch \"no\", try (5 % 0.5) catch \"no\", -7 % 3", "0", r#""no" "no" -1"#),
        ("nan, infinite, ([nan, 1] | sort), nan == nan", "0", "null 1.7976931348623157e+308 [null,1] false"),
    ]);
}

#[test]
fn it_means_what_jq_means_where_jaq_differs() {
    assert_gives(&[
        ("7 * 100 % 6, 20 / 2 % 3, \"\\(3 * 5 % 4)\"", "0", r#"4 1 "3""#),
        (
            ".[] as {$a} ?// [$b] ?// $c | [$a, $b, $c]",
            r#"[{"a":1},[2],3]"#,
            "[1,null,null] [null,2,null] [null,null,3]",
        ),
        ("reduce .[] as [$a] ?// $a (0; . + $a)", "[[1],2,[4]]", "7"),
        (
            "foreach .[] as {$a} ?// [$b] ?// $c (0; . + 1; [., $a, $b, $c])",
            r#"[{"a":5},[6],7]"#,
            "[1,5,null,null] [2,null,6,null] [3,null,null,7]",
        ),
        (". * .19, (.[0]? // .5),\n$__loc__.line", "100", "19 0.5 2"),
        ("[(1, 2) + (10, 20)], [\"\\(1, 2)-\\(3, 4)\"]", "0", r#"[11,12,21,22] ["1-3","2-3","1-4","2-4"]"#),
        ("del(.[0, 2]), del(.[1:3], .[-1]), (.[] |= select(. > 1))", "[0,1,2,3]", "[1,3] [0] [2,3]"),
        (".a.b[1] = 5, del(.x.y), (.q[]? |= 1)", "null", r#"{"a":{"b":[null,5]}} null null"#),
        ("first(.[] | select(. > 0)) |= 9, (.[0] |= (7, 8))", "[0,1,2]", "[0,9,2] [7,1,2]"),
        ("reduce .[] as $x (0; empty), reduce .[] as $x (0; . + $x, . - $x)", "[1,2]", "null -3"),
        ("[foreach .[] as $x (0; select($x != 2) | . + $x)]", "[1,2,3]", "[1,3]"),
        (".a += .b, (.c //= 3), (.a = (5, 6) | .a)", r#"{"a":1,"b":2}"#, r#"{"a":3,"b":2} {"a":1,"b":2,"c":3} 5 6"#),
    ]);
}

#[test]
fn functions_on_arrays_and_objects() {
    assert_gives(&[
        (".items | sort_by(.sku)[0].n, max_by(.n).sku, (group_by(.n > 0) | length)", ORDER, r#"2 "b" 1"#),
        ("keys, has(\"id\"), contains({items: [{sku: \"a\"}]})", ORDER, r#"["card","email","id","items"] true true"#),
        (
            "pick(.id, .items[0].n), (with_entries(select(.key < \"d\")))",
            ORDER,
            r#"{"id":7,"items":[{"n":3}]} {"card":"4111"}"#,
        ),
        ("walk(if type == \"object\" then del(.b) end)", r#"[{"a":{"b":1},"b":2}]"#, r#"[{"a":{}}]"#),
        ("unique, flatten, reverse, index(1), .[1:], min", "[[2],1,1]", "[1,[2]] [2,1,1] [1,1,[2]] 1 [1,1] 1"),
        ("transpose, [combinations]", "[[1,2],[3]]", "[[1,3],[2,null]] [[1,3],[2,3]]"),
        ("[paths], fromstream(tostream), getpath([\"a\", 0])", r#"{"a":[1]}"#, r#"[["a"],["a",0]] {"a":[1]} 1"#),
        (". * {a: {c: 2}}, INDEX(.[]; .b)", r#"{"a":{"b":1}}"#, r#"{"a":{"b":1,"c":2}} {"1":{"b":1}}"#),
        ("[range(0; 1; 0.25)], [limit(2; repeat(1))], until(. > 9; . * 2)", "1", "[0,0.25,0.5,0.75] [1,1] 16"),
        ("def fac: if . < 2 then 1 else . * (. - 1 | fac) end; fac", "25", "15511210043330985984000000"),
    ]);
}

#[test]
fn functions_on_text_count_characters_and_not_bytes() {
    assert_gives(&[
        (
            "length, .[1:3], index(\"ß\"), (explode | implode), ascii_upcase",
            r#""aé🙂ß""#,
            r#"4 "é🙂" 3 "aé🙂ß" "Aé🙂ß""#,
        ),
        (
            "[match(\"\\\\w+\"; \"g\") | [.offset, .length, .string]]",
            r#""žluť ❤ kůň""#,
            r#"[[0,4,"žluť"],[7,3,"kůň"]]"#,
        ),
        (
            "gsub(\"(?<d>\\\\d)\"; \"<\\(.d)>\"), test(\"É\"; \"i\"), [scan(\"\\\\d\")]",
            r#""é1b2""#,
            r#""é<1>b<2>" true ["1","2"]"#,
        ),
        ("gsub(\"\"; \"-\"), [splits(\"é+\")], (. as $x | test($x))", r#""aéb""#, r#""-a-é-b-" ["a","b"] true"#),
        ("capture(\"(?<a>x)?(?<b>y)\"), sub(\"\\\\by\"; \"z\")", r#""é y""#, r#"{"a":null,"b":"y"} "é z""#),
        ("split(\",\") | ., join(\"+\"), map(trim)", r#""a, b""#, r#"["a"," b"] "a+ b" ["a","b"]"#),
        ("@csv, @tsv, @sh", r#"["a\"'\t",1,null]"#, r#""\"a\"\"'\t\",1," "a\"'\\t\t1\t" "'a\"'\\''\t' 1 null""#),
        (
            "@html, @uri \"q=\\(.)\", (@base64 | ., @base64d)",
            r#""<é>""#,
            r#""&lt;é&gt;" "q=%3C%C3%A9%3E" "PMOpPg==" "<é>""#,
        ),
        ("fromjson | .n", r#""{\"n\":1.50}""#, "1.50"),
    ]);
}

#[test]
fn times_are_in_utc() {
    assert_gives(&[
        (
            "todate, gmtime, (gmtime | mktime)",
            "1772359200",
            r#""2026-03-01T10:00:00Z" [2026,2,1,10,0,0,0,59] 1772359200"#,
        ),
        (". / 1000 | strftime(\"%d %b %Y, %H:%M %Z\")", "1772359200999", r#""01 Mar 2026, 10:00 UTC""#),
        ("strptime(\"%d.%m.%Y\") | mktime", r#""01.03.2026""#, "1772323200"),
        // jq takes neither an offset nor a fraction here.
        ("fromdate", r#""2026-03-01T11:00:00.25+01:00""#, "1772359200.25"),
    ]);
    assert!(run("todate", "1772359200000").unwrap_err().detail.contains("divide it by 1000"));
}

#[test]
fn a_program_sees_its_message_and_the_injected_time() {
    let mut envelope =
        with_body("not JSON").with_header("x-shop", Header::text("007")).with_header("n", Header::number("1.50"));
    (envelope.subject, envelope.sent_at) = (Some("a/b".into()), Timestamp::from_millis(1500));
    envelope.meta.insert("meta.sns.topic_arn".into(), "arn".into());
    envelope.start_reading(Reading::at(Timestamp::from_millis(61_750), OnUnreadable::Dlq, None));
    let found = run_on("[$headers, $meta.sns.topic_arn, $subject, $id, $sent_at, now - $sent_at]", &envelope);
    assert_eq!(found.unwrap(), r#"[{"n":1.50,"x-shop":"007"},"arn","a/b","m-1",1.5,60.25]"#);
}

#[test]
fn a_body_that_is_not_json_is_unread_unless_it_is_asked_for_as_text() {
    for body in ["plain", "{\"a\":", ""] {
        let fault = run(".a", body).unwrap_err();
        assert!(fault.reason == Reason::INVALID_JSON && fault.is_unread(), "{body}: {fault}");
    }
    let mut raw = Raw::default();
    (raw.input, raw.output) = (true, true);
    let program: Jq = r#"split(",") | .[1], {first: .[0]}"#.parse().unwrap();
    assert_eq!(program.outputs(&with_body("a,b"), raw).unwrap(), ["b", r#"{"first":"a"}"#]);
}

#[test]
fn an_error_names_types_and_the_programs_own_words_and_never_quotes_the_body() {
    let body = r#"{"s":"SECRET","o":{"SECRET":1},"n":5}"#;
    for (program, wanted) in [
        (".s + 1", "string and number cannot be added"),
        (".n.price", "Cannot index number with string (\"price\")"),
        (".s as $s | .n[$s]", "Cannot index number with string"),
        (".s | tonumber", "string cannot be parsed as a number"),
        (".s | fromjson", "string is not JSON"),
        ("error(\"no such sku: \\(.s)\")", "no such sku: …"),
        ("error(.s)", "is not shown"),
        (".o | error", "is not shown"),
        ("try (.s + 1) catch error", "string and number cannot be added"),
        ("try (.s + 1) catch error(. + \"!\")", "is not shown"),
        ("(.s | ascii_downcase) |= 1", "is not a path"),
        (".s | test(. + \"(\")", "string is not a valid regex"),
        (".s as $s | $s | test(\"a\"; $s)", "string is not a valid modifier string"),
    ] {
        let fault = run(program, body).unwrap_err();
        assert_eq!(fault.reason, Reason::TRANSFORM_FAILED, "{program}");
        assert!(fault.detail.contains(wanted) && !fault.detail.to_uppercase().contains("SECRET"), "{program}: {fault}");
    }
    assert_gives(&[("try (.s + 1) catch .", body, r#""string (\"SECRET\") and number (1) cannot be added""#)]);
}
