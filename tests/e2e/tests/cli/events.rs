//! `pontoon run` on the events of streams and of the function URL.

use hmac::{Hmac, KeyInit, Mac};
use pontoon_e2e::cli::Ran;
use pontoon_e2e::event::event;
use pontoon_e2e::stream_events::{CLICKS, aggregate, kinesis_record};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{Folder, bodies};

/// Its one route sends each message to the address `shown`.
fn reading(transport: &str, options: &str, shown: &str) -> Folder {
    let routes = format!(
        "receivers: [{{ id: in, transport: {transport}, options: {{ {options} }} }}]
senders: [{{ id: out, transport: http, options: {{ url: 'http://127.0.0.1:9' }} }}]
bindings: [{{ id: to-out, sender_id: out, address: '{shown}' }}]
routes: [{{ id: r, receiver_id: in, bindings: [to-out] }}]"
    );
    let folder = Folder::new();
    folder.write("routes.yaml", routes);
    folder
}

fn run(folder: &Folder, event: &Value, secret: &str) -> Ran {
    folder.write("event.json", format!("{event:#}"));
    Ran::of(folder.command("run routes.yaml --input event.json").env("PONTOON_SECRET_KEY", secret))
}

/// Each send's address and body, sorted.
fn sends(ran: &Ran) -> Vec<String> {
    let paths = ran
        .json_lines()
        .into_iter()
        .map(|line| line["url"].as_str().unwrap()["http://127.0.0.1:9/".len()..].to_owned());
    let mut sends = Vec::from_iter(paths.zip(bodies(ran)).map(|(path, body)| format!("{path} {body}")));
    sends.sort();
    sends
}

#[test]
fn an_aggregate_is_unpacked_and_an_odd_record_hurts_only_itself() {
    let folder = reading("kinesis", "stream_name: clicks", "{meta.kinesis.partition_key}");
    let with = |nth, pointer: &str, value: Value| {
        let mut record = kinesis_record(nth, "odd", "x");
        *record.pointer_mut(pointer).unwrap() = value;
        record
    };
    let records = [
        kinesis_record(1, "a", "plain"),
        kinesis_record(2, "outer", aggregate(&[("a", "first"), ("b", "second"), ("a", "third")])),
        with(3, "/kinesis/data", "not base64!".into()),
        with(4, "/kinesis/sequenceNumber", Value::Null),
        kinesis_record(5, "empty", aggregate(&[])),
        kinesis_record(6, "many", aggregate(&vec![("k", ""); 10_001])),
        kinesis_record(7, "b", "last"),
    ];
    let ran = run(&folder, &event(records), "").exits(0);
    assert_eq!(sends(&ran), ["a first", "a plain", "a third", "b last", "b second"]);
    folder.pontoon("dlq summary").says(&["unreadable", "3"]).says(&["too_costly", "1"]);
}

#[test]
fn data_that_only_begins_like_an_aggregate_is_one_message() {
    let mut data = aggregate(&[("a", "first"), ("b", "second")]);
    *data.last_mut().unwrap() ^= 1;
    let folder = reading("kinesis", "stream_name: clicks", "x");
    run(&folder, &event([kinesis_record(1, "a", data)]), "").exits(0).says(&["1 received: 1 delivered"]);
}

#[test]
fn the_records_that_lambda_unpacked_for_a_consumer_each_have_their_own_id() {
    let folder = reading("kinesis", "stream_name: clicks", "x");
    let records = ["one", "two", "two"].map(|body| {
        let mut record = kinesis_record(1, "a", body);
        record["eventSourceARN"] = format!("{CLICKS}/consumer/fast:1").into();
        record
    });
    let ran = run(&folder, &event(records), "").exits(0);
    let ids = ran.json_lines().into_iter().map(|line| line["headers"]["idempotency-key"].to_string());
    assert_eq!(
        (bodies(&ran), std::collections::BTreeSet::from_iter(ids).len()),
        (vec!["one".into(), "two".into(), "two".into()], 3)
    );
}

#[test]
fn a_tables_change_is_plain_json_with_every_digit() {
    let folder = reading("dynamodb_stream", "table_name: orders", "{meta.dynamodb_stream.principal}");
    let old = json!({
        "id": { "N": "12345678901234567890123456789012345678" }, "note": { "NULL": true }, "raw": { "B": "AP8=" },
        "lines": { "L": [{ "M": { "paid": { "BOOL": true }, "sizes": { "NS": ["0.10", "-1E+3"] } } }] },
    });
    let record = json!({
        "eventID": "1", "eventName": "REMOVE", "userIdentity": { "principalId": "dynamodb.amazonaws.com" },
        "eventSourceARN": "arn:aws:dynamodb:us-east-1:000000000000:table/orders/stream/2026-01-01T00:00:00.000",
        "dynamodb": { "SequenceNumber": "000100", "Keys": { "id": old["id"] }, "OldImage": old },
    });
    let id = r#""id":12345678901234567890123456789012345678"#;
    let old = format!(r#"{{{id},"lines":[{{"paid":true,"sizes":[0.10,-1E+3]}}],"note":null,"raw":"AP8="}}"#);
    let sent = format!(r#"dynamodb.amazonaws.com {{"event":"REMOVE","keys":{{{id}}},"new":null,"old":{old}}}"#);
    assert_eq!(sends(&run(&folder, &event([record]), "").exits(0)), [sent]);
}

const SIGNED_AT: u64 = 1_614_265_330;

fn request(headers: Value, body: &str) -> Value {
    let context = json!({ "http": { "method": "POST" }, "timeEpoch": SIGNED_AT * 1000 });
    json!({ "rawPath": "/hook", "requestContext": context, "headers": headers, "body": body })
}

/// Each scheme with a secret, a request that is signed with it, and its delivery id. The signatures of GitHub and of
/// Standard Webhooks are the ones that their manuals give.
fn signed_requests() -> [(&'static str, &'static str, Value, &'static str); 4] {
    let github = json!({
        "X-Hub-Signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17",
        "X-GitHub-Delivery": "d-1",
    });
    let standard = json!({
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek", "webhook-timestamp": SIGNED_AT.to_string(),
        "webhook-signature": "v1,Zm9ybWVy v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    });
    let charge = r#"{"id": "evt_1", "type": "charge.succeeded"}"#;
    let mac = Hmac::<Sha256>::new_from_slice(b"whsec_abc").unwrap().chain_update(format!("{SIGNED_AT}.{charge}"));
    let stripe = format!("t={SIGNED_AT},v1=00,v1={},v0=11", hex::encode(mac.finalize().into_bytes()));
    [
        ("github", "It's a Secret to Everybody", request(github, "Hello, World!"), "d-1"),
        ("stripe", "whsec_abc", request(json!({ "stripe-signature": stripe }), charge), "evt_1"),
        (
            "standard_webhooks",
            "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
            request(standard, r#"{"test": 2432232314}"#),
            "msg_p5jXN8AQM9LWM0D4loKWxJek",
        ),
        ("token", "t0ken", request(json!({ "authorization": "bearer t0ken", "idempotency-key": "k" }), "x"), "k"),
    ]
}

#[test]
fn each_scheme_takes_what_its_provider_signed_and_nothing_else() {
    for (scheme, secret, signed, delivery_id) in signed_requests() {
        let options = format!("path: /hook, verify: {{ scheme: {scheme}, secret: {{ secret: key }} }}");
        let folder = reading("webhook", &options, "{meta.webhook.delivery_id}");
        let body = signed["body"].as_str().unwrap();
        assert_eq!(sends(&run(&folder, &signed, secret).exits(0)), [format!("{delivery_id} {body}")]);

        let mut changes = vec![("/headers", json!({}), "401"), ("/rawPath", "/other".into(), "404")];
        if scheme != "token" {
            changes.push(("/body", format!("{body} ").into(), "401"));
        }
        if matches!(scheme, "stripe" | "standard_webhooks") {
            changes.extend(
                [SIGNED_AT - 301, SIGNED_AT + 301]
                    .map(|now| ("/requestContext/timeEpoch", (now * 1000).into(), "5m from now")),
            );
        }
        for (pointer, value, answer) in changes {
            let mut changed = signed.clone();
            *changed.pointer_mut(pointer).unwrap() = value;
            assert_eq!(run(&folder, &changed, secret).exits(1).says(&[answer]).stdout, "", "{scheme}");
        }
        run(&folder, &signed, "whsec_b3RoZXI=").exits(1).says(&["401", "wrong"]);
    }
}

#[test]
fn a_signed_time_that_is_no_time_is_refused() {
    let folder = reading("webhook", "path: /hook, verify: { scheme: stripe, secret: { secret: key } }", "x");
    for time in ["", "-1", "soon", "18446744073709551615"] {
        run(&folder, &request(json!({ "stripe-signature": format!("t={time},v1=00") }), ""), "key")
            .exits(1)
            .says(&["401"]);
    }
}
