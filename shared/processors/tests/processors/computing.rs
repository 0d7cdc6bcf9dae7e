//! `jq`, `split`, `remove` and template keys.

use pontoon_core::{Class, Reason};
use pontoon_testkit::{Fate, TestBridge};

use crate::support::{bridge, header, pass, pass_with, refusal};

/// The bodies that `body` is sent as, or the reason why it is not.
async fn through(kind: &str, options: &str, body: &str) -> Result<Vec<String>, Reason> {
    let bridge = bridge(kind, options).await;
    pass(&bridge, body.to_owned()).await.map(|_| bridge.sent("out")).map_err(|fault| fault.reason)
}

#[tokio::test(start_paused = true)]
async fn one_output_is_the_body_none_filters_and_several_split() {
    let bridge = bridge("jq", "{ program: '.[]' }").await;
    let one = pass_with(&bridge, "[1.50]", header("Content-Length", "6")).await.unwrap();
    assert_eq!((&*one.id, &one.body[..], one.header_text("Content-Length")), ("m1", &b"1.50"[..], None));
    assert_eq!(pass(&bridge, "[]").await.unwrap_err().class, Class::Filtered);
    assert_eq!(pass(&bridge, r#"["a", {}]"#).await.unwrap().id, "m3#2of2");
    bridge.assert_sent("out", &["1.50", "\"a\"", "{}"]);
}

#[tokio::test(start_paused = true)]
async fn an_error_after_some_outputs_sends_none_of_them() {
    let bridge = bridge("jq", "{ program: '.[] + 1' }").await;
    assert_eq!(pass(&bridge, r#"[1, 2, "x"]"#).await.unwrap_err().reason, Reason::TRANSFORM_FAILED);
    bridge.assert_sent("out", &[]);
}

#[tokio::test(start_paused = true)]
async fn raw_text_gets_a_content_type_that_is_true() {
    let bridge = bridge("jq", r#"{ program: '"Order \(.id)"', raw: true }"#).await;
    let sent = pass_with(&bridge, r#"{"id":7}"#, header("Content-Type", "application/json")).await.unwrap();
    assert_eq!(
        (&sent.body[..], sent.header_text("Content-Type")),
        (&b"Order 7"[..], Some("text/plain; charset=utf-8"))
    );
}

#[tokio::test(start_paused = true)]
async fn now_is_the_bridges_clock() {
    let bridge = bridge("jq", "{ program: 'now - $sent_at' }").await;
    bridge.push("");
    bridge.advance(crate::support::SECOND * 90).await;
    bridge.poll().await;
    bridge.assert_sent("out", &["90"]);
}

#[tokio::test(start_paused = true)]
async fn a_wrong_program_is_refused_at_its_line_of_the_file() {
    let routes = "
receivers: [{ id: in, transport: sqs, options: { queue: ingress } }]
senders: [{ id: out, transport: sqs }]
routes: [{ id: r, receiver_id: in, processors: [p, q], bindings: [out] }]
processors:
  - id: p
    type: jq
    options:
      program: |

        del(.card)
        | .email |= lowercase
  - { id: q, type: filter, options: { action: pass, conditions: [{ not: { any: [{ jq: '.a >' }] } }] } }
";
    let errors = TestBridge::builder().routes(routes).build().await.err().unwrap();
    assert!(errors.contains(":12: processors[p].options.program: in line 3, column 13"), "{errors}");
    assert!(errors.contains(":13: processors[q].options.conditions[0].not.any[0].jq: in line 1"), "{errors}");
    assert_eq!(errors.lines().count(), 2, "{errors}");
}

#[tokio::test(start_paused = true)]
async fn split_makes_a_part_of_each_value_as_it_was_written() {
    let body = r#"{"items": [{"n": 1.50}, "é\n", null], "one": {"a": 1}, "none": []}"#;
    let items = Ok(vec![r#"{"n": 1.50}"#.to_owned(), r#""é\n""#.into(), "null".into()]);
    assert_eq!(through("split", "{ path: '$.items[*]' }", body).await, items);
    assert_eq!(through("split", "{ path: $.items }", body).await, items);
    assert_eq!(through("split", "{ path: '$.items[1]', raw: true }", body).await, Ok(vec!["é\n".into()]));
    assert_eq!(through("split", "{ path: $.one }", body).await, Ok(vec![r#"{"a": 1}"#.into()]));
    assert_eq!(through("split", "{ path: $.none }", body).await, Err(Reason::FILTERED));
}

#[tokio::test(start_paused = true)]
async fn split_never_discards_what_it_cannot_read_and_has_limits() {
    for body in ["plain text", "{\"items\": [1,", r#"{"items": "[{\"n\": 1}]"}"#] {
        assert_eq!(through("split", "{ path: '$.items[*]' }", body).await, Err(Reason::INVALID_JSON), "{body}");
    }
    let zeros = |count| format!("[{}]", vec!["0"; count].join(","));
    assert_eq!(through("split", "{ path: $ }", &zeros(10_000)).await.unwrap().len(), 10_000);
    assert_eq!(through("split", "{ path: $ }", &zeros(10_001)).await, Err(Reason::TOO_COSTLY));
    let nested = format!("{}\"{}\"{}", "[".repeat(100), "x".repeat(50_000), "]".repeat(100));
    assert_eq!(through("split", "{ path: $..* }", &nested).await, Err(Reason::TOO_COSTLY));
}

#[tokio::test(start_paused = true)]
async fn remove_takes_out_paths_and_headers_after_the_mappings() {
    let options = "{ mappings: [{ source: $.card.last4, target: last4 }], remove: [card, user.ssn, 'items[*].cost', $..pin, header.secret] }";
    let bridge = bridge("transform", options).await;
    let body = r#"{"z":1.50,"card":"old","card":{"last4":"1111"},"user":{"ssn":1,"a":{"pin":2}},"items":[{"cost":1,"n":2},3]}"#;
    let sent = pass_with(&bridge, body, header("secret", "s")).await.unwrap();
    assert_eq!(sent.body, r#"{"z":1.50,"user":{"a":{}},"items":[{"n":2},3],"last4":"1111"}"#);
    assert_eq!(sent.header_text("secret"), None);
    assert_eq!(pass(&bridge, "{}").await.unwrap().body, "{}");
}

#[tokio::test(start_paused = true)]
async fn what_remove_cannot_look_into_does_not_go_on() {
    let options = "{ remove: [user.ssn] }";
    assert_eq!(through("transform", options, "ssn=1").await, Err(Reason::INVALID_JSON));
    assert_eq!(through("transform", options, r#"{"user": "{\"ssn\": 1}"}"#).await, Err(Reason::INVALID_JSON));
    assert_eq!(
        through("transform", options, r#"{"user":{"ssn":1},"user":{}}"#).await,
        Ok(vec![r#"{"user":{}}"#.into()])
    );
    assert_eq!(through("transform", "{ remove: [header.a] }", "text").await, Ok(vec!["text".into()]));
    assert!(refusal("transform", "{ remove: [header.x-bridge.hops] }").await.contains("belongs to the bridge"));
    assert!(refusal("transform", "{ remove: [$] }").await.contains("parts of the body"));
}

#[tokio::test(start_paused = true)]
async fn a_template_is_a_key_only_when_all_of_its_fields_are_there() {
    let bridge = bridge("dedupe", "{ key: '{$.tenant}/{$.id}', on_missing_key: dlq }").await;
    let cases = [
        (r#"{"tenant":"a","id":1}"#, Fate::Delivered),
        (r#"{"tenant":"b","id":1}"#, Fate::Delivered),
        (r#"{"tenant":"a","id":"1"}"#, Fate::Duplicate),
        (r#"{"tenant":"a/b","id":"c"}"#, Fate::Delivered),
        (r#"{"tenant":"a","id":"b/c"}"#, Fate::Delivered),
        (r#"{"tenant":"a","id":""}"#, Fate::DeadLettered),
        (r#"{"id":1}"#, Fate::DeadLettered),
    ];
    for (body, fate) in cases {
        bridge.push(body);
        assert_eq!(bridge.poll().await[0].fate, fate, "{body}");
    }
}
