//! `check`, `test`, `explain`, `graph`, `schema` and `completions`.

use crate::Folder;

#[test]
fn check_names_each_faults_line_and_the_arns_that_a_stack_needs() {
    let folder = Folder::with_route("partitons: 2, dispatch_mode: fan_out", "");
    folder
        .pontoon("check routes.yaml")
        .exits(1)
        .says(&["routes.yaml:3", "`partitions`"])
        .says(&["fan_out", "shared_outbox"]);
    folder.pontoon("check absent.yaml").exits(1).says(&["cannot read absent.yaml"]);
    let folder = Folder::with_route("ordering_key: id", "bindings: [{ id: idle, sender_id: out }]");
    folder.pontoon("check routes.yaml").exits(0).says(&["warning", "best effort"]);
    folder.pontoon("check routes.yaml --strict").exits(1);
    folder.write("routes.yaml", pontoon_e2e::paths::example("last-value/routes.yaml"));
    folder.pontoon("check .").says(&["DestinationArns=", "topic/prices/*", "REGION:ACCOUNT:shop-prices"]);
}

#[test]
fn a_case_fails_on_each_expectation_that_is_not_met() {
    let folder = Folder::with_route("", "");
    let cases = [
        ("outcomes: [filtered]", "outcomes: expected"),
        ("sent: { out: [{ body: b }] }", r#"expected {"body":"b"}"#),
        ("sent: { out: [{ headers: { h: 2 } }] }", "sent by out"),
        ("sent: {}", "expected 0, found 1"),
        ("sent: { elsewhere: 0 }", "no route uses a sender `elsewhere`"),
        ("dead_letters: [rejected]", "dead_letters: expected"),
        ("held: 1", "held: expected 1, found 0"),
        ("", "expects nothing"),
        ("hled: 1", "hled"),
    ];
    for (expect, miss) in cases {
        folder.write(
            "a.test.yaml",
            format!("cases: [{{ name: n, input: [{{ body: a, headers: {{ h: 1 }} }}], expect: {{ {expect} }} }}]"),
        );
        folder.pontoon("test").exits(1).says(&[miss]);
    }
    Folder::new().pontoon("test").exits(1).says(&["no case was run"]);
}

#[test]
fn explain_shows_each_step_and_the_request() {
    let folder = Folder::new();
    folder.pontoon("init");
    let explained = folder.pontoon("explain routes.yaml --input input.jsonl").exits(0);
    let explained = explained.says(&["no-staging (filter) passed it on"]).says(&["reshape (transform) changed it"]);
    explained.says(&[r#"body: {"order":"A-1""#]).says(&["queue", "sample_out"]).says(&["outcome: delivered"]);
    folder.pontoon("explain routes.yaml --body {}").says(&["reshape (transform) stopped it: poison", "$.id"]);
}

#[test]
fn explain_says_which_condition_failed_and_on_what_value() {
    let conditions = "[{ field: $.kind, operator: eq, value: order }, { field: $.total, operator: gte, value: 10 }]";
    let filter =
        format!("processors: [{{ id: p, type: filter, options: {{ action: pass, conditions: {conditions} }} }}]");
    let folder = Folder::with_route("processors: [p]", &filter);
    for (total, verdict, outcome) in [
        ("9.50", "fails: the value is 9.50", "outcome: filtered"),
        (r#""2,500""#, r#"cannot compare: the value is "2,500""#, "incomparable"),
    ] {
        let explained = folder.pontoon(&format!(r#"explain routes.yaml --body {{"kind":"order","total":{total}}}"#));
        explained.exits(0).says(&["`$.kind eq", "holds"]).says(&["`$.total gte 10`", verdict]).says(&[outcome]);
    }
    folder.pontoon("explain routes.yaml --body {}").says(&["`$.kind eq", "fails: the field is missing"]);
    folder.pontoon("explain routes.yaml --body {").says(&["`$.kind eq", "fails: the body is not JSON"]);
}

#[test]
fn a_test_file_is_read_as_kindly_as_a_route_file() {
    let folder = Folder::with_route("", "");
    let clean = "cases:
  - name: an outage
    input: [{ body: a, repeat: 2 }]
    faults: [{ sender: out, type: unavailable, times: 3 }]
    run_for: 10m
    expect: { sent: { out: 2 }, in_order: true }";
    for (tidy, typed) in [
        ("10m", ""),
        ("times: 3", "times: '3'"),
        ("out: 2", "out: '2'"),
        ("true", "'True'"),
        ("unavailable", "Unavailable"),
        ("\n", "\r\n"),
        ("cases:", "\u{feff}cases:"),
    ] {
        folder.write("a.test.yaml", clean.replace(tidy, typed));
        folder.pontoon("test").exits(0);
    }
    for (tidy, typed, cause) in [
        ("times: 3", "times: many", &["a.test.yaml:4", "times", "many"][..]),
        ("run_for", "run_fro", &["a.test.yaml:5", "`run_for`"]),
        ("name: ", "name:\u{a0}", &["a.test.yaml:", "no-break space"]),
    ] {
        folder.write("a.test.yaml", clean.replace(tidy, typed));
        folder.pontoon("test").exits(1).says(cause);
    }
}

#[test]
fn graph_keeps_an_address_as_text() {
    let folder = Folder::new();
    let routes = pontoon_e2e::paths::example("last-value/routes.yaml");
    folder.write("routes.yaml", routes.replace(r#""prices/{$.symbol}""#, r#"'a"|<b>'"#));
    folder.pontoon("graph routes.yaml").exits(0).says(&["flowchart LR"]).says(&[r#"-->|"a#34;#124;#60;b#62;"| s0"#]);
}

#[test]
fn schema_and_completions_print_what_their_readers_expect() {
    assert!(Folder::new().pontoon("schema").exits(0).json()["properties"]["routes"].is_object());
    Folder::new().pontoon("completions bash").exits(0).says(&["complete", "pontoon"]);
}

#[test]
fn a_reader_that_has_gone_away_changes_no_result_but_gets_no_delivery() {
    let folder = Folder::new();
    folder.pontoon("init");
    let unread = |words| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(words).stdout(writer).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    for words in ["schema", "completions bash", "graph routes.yaml", "check routes.yaml", "test"] {
        assert_eq!(unread(words), (Some(0), String::new()), "{words}");
    }
    let (code, said) = unread("run routes.yaml --input input.jsonl");
    assert!(code == Some(1) && said.contains("cannot write to stdout") && !said.contains("delivered"), "{said}");
}
