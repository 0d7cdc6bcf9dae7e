//! Programs and inputs that would hang or abort jaq. Each must end as `too_costly`, on a thread with a small stack.

use pontoon_core::Reason;

use super::run;

fn assert_too_costly(limit: &str, programs: &[&str]) {
    for program in programs {
        let on_small_stack = std::thread::Builder::new().stack_size(256 << 10);
        let ended =
            std::thread::scope(|scope| on_small_stack.spawn_scoped(scope, || run(program, "null")).unwrap().join());
        let fault = ended.unwrap().expect_err(program);
        assert!(fault.reason == Reason::TOO_COSTLY && fault.detail.contains(limit), "{program}: {fault}");
    }
}

#[test]
fn a_loop_without_end_runs_out_of_steps_and_try_cannot_catch_that() {
    assert_too_costly(
        "steps",
        &["last(repeat(1))", "try last(repeat(1)) catch 0", "until(false; .)", "last(recurse(.))"],
    );
}

#[test]
fn a_generator_that_runs_no_terms_is_counted() {
    assert_too_costly("steps", &["last(range(1e12))", "nth(1e12; range(infinite))", "last(range(0; 1; 1e-300))"]);
    assert_too_costly("", &["[range(1e9)]", ".a = range(1e9)"]);
}

#[test]
fn a_value_that_doubles_is_stopped_before_it_is_made() {
    assert_too_costly(
        "memory",
        &[
            "\"x\" * 2000000000",
            "\"x\" * 1e300",
            ".[1e9] = 1",
            "reduce range(40) as $_ (\"x\"; . + .)",
            "reduce range(40) as $_ ([1]; . + .)",
            "[range(1e4) | \"x\" * 1e5]",
        ],
    );
    assert_too_costly("digits", &["reduce range(40) as $_ (3; . * .)", "1e2000 + 1", "1e999 * 1e999"]);
}

#[test]
fn a_value_that_shares_its_halves_is_stopped_while_it_is_walked() {
    let uses =
        ["", "| tojson", "| . == .", "| last(..)", "| flatten", "| contains(.)", "| \"\\(.)\"", "| [., .] | sort"];
    for rest in uses {
        assert_too_costly("", &[&format!("reduce range(40) as $_ (1; [., .]) {rest}")]);
    }
    assert_too_costly("", &["reduce range(40) as $_ (1; {a: ., b: .}) | . * ."]);
}

#[test]
fn recursion_and_nesting_never_overflow_the_stack() {
    let doubling = String::from_iter((1..40).map(|level| format!("def f{level}(g): f{0}(f{0}(g)); ", level - 1)));
    assert_too_costly(
        "call one another",
        &[
            "def f: 1 + f; f",
            "def f: f; f",
            "def f: f, 1; f",
            "def f(g): f(g | .); f(.)",
            "def f: 1, f; last(f)",
            "_program",
            &format!("def f0(g): [g]; {doubling} f39(.)"),
        ],
    );
    assert_too_costly(
        "nested",
        &[
            "reduce range(200000) as $_ (1; [.])",
            "reduce range(200000) as $_ (1; {a: .})",
            "setpath([range(1e5)]; 1)",
            "path(getpath([range(1e5)]))",
            "path(last(limit(1e5; recurse(.a))))",
            "\"[\" * 1000 + \"]\" * 1000 | fromjson",
            &format!("def f: {}f{}; f", "[".repeat(250), "]".repeat(250)),
        ],
    );
    let deep_body = "[".repeat(200_000) + &"]".repeat(200_000);
    assert_eq!(run(".", &deep_body).unwrap_err().reason, Reason::TOO_COSTLY);
}

#[test]
fn generators_that_wait_count_as_memory() {
    assert_too_costly("memory", &["last(recurse(., .))"]);
}

#[test]
fn work_that_is_quadratic_is_counted() {
    assert_too_costly(
        "steps",
        &[
            "[range(3e4)] | . - map(-1)",
            "[range(3e4)] | contains(.)",
            "\"a\" * 2e5 | indices(\"a\" * 1e5)",
            "\"a\" * 1e5 | gsub(\"a*b|a\"; \"\")",
            "range(1e4) as $n | \"a\" | test(\"\\\\pL{9}\\($n)\")",
            "(\"a\" * 1e6) as $long | last(range(1e5) | $long | length)",
        ],
    );
}

#[test]
fn outputs_are_limited_in_number_and_in_size() {
    assert_eq!(run("range(10000)", "0").unwrap().split(' ').count(), 10_000);
    assert_too_costly("10000 parts", &["range(10001)", "repeat(1)"]);
    assert_too_costly("1048576 bytes", &["\"x\" * 1048576", "range(2000) | \"x\" * 1000"]);
}

#[test]
fn ordinary_work_on_a_megabyte_fits() {
    let items =
        (0..15_000).map(|n| format!(r#"{{"sku":"SKU-{n:06}","price":{}.90,"n":3,"note":"call 555-0100"}}"#, n % 90));
    let body = format!(r#"{{"items":[{}]}}"#, Vec::from_iter(items).join(","));
    for (program, wanted) in [
        ("[.items[] | .price * .n] | add", "2040300"),
        ("reduce .items[] as $item ({}; .[$item.sku] += $item.n) | length", "15000"),
        ("reduce .items[] as $item ([]; . + [$item.sku]) | length", "15000"),
        ("[foreach .items[] as $item (0; . + 1; select(. > 14999))]", "[15000]"),
        (".items | group_by(.price) | length", "90"),
        (".items[].note |= gsub(\"\\\\d\"; \"*\") | .items[0].note", "\"call ***-****\""),
        ("del(.. | .note?) | .items[0] | length", "3"),
        ("walk(.) | .items | length", "15000"),
    ] {
        assert_eq!(run(program, &body).as_deref(), Ok(wanted), "{program}");
    }
}

#[test]
fn a_long_list_and_a_value_that_was_once_deep_are_not_nesting() {
    let list = Vec::from_iter((0..3000).map(|n| n.to_string())).join(",");
    assert_eq!(run(&format!("[{list}] | length"), "0").unwrap(), "3000");
    assert_eq!(run("reduce range(500) as $_ ({}; .old = del(.old))", "0").unwrap(), r#"{"old":{}}"#);
}
