//! A message that is damaged, or costly to read, is one dead letter at worst.

use std::time::Duration;

use pontoon_e2e::event::{event, held, record};
use pontoon_e2e::{Deployment, Function, Stack};
use serde_json::{Value, json};

/// The template's functions have 256 MB.
const MAX_PEAK_BYTES: u64 = 200 << 20;
const BUCKET: &str = "large-payloads";
/// It passes each processor below.
const HEALTHY: &str = r#"{"a":{"b":1},"items":[{"sku":"abc-1"}],"text":"a","values":[499]}"#;

fn routes(processors: &[String]) -> String {
    let entries = processors.iter().enumerate().map(|(nth, keys)| format!("{{ id: p{nth}, {keys} }}"));
    let ids: Vec<_> = (0..processors.len()).map(|nth| format!("p{nth}")).collect();
    format!(
        "receivers: [{{ id: in, transport: sqs, options: {{ queue: ingress, payload_buckets: [{BUCKET}] }} }}]
senders: [{{ id: out, transport: sqs, options: {{ queue: sample_out }} }}]
processors: [{}]
routes: [{{ id: r, receiver_id: in, processors: {ids:?}, bindings: [out] }}]",
        entries.collect::<Vec<_>>().join(", ")
    )
}

fn filter(action: &str, field: &str, test: &str) -> String {
    format!("type: filter, options: {{ action: {action}, conditions: [{{ field: {}, {test} }}] }}", json!(field))
}

fn list(item: &str, count: usize) -> String {
    format!("[{}]", vec![item; count].join(","))
}

/// Gives a new ingress `costly` among nine healthy messages. Returns its dead letter, if it was not sent.
async fn settle(stack: &Stack, processors: &[String], costly: Value) -> Option<Value> {
    stack.put_routes("routes", &routes(processors)).await;
    let (ingress, queue) = (stack.spawn(Function::Ingress).await, stack.own_queue("IngressQueue").arn());
    let batch = event([costly.clone()].into_iter().chain((0..9).map(|_| record(&queue, HEALTHY))));
    // A debug build is some twenty times slower than the one that is deployed.
    let reply = ingress.invoke_raw(batch.to_string(), Duration::from_secs(900)).await.unwrap();
    assert_eq!(held(&reply), [""; 0], "{processors:?}");
    println!("peak memory: {} MiB with {:.100}", ingress.peak_memory() >> 20, processors[0]);
    assert!(ingress.peak_memory() < MAX_PEAK_BYTES, "{processors:?}");

    let letters = stack.dead_letters(&json!({})).await;
    let letter = letters.into_iter().find(|letter| letter["message_id"] == costly["messageId"]);
    let sent = stack.own_queue("SampleOutQueue").receive_bodies(10 - usize::from(letter.is_some())).await;
    assert_eq!(sent.iter().filter(|body| body.len() <= HEALTHY.len()).count().min(9), 9, "{processors:?}");
    letter
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_message_is_a_dead_letter_that_names_the_cause() {
    let stack = Deployment::new().deploy().await;
    stack.put_routes("routes", &routes(&[filter("pass", "$.alarm", "operator: eq, value: true")])).await;
    let (whole, damaged) = (r#"{"alarm":true}"#, r#"{"alarm":true,"rh":nan}"#);
    stack.own_queue("IngressQueue").send([damaged, r#"{"alarm":false}"#, whole]).await;

    assert_eq!(stack.own_queue("SampleOutQueue").receive_bodies(1).await, [whole]);
    let letter = stack.await_dead_letters("r", 1).await.remove(0);
    assert_eq!([&letter["reason"], &letter["body"]], ["invalid_json", damaged]);
    assert!(letter["error"].as_str().unwrap().contains("at offset 19, found `nan`"), "{letter}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_costly_message_settles_with_its_batch() {
    let stack = Deployment::new().parameter("ConfigTtl", 0).deploy().await;
    let queue = stack.own_queue("IngressQueue").arn();
    let items = format!(r#"{{"items":{}}}"#, list(r#"{"sku":"abcd-12"}"#, 50_000));
    let nested = r#"{"a":"#.repeat(120) + &list(r#"{"b":1}"#, 120_000) + &"}".repeat(120);
    let mut letters = fastrand::Rng::with_seed(1);
    let text: String = (0..1_000_000).map(|_| if letters.bool() { 'a' } else { 'b' }).collect();
    let values = format!(r#"{{"values":{}}}"#, list("1000", 100_000).replace(']', ",499]"));
    let numbers = format!("operator: in, value: {:?}", Vec::from_iter(0..500));

    let exists = "operator: exists";
    for (processor, body, is_too_costly) in [
        (filter("pass", r"$.items[?match(@.sku, '\\p{L}{3,8}-[0-9]+')]", exists), items.clone(), false),
        (filter("pass", "$..a..b", exists), nested, true),
        (filter("pass", "$.items[?count($.items[*]) > 0]", exists), items, false),
        (filter("drop", "$.text", "operator: regex, value: 'a[ab]{2000}c'"), json!({ "text": text }).to_string(), true),
        (filter("pass", "$.values[*]", &numbers), values, false),
    ] {
        let letter = settle(&stack, std::slice::from_ref(&processor), record(&queue, body)).await;
        assert_eq!(letter.map(|mut it| it["reason"].take()), is_too_costly.then(|| "too_costly".into()), "{processor}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn thirteen_mebibytes_of_rows_are_checked_and_reshaped() {
    let stack = Deployment::new().parameter("S3ReadArns", format!("arn:aws:s3:::{BUCKET}/*")).deploy().await;
    let rows = format!(r#"{{"items":{}}}"#, list(r#"{"sku":"abc-1","n":12,"price":1.50,"tags":["a","b"]}"#, 260_000));
    assert!(rows.len() > 13 << 20);
    let s3 = aws_sdk_s3::Client::new(&stack.config);
    s3.create_bucket().bucket(BUCKET).send().await.unwrap();
    s3.put_object().bucket(BUCKET).key("rows").body(rows.into_bytes().into()).send().await.unwrap();
    let pointer =
        json!(["software.amazon.payloadoffloading.PayloadS3Pointer", { "s3BucketName": BUCKET, "s3Key": "rows" }]);
    let mut message = record(&stack.own_queue("IngressQueue").arn(), pointer);
    message["messageAttributes"]["ExtendedPayloadSize"] = json!({ "dataType": "Number", "stringValue": "1" });

    let row = "{ required: [sku], properties: { sku: { type: string }, price: { minimum: 0 } } }";
    let processors = [
        format!("type: schema, options: {{ schema: {{ properties: {{ items: {{ items: {row} }} }} }} }}"),
        "type: transform, options: { drop_unmapped: true, mappings: [{ source: '$.items[*].n', target: n }] }".into(),
    ];
    assert_eq!(settle(&stack, &processors, message).await, None);
}
