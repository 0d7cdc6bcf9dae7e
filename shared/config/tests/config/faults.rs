use crate::support::{ENDS, assert_refused, assert_warned, compile, compile_on, platform, route};

#[test]
fn every_fault_is_reported_at_once_with_its_document_and_line() {
    let second = "routes:
  - id: a
    receiver_id: inn
    bindings: [out]
    polcy: {}
  - { id: b, receiver_id: in, bindings: [out], dispatch_mode: fan_out }
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
";
    let faults = compile_on(platform(), &[ENDS, second]).err().unwrap();
    for (place, words) in
        [("2.yaml:3", "`in`"), ("2.yaml:5", "`policy`"), ("2.yaml:6", "shared_outbox"), ("2.yaml:7", "1.yaml:3")]
    {
        assert!(faults.iter().any(|fault| fault.starts_with(place) && fault.contains(words)), "{place} in {faults:#?}");
    }
    assert_eq!(faults.len(), 4, "{faults:#?}");
}

#[test]
fn each_rule_names_its_cause() {
    let with = |rest: &str, keys: &str| format!("{}---\n{rest}", route(keys));
    let mqtt =
        |topic: &str| route("").replace("sqs, options: { queue: ingress }", &format!("mqtt, topics: [\"{topic}\"]"));
    let cases: [(String, &[&str]); 17] = [
        (route("").replace("sample_out", "ingress"), &["ingress", "loop"]),
        (with("routes: [{ id: again, receiver_id: in, bindings: [out] }]", ""), &["`in`", "one route"]),
        (with("bindings: [{ id: b, sender_id: out }]", "").replace("[out]", "[out, b]"), &["resolver"]),
        (with("processors: [{ id: p, type: fliter }]", "processors: [p]"), &["fliter", "`filter`", "`transform`"]),
        (
            with("processors: [{ id: p, type: dedupe, options: { windw: 1m } }]", "processors: [p]"),
            &["windw", "`window`"],
        ),
        (
            with("processors: [{ id: p, type: circuit_breaker }]", "processors: [p], delivery_mode: shared_outbox"),
            &["shared_outbox"],
        ),
        (
            with("bindings: [{ id: b, sender_id: out, durable: { prefetch: false } }]", "").replace("[out]", "[b]"),
            &["shared_outbox"],
        ),
        (route("policy: { send_timeout: 30 }"), &["1.yaml:4", "no unit"]),
        (route("partitions: 0"), &["partitions"]),
        (route("id: twice"), &["`id`", "already set"]),
        (route("").replace("queue: sample_out", "queue_name: pontoon-mqtt"), &["reserved"]),
        (mqtt("a/#/b"), &["`#`"]),
        (mqtt("a' WHERE '1"), &["topics"]),
        ("routes:\n  - id:\u{a0}a\n    paused: true".into(), &["no-break space"]),
        ("// live\n{\"routes\": []}".into(), &["not `//`"]),
        (route("").replace("queue: sample_out", "queue_name: prod.-out"), &["found `prod.-out`"]),
        ("routes:\n\t- id: a".into(), &["1.yaml:2", "tab"]),
    ];
    for (text, words) in cases {
        assert_refused(&text, words);
    }
}

#[test]
fn what_is_allowed_but_doubtful_is_a_warning() {
    assert_warned(&route("ordering_key: $.customer"), &["best effort"]);
    assert_warned(&format!("{}processors: [{{ id: idle, type: validate }}]", route("")), &["idle"]);
    assert_eq!(compile(&route("")).unwrap().warnings, [""; 0]);
}

#[test]
fn a_documents_text_cannot_drive_a_terminal() {
    let faults = compile(&route("\"\\e[2J\\nok\": 1")).err().unwrap();
    assert!(!faults.concat().contains(char::is_control), "{faults:?}");
}

#[test]
fn a_loop_through_several_routes_is_refused_and_one_that_is_only_suspected_is_a_warning() {
    let back = "receivers: [{ id: in2, transport: sqs, options: { queue: sample_out } }]
senders: [{ id: back, transport: sqs, options: { queue: ingress } }]
routes: [{ id: second, receiver_id: in2, bindings: [back] }]";
    assert_refused(&format!("{}---\n{back}", route("")), &["cycle", "`second`"]);
    let namesake = route("").replace("queue: sample_out", "queue_arn: 'arn:aws:sqs:us-east-1:123456789012:ingress'");
    assert_warned(&namesake, &["reads and feeds"]);
}
