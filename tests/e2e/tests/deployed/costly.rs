//! A message that is damaged, or costly to read, is one dead letter at worst.

use std::time::Duration;

use pontoon_e2e::event::held;
use pontoon_e2e::{Deployment, Function};
use pontoon_runtime::costly::{BUCKET, KEY, loads};
use serde_json::json;

/// The template's functions have 256 MB.
const MAX_PEAK_BYTES: u64 = 200 << 20;

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_message_is_a_dead_letter_that_names_the_cause() {
    let routes = "
receivers: [{ id: in, transport: sqs, options: { queue: ingress } }]
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
processors: [{ id: p, type: filter, options: { action: pass, conditions: [{ field: $.alarm, operator: eq, value: true }] } }]
routes: [{ id: r, receiver_id: in, processors: [p], bindings: [out] }]";
    let stack = Deployment::new().deploy().await;
    stack.put_routes("routes", routes).await;
    let (whole, damaged) = (r#"{"alarm":true}"#, r#"{"alarm":true,"rh":nan}"#);
    stack.own_queue("IngressQueue").send([damaged, r#"{"alarm":false}"#, whole]).await;

    assert_eq!(stack.own_queue("SampleOutQueue").receive_bodies(1).await, [whole]);
    let letter = stack.await_dead_letters("r", 1).await.remove(0);
    assert_eq!([&letter["reason"], &letter["body"]], ["invalid_json", damaged]);
    assert!(letter["error"].as_str().unwrap().contains("at offset 19, found `nan`"), "{letter}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_costly_message_settles_with_its_batch_in_under_200_mebibytes() {
    let readable = format!("arn:aws:s3:::{BUCKET}/*");
    let stack = Deployment::new().parameter("ConfigTtl", 0).parameter("S3ReadArns", readable).deploy().await;
    let s3 = aws_sdk_s3::Client::new(&stack.config);
    s3.create_bucket().bucket(BUCKET).send().await.unwrap();

    for load in loads() {
        s3.put_object().bucket(BUCKET).key(KEY).body(load.body.clone().into_bytes().into()).send().await.unwrap();
        stack.apply(&load.routes("queue: ingress")).exits(0);
        let (ingress, batch) =
            (stack.spawn(Function::Ingress).await, load.batch(&stack.own_queue("IngressQueue").arn()));
        // A debug build is far slower than the one that is deployed.
        let reply = ingress.invoke_raw(batch.to_string(), Duration::from_secs(900)).await.unwrap();
        assert_eq!(held(&reply), [""; 0], "{}", load.name);
        assert!(ingress.peak_memory() < MAX_PEAK_BYTES, "{} took {} bytes", load.name, ingress.peak_memory());

        assert_eq!(stack.own_queue("SampleOutQueue").take_all().await.len(), load.sends(), "{}", load.name);
        let letters = stack.dead_letters(&json!({ "reason": "too_costly" })).await;
        let is_dead = letters.iter().any(|letter| letter["message_id"] == batch["Records"][0]["messageId"]);
        assert_eq!(is_dead, load.is_too_costly, "{}", load.name);
    }
}
