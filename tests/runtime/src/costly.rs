//! Messages that are costly to read, each with a route that reads it and nine healthy batch mates.

use serde_json::{Value, json};

use crate::event::{event, record};

/// Where a body that SQS cannot carry must be put.
pub const BUCKET: &str = "large-payloads";
pub const KEY: &str = "body";
pub const HEALTHY_MATES: usize = 9;
/// Every load's route sends it on.
const HEALTHY: &str = r#"{"a":{"b":1},"items":[{"sku":"abc-1","n":1}],"text":"a","values":[499]}"#;
const MAX_SQS_BYTES: usize = 1 << 20;

pub struct Load {
    pub name: &'static str,
    /// Each is a `type` and its `options`.
    processors: Vec<(&'static str, Value)>,
    pub body: String,
    pub is_too_costly: bool,
}

impl Load {
    /// `source` is the receiver's queue option, as in `queue: ingress`.
    pub fn routes(&self, source: &str) -> String {
        let ids = Vec::from_iter((0..self.processors.len()).map(|nth| format!("p{nth}")));
        let entry = |((kind, options), id): (&(_, _), _)| json!({ "id": id, "type": kind, "options": options });
        let processors = Value::from_iter(self.processors.iter().zip(&ids).map(entry));
        format!(
            "receivers: [{{ id: in, transport: sqs, options: {{ {source}, payload_buckets: [{BUCKET}] }} }}]
senders: [{{ id: out, transport: sqs, options: {{ queue: sample_out }} }}]
processors: {processors}
routes: [{{ id: r, receiver_id: in, processors: {ids:?}, bindings: [out] }}]"
        )
    }

    /// An event from the queue with this ARN. The costly message is its first record.
    pub fn batch(&self, queue: &str) -> Value {
        let mut costly = record(queue, &self.body);
        if self.body.len() > MAX_SQS_BYTES {
            let place = json!({ "s3BucketName": BUCKET, "s3Key": KEY });
            costly["body"] = json!(["software.amazon.payloadoffloading.PayloadS3Pointer", place]).to_string().into();
            costly["messageAttributes"]["ExtendedPayloadSize"] =
                json!({ "dataType": "Number", "stringValue": self.body.len().to_string() });
        }
        event([costly].into_iter().chain((0..HEALTHY_MATES).map(|_| record(queue, HEALTHY))))
    }

    /// How many of its batch are sent.
    pub fn sends(&self) -> usize {
        HEALTHY_MATES + usize::from(!self.is_too_costly)
    }
}

fn list(item: &str, count: usize) -> String {
    vec![item; count].join(",")
}

fn filter(action: &str, conditions: impl IntoIterator<Item = Value>) -> Vec<(&'static str, Value)> {
    vec![("filter", json!({ "action": action, "conditions": Value::from_iter(conditions) }))]
}

fn selects(path: &str) -> Vec<(&'static str, Value)> {
    filter("pass", [json!({ "field": path, "operator": "exists" })])
}

fn jq(program: &str) -> Vec<(&'static str, Value)> {
    vec![("jq", json!({ "program": program }))]
}

fn matches(pattern: &str) -> Value {
    json!({ "field": "$.text", "operator": "regex", "value": pattern })
}

pub fn loads() -> Vec<Load> {
    let items = format!(r#"{{"items":[{}]}}"#, list(r#"{"sku":"abcd-12"}"#, 50_000));
    let nested = format!("{}[{}]{}", r#"{"a":"#.repeat(120), list(r#"{"b":1}"#, 120_000), "}".repeat(120));
    let mut random = fastrand::Rng::with_seed(1);
    let letters = json!({ "text": String::from_iter((0..1_000_000).map(|_| random.char('a'..='b'))) }).to_string();
    let values = format!(r#"{{"values":[{},499]}}"#, list("1000", 100_000));
    let among = json!({ "field": "$.values[*]", "operator": "in", "value": Vec::from_iter(0..500) });
    let rows = format!(r#"{{"items":[{}]}}"#, list(r#"{"sku":"abc-1","n":12,"price":1.50,"tags":["a","b"]}"#, 260_000));
    let row = json!({ "required": ["sku"], "properties": { "sku": { "type": "string" }, "price": { "minimum": 0 } } });
    let check_and_reshape = vec![
        ("schema", json!({ "schema": { "properties": { "items": { "items": row } } } })),
        ("transform", json!({ "drop_unmapped": true, "mappings": [{ "source": "$.items[*].n", "target": "n" }] })),
    ];
    // In two processors, since one must fit a parameter.
    let words = [50, 50].map(|count| filter("pass", vec![matches(r"\w{1,16}"); count])).concat();

    let sent = |name, processors, body: &str| Load { name, processors, body: body.into(), is_too_costly: false };
    let refused = |name, processors, body| Load { is_too_costly: true, ..sent(name, processors, body) };
    vec![
        sent("`match()` in a path, on 50,000 items", selects(r"$.items[?match(@.sku, '\\p{L}{3,8}-[0-9]+')]"), &items),
        sent("`count($.items[*])` in a path's filter, on the same", selects("$.items[?count($.items[*]) > 0]"), &items),
        sent("`in` with 500 numbers, on 100,000 values", filter("pass", [among]), &values),
        sent(r"A hundred patterns `\w{1,16}`", words, HEALTHY),
        sent("A schema and a wildcard mapping, on 13 MiB of rows in S3", check_and_reshape, &rows),
        sent(
            "A jq program that totals 50,000 items",
            jq("{ total: [.items[] | .sku | length * 19.90] | add }"),
            &items,
        ),
        refused("A jq program that pairs each of them with each", jq("[.items[] as $a | .items[] | [$a, .]]"), &items),
        refused("`$..a..b`, on 960 KB nested 120 deep", selects("$..a..b"), &nested),
        refused("The pattern `a[ab]{2000}c`, on 1 MB", filter("drop", [matches("a[ab]{2000}c")]), &letters),
    ]
}
