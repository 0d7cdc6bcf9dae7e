//! Sessions, streams and webhooks.

use pontoon_core::route::SessionMode;

use crate::support::{assert_refused, assert_warned, compile, compile_with, platform, registry};

/// As GoBridge's users write it.
const BROKER: &str = r#"
sessions:
  - id: plant
    transport: mqtt
    session_mode: persistent
    options:
      session: { broker_url: "tcp://localhost:1883", client_id: bridge-01, clean_start: false, session_expiry_interval: 3600 }
receivers: [{ id: in, transport: mqtt, session_id: plant, topics: [{ topic: "events/#", qos: 1 }] }]
senders: [{ id: out, transport: sqs, options: { queue_url: "https://sqs.us-west-1.amazonaws.com/123456789012/processed" } }]
bindings: [{ id: to-sqs, sender_id: out, session_id: plant, address: processed }]
routes: [{ id: ingest, receiver_id: in, bindings: [to-sqs], policy: { allow_unfenced: true } }]
"#;

fn receiving(transport: &str, options: &str) -> String {
    format!(
        "receivers: [{{ id: in, transport: {transport}, options: {{ {options} }} }}]
senders: [{{ id: out, transport: sqs, options: {{ queue: sample_out }} }}]
routes: [{{ id: r, receiver_id: in, bindings: [out] }}]"
    )
}

#[test]
fn gobridges_session_loads_as_written() {
    let compiled = compile_with(registry(), platform(), &[BROKER]).unwrap();
    let [session] = &compiled.sessions[..] else { panic!("one session") };
    assert_eq!((session.mode, session.broker.identity()), (SessionMode::Persistent, "localhost:1883/bridge-01".into()));
    assert_eq!(Vec::from_iter(session.filters.iter().map(|it| (&*it.topic, it.qos))), [("events/#", 1)]);
    assert_eq!(compiled.config.warnings, [""; 0]);
}

#[test]
fn a_session_that_can_lose_messages_is_warned_of() {
    let ephemeral = BROKER.replace(", clean_start: false, session_expiry_interval: 3600", "");
    assert_warned(&ephemeral.replace("persistent", "ephemeral"), &["ephemeral", "a crash loses messages"]);
    assert_warned(&BROKER.replace("qos: 1", "qos: 0"), &["QoS 0", "a crash loses messages"]);
}

#[test]
fn a_session_that_cannot_work_is_refused_with_its_cause() {
    for (written, instead, words) in [
        ("tcp://localhost:1883", "localhost:1883", &["broker_url", "tcp://HOST:1883"][..]),
        ("tcp://localhost", "tcp://me:hunter2@localhost", &["broker_url", "credentials"]),
        ("client_id: bridge-01,", "", &["client_id", "missing"]),
        ("clean_start: false", "clean_start: true", &["clean_start", "would drop"]),
        ("3600", "0", &["session_expiry_interval", "would drop"]),
        ("3600", "3600, password: hunter2", &["password", "secret"]),
        ("3600", "3600, tls: {}", &["tls", "ssl://"]),
        ("persistent", "ephemeral", &["clean_start", "ephemeral"]),
        ("session_id: plant, topics", "session_id: plnat, topics", &["plnat", "plant"]),
        ("events/#", "events/#/x", &["not its last level"]),
        ("events/#", "$share/events", &["$share/GROUP/FILTER"]),
    ] {
        let file = BROKER.replace(written, instead);
        assert_refused(&file, words);
        assert!(!compile(&file).err().unwrap().concat().contains("hunter2"));
    }
}

#[test]
fn two_readers_of_one_message_are_refused() {
    let second = "---
receivers: [{ id: alarms, transport: mqtt, session_id: plant, topics: ['$share/team/+/alarm'] }]
routes: [{ id: alarms, receiver_id: alarms, bindings: [out] }]";
    assert_refused(&format!("{BROKER}{second}"), &["overlaps", "events/#"]);
    compile(&format!("{BROKER}{}", second.replace("+/alarm", "alarms/+"))).unwrap();

    let twin = "---
sessions: [{ id: twin, transport: mqtt, options: { session: { broker_url: 'mqtt://LOCALHOST', client_id: bridge-01 } } }]";
    assert_refused(&format!("{BROKER}{twin}"), &["each would close the other"]);

    let again = "\n---
receivers: [{ id: again, transport: kinesis, options: { stream_arn: 'arn:aws:kinesis:us-east-1:000000000000:stream/s' } }]
routes: [{ id: again, receiver_id: again, bindings: [out] }]";
    assert_refused(&(receiving("kinesis", "stream_name: s") + again), &["already read"]);
}

#[test]
fn every_way_of_naming_a_source_gives_one_address() {
    let table = "arn:aws:dynamodb:us-east-1:000000000000:table/Orders";
    let stream = "arn:aws:kinesis:us-east-1:000000000000:stream/clicks";
    let verify = "verify: { scheme: github, secret: { secret: key } }";
    for (transport, options, address) in [
        ("dynamodb_stream", "table_name: Orders".to_owned(), table),
        ("dynamodb_stream", format!("stream_arn: '{table}/stream/2026-01-01T00:00:00.000'"), table),
        ("kinesis", "stream_name: ' clicks '".into(), stream),
        ("kinesis", format!("stream_arn: '{stream}/consumer/fast:1'"), stream),
        ("webhook", format!("path: /hooks/github, {verify}"), "webhook:/hooks/github"),
        ("webhook", format!("path: hooks/github/, {verify}"), "webhook:/hooks/github"),
    ] {
        assert_eq!(compile(&receiving(transport, &options)).unwrap().routes[0].receiver.queue.name, address);
    }
}

#[test]
fn a_stream_or_webhook_that_cannot_work_is_refused_with_its_cause() {
    let secret = "secret: { secret: key }";
    for (transport, options, words) in [
        ("kinesis", String::new(), &["exactly one of `stream_name` and `stream_arn`"][..]),
        ("kinesis", "stream_name: 'arn:aws:kinesis:r:1:stream/s'".into(), &["an ARN goes in `stream_arn`"]),
        ("kinesis", "stream_arn: 'arn:aws:dynamodb:r:1:table/t'".into(), &["arn:aws:kinesis:REGION"]),
        ("dynamodb_stream", "table: t".into(), &["table", "table_name"]),
        ("webhook", "path: /a".into(), &["verify"]),
        ("webhook", "path: /a, verify: { scheme: github, secret: hunter2 }".into(), &["secret: NAME"]),
        ("webhook", format!("path: /a, verify: {{ scheme: gitlab, {secret} }}"), &["gitlab", "github"]),
        ("webhook", format!("path: '/a?b', verify: {{ scheme: token, {secret} }}"), &["`path` is like"]),
        ("webhook", format!("path: /a, verify: {{ scheme: github, tolerance: 1m, {secret} }}"), &["signs no time"]),
        (
            "webhook",
            format!("path: /a, keep_headers: [Authorization], verify: {{ scheme: token, {secret} }}"),
            &["never kept"],
        ),
    ] {
        assert_refused(&receiving(transport, &options), words);
    }
}

#[test]
fn a_route_that_writes_to_the_stream_that_it_reads_is_refused() {
    let file = receiving("kinesis", "stream_name: s")
        .replace("sqs, options: { queue: sample_out }", "kinesis, options: { stream_name: s }");
    assert_refused(&file, &["loop"]);
}
