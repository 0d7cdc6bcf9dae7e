//! What loads and is probably a mistake gets a warning that says what was probably meant.

use serde_json::json;

use crate::support::{assert_refused, assert_warned, compile, route};

fn processor(kind: &str, options: &str) -> String {
    format!("{}processors: [{{ id: p, type: {kind}, options: {options} }}]", route("processors: [p]"))
}

fn condition(keys: &str) -> String {
    processor("filter", &format!("{{ action: pass, conditions: [{{ {keys} }}] }}"))
}

/// A config for each kind of place that takes a field.
fn everywhere(field: &str) -> [String; 5] {
    let field = json!(field);
    [
        condition(&format!("field: {field}, operator: exists")),
        processor("dedupe", &format!("{{ key: {field} }}")),
        processor("validate", &format!("{{ required: [{field}] }}")),
        processor("transform", &format!("{{ mappings: [{{ source: {field}, target: a }}] }}")),
        route(&format!("ordering_key: {field}")).replace("queue: ingress", "queue: ingress_fifo"),
    ]
}

#[track_caller]
fn assert_quiet(text: &str) {
    assert_eq!(compile(text).unwrap().warnings, [""; 0], "{text}");
}

#[test]
fn a_field_that_is_taken_for_a_header_says_what_was_probably_meant() {
    for (written, meant) in [
        ("customer.country", "`$.customer.country`"),
        ("items[0]", "`$.items[0]`"),
        (".customer", "`$.customer`"),
        ("/customer/country", "`$.customer.country`"),
        ("body", "`$`"),
        ("sum($.items[*].price)", "no functions"),
        ("{{tenant}}-{id", "single braces"),
        ("sns.message_id", "`meta.sns.message_id`"),
        ("meta.sns.mesage_id", "did you mean `meta.sns.message_id`"),
        ("meta.sns.topic_arn", "`unwrap: sns`"),
        ("eventbridge.detail-type", "`subject`"),
        ("s3.kye", "`s3.key`"),
    ] {
        everywhere(written).iter().for_each(|text| assert_warned(text, &["1.yaml:", written, meant]));
    }
}

#[test]
fn a_field_that_is_plainly_meant_gets_no_warning() {
    for written in ["header.customer.country", "x-tenant.id", "tenant", "s3.key", "subject.1"] {
        everywhere(written).iter().for_each(|text| assert_quiet(text));
    }
}

#[test]
fn a_field_that_the_config_itself_provides_gets_no_warning() {
    for text in everywhere("meta.s3.sequencer") {
        assert_quiet(&text.replace("queue: ingress", "unwrap: [sns, S3], queue: ingress"));
    }
    for setter in [
        "enrich, options: { set: { order.id: a } }",
        "transform, options: { mappings: [{ source: id, target: header.order.id }] }",
    ] {
        let keyed = processor("dedupe", "{ key: order.id }").replace("[p]", "[set, p]");
        assert_quiet(&format!("{keyed}\n---\nprocessors: [{{ id: set, type: {setter} }}]"));
    }
}

#[test]
fn a_pattern_between_slashes_is_warned_of_and_a_path_is_not() {
    let matching = |pattern: &str| condition(&format!("field: $.a, operator: regex, value: '{pattern}'"));
    ["/^a/", "/a/i"].iter().for_each(|pattern| assert_warned(&matching(pattern), &["slashes", "`(?i)`"]));
    assert_quiet(&matching("/orders/"));
}

#[test]
fn a_threshold_that_would_be_compared_as_text_names_the_forms_that_work() {
    for (value, form) in [
        ("1,000", "`1000`"),
        ("1 000,50", "`1000.50`"),
        ("$100", "`1000`"),
        ("10k", "`1000`"),
        (">1000", "`1000`"),
        ("１０", "`1000`"),
        ("now-1h", "`2026-03-01`"),
        ("01/03/2026", "`2026-03-01`"),
        ("1.3.2026", "`2026-03-01`"),
        ("March 1, 2026", "`2026-03-01`"),
    ] {
        let keys = format!("field: $.a, operator: gte, value: '{value}'");
        assert_warned(&condition(&keys), &[value, form, "`as: text`"]);
        assert_quiet(&condition(&format!("{keys}, as: text")));
    }
    for value in ["1000", "'1e3'", "2026-03-01", "'2026-03-01T10:00:00+02:00'", "2026-03", "'09:30'", "M"] {
        assert_quiet(&condition(&format!("field: $.a, operator: lt, value: {value}")));
    }
    assert_refused(&condition("field: $.a, operator: eq, value: 1, as: text"), &["`as` applies only to"]);
}

#[test]
fn text_that_expects_to_be_filled_in_and_is_not_says_so() {
    let sender = |options: &str| route("").replace("sqs, options: { queue: sample_out }", options);
    for (text, words) in [
        (sender("eventbridge, options: { source: 'shop.${ENV}', detail_type: a }"), ["`${ENV}`", "not replaced"]),
        (sender("eventbridge, options: { source: 'shop.{$.a}', detail_type: a }"), ["{$.a}", "takes no template"]),
        (sender("mqtt, options: { default_topic: 'a/$.id' }"), ["`$.id`", "`{$.id}`"]),
        (sender("mqtt, options: { default_topic: 'a/{order.id}' }"), ["`order.id`", "`$.order.id`"]),
        (condition("field: $.a, operator: eq, value: $.b"), ["`$.b`", "never a field"]),
    ] {
        assert_warned(&text, &words);
    }
}

#[test]
fn a_list_of_wrappers_names_the_one_that_is_unknown_and_has_a_limit() {
    let unwrapping =
        |wrappers: &str| route("").replace("queue: ingress", &format!("queue: ingress, unwrap: {wrappers}"));
    assert_quiet(&unwrapping("[SNS, base64, gzip]"));
    assert_refused(&unwrapping("[sns, gzp]"), &["gzp", "`gzip`"]);
    assert_refused(&unwrapping(&format!("{:?}", ["gzip"; 9])), &["8"]);
}
