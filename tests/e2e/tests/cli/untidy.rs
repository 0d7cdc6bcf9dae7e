//! What real producers send, through `pontoon run`.

use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_e2e::event::{event, record};
use serde_json::{Value, json};

use crate::Folder;

const TO_QUEUE: &str = "transport: sqs, options: { queue: sample_out }";
const TO_HTTP: &str = "transport: http, options: { url: 'http://127.0.0.1:9/' }";
/// `{"door":"open"}`, through gzip and then base64.
const PACKED: &str = "H4sIAAAAAAAAA6tWSsnPL1KyUsovSM1TqgUA9Y2CoQ8AAAA=";

/// One route, which starts as a plain copy from a queue to a queue.
struct Trial {
    unwrap: &'static str,
    processors: Vec<String>,
    sender: &'static str,
}

struct Results {
    sent: Vec<Value>,
    /// Each is a reason and an error.
    dead: Vec<String>,
}

fn route() -> Trial {
    Trial { unwrap: "[]", processors: Vec::new(), sender: TO_QUEUE }
}

impl Trial {
    fn unwrap(self, unwrap: &'static str) -> Self {
        Self { unwrap, ..self }
    }

    fn to(self, sender: &'static str) -> Self {
        Self { sender, ..self }
    }

    fn then(mut self, kind: &str, options: &str) -> Self {
        self.processors.push(format!("{{ id: p{}, type: {kind}, options: {{ {options} }} }}", self.processors.len()));
        self
    }

    fn filter(self, action: &str, field: &str, test: &str) -> Self {
        self.then("filter", &format!("action: {action}, conditions: [{{ field: '{field}', {test} }}]"))
    }

    fn run(&self, lines: &[impl ToString]) -> Results {
        let Self { unwrap, processors, sender } = self;
        let ids: Vec<_> = (0..processors.len()).map(|nth| format!("p{nth}")).collect();
        let (folder, processors) = (Folder::new(), processors.join(", "));
        let routes = format!(
            "receivers: [{{ id: in, transport: sqs, options: {{ queue: ingress, unwrap: {unwrap} }} }}]
senders: [{{ id: out, {sender} }}]
processors: [{processors}]
routes: [{{ id: r, receiver_id: in, processors: {ids:?}, bindings: [out] }}]"
        );
        folder.write("routes.yaml", routes);
        folder.write("input", lines.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
        let sent = folder.pontoon("run routes.yaml --input input --route r").exits(0).json_lines();
        let listing = folder.pontoon("dlq list --json").json();
        let why = |letter: &Value| format!("{}: {}", letter["reason"].as_str().unwrap(), letter["error"]);
        Results { sent, dead: listing["entries"].as_array().unwrap().iter().map(why).collect() }
    }
}

impl Results {
    /// Each of `dead` is a reason, and words of its error.
    #[track_caller]
    fn are(self, sent: &[impl ToString], dead: &[(&str, &str)]) -> Vec<Value> {
        let bodies: Vec<_> = self.sent.iter().map(|sent| sent["body"].as_str().unwrap()).collect();
        assert_eq!(bodies, sent.iter().map(ToString::to_string).collect::<Vec<_>>(), "{:#?}", self.dead);
        assert_eq!(self.dead.len(), dead.len(), "{:#?}", self.dead);
        for (found, (reason, words)) in self.dead.iter().zip(dead) {
            assert!(found.starts_with(reason) && found.contains(words), "{found}");
        }
        self.sent
    }
}

const NOTHING: &[&str] = &[];

/// An event of one record, since only that can have headers of its own or begin with a byte order mark.
fn labelled(body: &str, headers: &[(&str, &str)]) -> [Value; 1] {
    let mut record = record("arn:aws:sqs:us-east-1:000000000000:ingress", body);
    for (name, value) in headers {
        record["messageAttributes"][name] = json!({ "dataType": "String", "stringValue": value });
    }
    [event([record])]
}

fn notification(id: &str, message: &Value) -> Value {
    json!({ "Type": "Notification", "MessageId": id, "Message": message.to_string() })
}

fn object_event(name: &str, key: &str, sequencer: &str) -> Value {
    let s3 = json!({ "bucket": { "name": "scans" }, "object": { "key": key, "sequencer": sequencer } });
    json!({ "Records": [{ "eventSource": "aws:s3", "eventName": name, "s3": s3 }] })
}

#[test]
fn damaged_json_is_a_dead_letter_whether_a_filter_keeps_or_drops_its_kind() {
    let lines = [r#"{"door":"open"}"#, "{\"door\":\"open\"}\0", r#"{"door":"open","lux":-inf}"#];
    let dead = [("invalid_json", "offset 15, found a NUL byte"), ("invalid_json", "offset 22, found `inf`")];
    route().filter("pass", "$.door", "operator: eq, value: open").run(&lines).are(&lines[..1], &dead);
    route().filter("drop", "$.door", "operator: eq, value: open").run(&lines).are(NOTHING, &dead);
}

#[test]
fn a_cut_emoji_hides_nothing_from_any_path() {
    let lines = [r#"{"by":"Zo\ud83d","doors":[{"is":"open"}]}"#];
    for path in ["$.doors[0].is", "$.doors[*].is", "$..is", "$.doors[?@.is].is"] {
        route().filter("pass", path, "operator: eq, value: open").run(&lines).are(&lines, &[]);
    }
}

#[test]
fn a_packed_body_is_a_dead_letter_until_the_receiver_opens_it() {
    let open_doors = || route().filter("pass", "$.door", "operator: eq, value: open").to(TO_HTTP);
    let input = labelled(PACKED, &[("Content-Encoding", "gzip")]);
    open_doors().run(&input).are(NOTHING, &[("invalid_json", "unwrap: [base64, gzip]")]);
    let sent = open_doors().unwrap("[base64, gzip]").run(&input).are(&[r#"{"door":"open"}"#], &[]);
    assert!(!sent[0].to_string().contains("gzip"), "{}", sent[0]);
}

#[test]
fn json_after_a_byte_order_mark_is_json_to_every_step_and_sender() {
    let (body, marked) = (r#"{"door":"open"}"#, "\u{feff}{\"door\":\"open\"}");
    let input = labelled(marked, &[]);
    route().to("transport: eventbridge, options: { source: a, detail_type: b }").run(&input).are(&[body], &[]);
    assert_eq!(route().to(TO_HTTP).run(&input).are(&[marked], &[])[0]["headers"]["content-type"], "application/json");
    let steps = route().filter("pass", "$.door", "operator: exists").then("schema", "schema: { type: object }");
    let steps = steps.then("transform", "mappings: [{ source: $.door, target: was }]");
    steps.run(&input).are(&[r#"{"door":"open","was":"open"}"#], &[]);
}

#[test]
fn times_are_compared_as_instants() {
    let after = ["2026-07-01T12:00:00.001Z", "2026-07-01T08:15:00-04:00", "2026-07-01 12:00:00", "2026-07-02"];
    let before = ["2026-07-01T13:59:59+02:00", "2026-07-01"];
    let lines: Vec<_> = after.iter().chain(&before).chain(&["07/02/2026"]).map(|at| json!({ "at": at })).collect();
    let recent = route().filter("pass", "$.at", "operator: gte, value: '2026-07-01T12:00:00Z'");
    recent.run(&lines).are(&lines[..after.len()], &[("incomparable", "$.at")]);
}

#[test]
fn a_threshold_that_is_no_number_deletes_nothing() {
    let large = route().filter("pass", "$.kg", "operator: gt, value: '2,000'");
    large.run(&[r#"{"kg":3500}"#]).are(NOTHING, &[("incomparable", "digits and a decimal point")]);
}

#[test]
fn an_older_date_or_time_is_a_duplicate() {
    let versions = [("a", "2026-07-02"), ("b", "2026-07-02T00:00:00"), ("a", "2026-07-01"), ("b", "2026-07-01T23:00")];
    let lines = versions.map(|(key, at)| json!({ "key": key, "at": at }));
    route().then("dedupe", "key: $.key, version: $.at").run(&lines).are(&lines[..2], &[]);
}

#[test]
fn a_stale_event_of_an_object_does_not_follow_a_newer_one() {
    let [deleted, stale, again] = [("Delete", "00A1F0"), ("Put", "00A1EF"), ("Put", "00A200")]
        .map(|(name, sequencer)| object_event(name, "k", sequencer));
    let newest = route().unwrap("s3").then("dedupe", "key: s3.key, version: meta.s3.sequencer");
    newest.run(&[&deleted, &stale, &deleted, &again]).are(&[&deleted, &again], &[]);
}

#[test]
fn s3_events_are_read_through_sns() {
    let (put, test) = (object_event("Put", "a+b%21.pdf", "01"), json!({ "Event": "s3:TestEvent" }));
    let sent = route().unwrap("[sns, s3]").run(&[notification("1", &put), notification("2", &test)]).are(&[put], &[]);
    assert_eq!(sent[0]["attributes"]["s3.key"]["value"], "a b!.pdf");
}

#[test]
fn a_notification_that_sns_repeats_is_a_duplicate() {
    let lines = ["first", "first", "second"].map(|id| notification(id, &json!([id])));
    let once = route().unwrap("sns").then("dedupe", "key: meta.sns.message_id");
    let sent = once.run(&lines).are(&[r#"["first"]"#, r#"["second"]"#], &[]);
    assert!(!sent[0].to_string().contains("meta."), "a fact about its origin was forwarded: {}", sent[0]);
}

#[test]
fn json_inside_a_string_is_a_dead_letter_until_a_conversion_parses_it() {
    let body = r#"{"door":"open"}"#;
    let opened_by = |conversions: &str| {
        let mapping = format!("mappings: [{{ source: $.data, target: $, transform: {conversions} }}]");
        let trial = route().then("transform", &mapping).filter("pass", "$.door", "operator: exists");
        trial.run(&[json!({ "data": BASE64_STANDARD.encode(body) })])
    };
    opened_by("base64decode").are(NOTHING, &[("invalid_json", "json")]);
    opened_by("[base64decode, json]").are(&[body], &[]);
}

#[test]
fn a_body_that_is_taken_out_of_its_envelope_loses_the_envelopes_type() {
    let input = labelled(r#"{"data":[1]}"#, &[("Content-Type", "application/cloudevents+json")]);
    let inner = route().then("transform", "mappings: [{ source: $.data, target: $ }]").to(TO_HTTP);
    assert_eq!(inner.run(&input).are(&["[1]"], &[])[0]["headers"]["content-type"], "application/json");
}

#[test]
fn an_empty_or_null_value_sends_no_header_and_stops_nothing() {
    let lines = [r#"{"code":""}"#, r#"{"code":null}"#];
    let tagged = route().then("transform", "mappings: [{ source: $.code, target: header.code, required: true }]");
    assert!(tagged.run(&lines).are(&lines, &[]).iter().all(|sent| sent["attributes"].get("code").is_none()));
}

#[test]
fn a_registrys_header_is_named_until_the_route_reads_past_it() {
    let headers = [&[][..], &[0, 0, 0, 1, 7], &[[3, 0].as_slice(), &[9; 16]].concat()];
    let lines = headers.map(|header| BASE64_STANDARD.encode([header, b"\x08open"].concat()));
    let checked = |keys: &str| route().then("schema", &format!("format: avro, schema: {{ type: string }}, {keys}"));
    let dead = [("schema_violation", "`framing: confluent`"), ("schema_violation", "`framing: glue`")];
    checked("").run(&lines).are(&lines[..1], &dead);
    checked("framing: auto").run(&lines).are(&lines, &[]);
}

#[test]
fn formats_are_checked_when_the_route_asks() {
    let lines = [r#"{"by":"nobody"}"#];
    let checked = |keys: &str| {
        route().then("schema", &format!("schema: {{ properties: {{ by: {{ format: email }} }} }}, {keys}"))
    };
    checked("").run(&lines).are(&lines, &[]);
    checked("check_formats: true").run(&lines).are(NOTHING, &[("schema_violation", "/by")]);
}

#[test]
fn a_slip_in_a_fields_name_fails_a_strict_check() {
    let folder = Folder::with_route("processors: [p]", "processors: [{ id: p, type: dedupe, options: { key: a.b } }]");
    folder.pontoon("check routes.yaml").exits(0);
    folder.pontoon("check routes.yaml --strict").exits(1).says(&["routes.yaml:4", "`$.a.b`"]);
}
