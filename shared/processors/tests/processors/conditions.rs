//! `any`, `all`, `not`, `jq` and `pattern`, in a filter.

use pontoon_core::Reason;
use pontoon_testkit::TestBridge;

use crate::support::{bridge, header, pass_with, refusal, routes};

fn passing(condition: &str) -> String {
    format!("{{ action: pass, conditions: [{condition}] }}")
}

/// Each case is a body, and why it is not sent if it is not. Every message has the header `shop: de`.
async fn assert_sorts(condition: &str, cases: &[(&'static str, Option<Reason>)]) {
    let bridge = bridge("filter", &passing(condition)).await;
    for (body, wanted) in cases {
        let found = pass_with(&bridge, *body, header("shop", "de")).await.err().map(|fault| fault.reason);
        assert_eq!(found, *wanted, "{condition} on {body}");
    }
}

const OUT: Option<Reason> = Some(Reason::FILTERED);
const UNREAD: Option<Reason> = Some(Reason::INVALID_JSON);

#[tokio::test(start_paused = true)]
async fn conditions_nest() {
    let de = "{ field: $.country, operator: eq, value: DE }";
    let cases =
        [(r#"{"country":"DE"}"#, None), (r#"{"total":1000.01}"#, None), (r#"{"total":1000}"#, OUT), ("text", UNREAD)];
    assert_sorts(&format!("{{ any: [{de}, {{ jq: '.total > 1000' }}] }}"), &cases).await;
    let cases = [(r#"{"country":"DE","a":1}"#, OUT), (r#"{"country":"DE"}"#, None), ("{ damaged", UNREAD)];
    assert_sorts(&format!("{{ not: {{ all: [{de}, {{ jq: .a }}] }} }}"), &cases).await;
}

#[tokio::test(start_paused = true)]
async fn a_program_holds_if_any_output_is_true_and_its_error_never_discards() {
    let failed = Some(Reason::TRANSFORM_FAILED);
    assert_sorts("{ jq: '.[] + 0 > 1' }", &[("[1, 2]", None), ("[1]", OUT), ("[]", OUT), (r#"["x"]"#, failed)]).await;
    assert_sorts("{ jq: 'last(repeat(1))' }", &[("0", Some(Reason::TOO_COSTLY))]).await;
    assert_sorts(r#"{ jq: '$headers.shop == "fr"' }"#, &[("{ the body is not read", OUT)]).await;

    let dropping = routes("filter", &passing("{ jq: '.a + 1' }"))
        .replace("id: r,", "id: r, policy: { on_permanent_failure: drop },");
    let bridge = TestBridge::new(&dropping).await;
    bridge.push(r#"{"a":"x"}"#);
    bridge.poll().await;
    bridge.assert_dead_lettered(&[("m1", "transform_failed")]).await;
}

#[tokio::test(start_paused = true)]
async fn a_pattern_is_yaml_json_or_json_in_a_string() {
    let cases = [
        (r#"{"status":"paid","n":5}"#, None),
        (r#"{"status":"cancelled","n":5}"#, OUT),
        (r#"{"status":"paid","n":"5"}"#, OUT),
        ("text", UNREAD),
    ];
    let json = r#"{"status": [{"anything-but": "cancelled"}], "n": [5]}"#;
    for pattern in ["{ status: [{ anything-but: cancelled }], n: [5] }", json, &format!("'{json}'")] {
        assert_sorts(&format!("{{ pattern: {pattern} }}"), &cases).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_pipes_filter_is_matched_against_the_record_and_is_a_slip_without_that() {
    let of_pipe = "{ body: { n: [1] }, messageAttributes: { shop: { stringValue: [de] } } }";
    let cases = [(r#"{"n":1,"body":"x"}"#, None), (r#"{"n":2}"#, OUT), ("text", UNREAD)];
    assert_sorts(&format!("{{ of: sqs_record, pattern: {of_pipe} }}"), &cases).await;
    assert_sorts("{ of: sqs_record, pattern: { body: [{ prefix: ok }] } }", &[("ok then", None), ("no", OUT)]).await;

    for (of, is_slip) in [("", true), ("of: body,", false), ("of: sqs_record,", false)] {
        let bridge = bridge("filter", &passing(&format!("{{ {of} pattern: {of_pipe} }}"))).await;
        let config = bridge.handlers().config(bridge.deadline()).await.unwrap();
        assert_eq!(config.warnings.iter().any(|warning| warning.contains("add `of: sqs_record`")), is_slip, "{of}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_condition_that_would_quietly_sort_messages_wrongly_is_a_slip() {
    for (condition, wanted) in [
        ("{ pattern: { source: [shop], detail: { a: [1] } } }", Some("keep only what is under `detail`")),
        ("{ pattern: { $.status: [paid] } }", Some("not JSONPaths")),
        ("{ pattern: { “status”: [“paid”] } }", Some("curly quotes")),
        (r#"{ jq: '.country = "DE"' }"#, Some("`==` compares")),
        (r#"{ jq: "[.a # the first\n | .b]" }"#, Some("use a `|` block")),
        ("{ jq: '.a # the first\n   | .b' }", Some("use a `|` block")),
        (r##"{ jq: '[.channel == "#ops"][0]' }"##, None),
        ("{ pattern: { detail: [a] }, of: body }", None),
    ] {
        let routes =
            routes("filter", &passing(condition)).replace("queue: ingress", "queue: ingress, unwrap: eventbridge");
        let bridge = TestBridge::new(&routes).await;
        let warnings = bridge.handlers().config(bridge.deadline()).await.unwrap().warnings.clone();
        let about_it = warnings.iter().find(|warning| warning.contains("conditions[0]"));
        assert!(
            about_it.map(|it| wanted.is_some_and(|wanted| it.contains(wanted))) == wanted.map(|_| true),
            "{condition}: {warnings:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_condition_that_is_unclear_or_that_aws_would_refuse_is_refused() {
    for (condition, wanted) in [
        ("{ any: [] }", "at least one condition"),
        ("{ jq: ., field: id, operator: exists }", "make each its own item"),
        ("{ jq: ., not: { jq: . } }", "make each its own item"),
        ("{ operator: exists }", "`field`"),
        ("{ jq: ., of: body }", "applies only to a `pattern`"),
        ("{ pattern: { status: paid } }", "conditions[0].pattern: at `status`"),
        ("{ pattern: '{ status' }", "the pattern is not JSON"),
        ("{ of: sqs_record, pattern: { attributes: { SenderId: [x] } } }", "has no \"SenderId\""),
        ("{ of: sqs_record, pattern: { awsRegion: [x] } }", "has no \"awsRegion\""),
    ] {
        let errors = refusal("filter", &passing(condition)).await;
        assert!(errors.contains(wanted), "{condition}: {errors}");
    }
}
