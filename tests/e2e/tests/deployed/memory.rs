//! One memory budget for a process, whatever the number of bindings, partitions and payloads.

use std::collections::BTreeSet;
use std::time::Duration;

use pontoon_e2e::event::{event, held, record};
use pontoon_e2e::{Deployment, Function, Stack, Webhook};
use pontoon_runtime::process::FunctionProcess;
use serde_json::json;

/// The template's functions have 256 MB.
const MAX_PEAK_BYTES: u64 = 160 << 20;
/// A debug build is far slower than the one that is deployed.
const TIMEOUT: Duration = Duration::from_secs(900);
const MAX_RECEIVES: usize = 5;

/// A stack whose drainer runs only when it is invoked.
pub async fn quiet_stack() -> Stack {
    let stack = Deployment::new().parameter("ConfigTtl", 600).deploy().await;
    stack.set_schedule(false).await;
    stack.set_triggers(Function::Drainer, false).await;
    stack
}

/// One route to `bindings` paths of the webhook, with more `route` keys and these `durable` keys.
fn fan_out(webhook: &Webhook, bindings: usize, route: &str, durable: &str) -> String {
    let ids = Vec::from_iter((0..bindings).map(|nth| format!("b{nth}")));
    let binding = |id| format!("  - {{ id: {id}, sender_id: hook, address: /{id}, durable: {{ {durable} }} }}\n");
    format!(
        "receivers: [{{ id: in, transport: sqs, options: {{ queue: ingress }} }}]
senders: [{{ id: hook, transport: http, options: {{ url: '{}' }} }}]
routes: [{{ id: r, receiver_id: in, delivery_mode: shared_outbox, dispatch_mode: fan_out, bindings: {ids:?}, {route} }}]
bindings:\n{}",
        webhook.url,
        String::from_iter(ids.iter().map(binding))
    )
}

/// Passes one batch of new messages to `ingress`, and then what it holds, as a queue would. On a busy machine
/// that can happen, so this gives the reasons for the caller to judge.
pub async fn ingest(stack: &Stack, ingress: &FunctionProcess, messages: usize, bytes: usize) -> BTreeSet<String> {
    let queue = stack.own_queue("IngressQueue").arn();
    let mut records = Vec::from_iter((0..messages).map(|nth| record(&queue, format!("{bytes}-{messages}-{nth}@"))));
    for _ in 0..MAX_RECEIVES {
        // Serialising megabytes is slow in a debug build, so they are spliced in.
        let batch = event(records.clone()).to_string().replace('@', &"x".repeat(bytes));
        let reply = ingress.invoke_raw(batch, TIMEOUT).await.unwrap();
        records.retain(|record| held(&reply).iter().any(|id| record["messageId"] == *id));
        if records.is_empty() {
            return ingress.logs().iter().filter_map(|line| line["reason"].as_str().map(String::from)).collect();
        }
    }
    panic!("{} messages are still held", records.len());
}

/// Runs one sweep in a new drainer, and gives the number of records that it delivered.
async fn sweep(stack: &Stack, load: &str) -> usize {
    let drainer = stack.spawn(Function::Drainer).await;
    let reply = drainer.invoke_raw(json!({}).to_string(), TIMEOUT).await.unwrap();
    assert_fits(&drainer, load);
    reply["delivered"].as_u64().unwrap() as usize
}

#[track_caller]
fn assert_fits(process: &FunctionProcess, load: &str) {
    println!("{load}: {} MiB", process.peak_memory() >> 20);
    assert!(process.peak_memory() < MAX_PEAK_BYTES, "{load}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wide_fan_out_of_large_messages_fits_in_ingress_and_in_the_drainer() {
    let (stack, webhook) = (quiet_stack().await, Webhook::start(|_| (200, Duration::from_millis(50))).await);
    let mut sends = 0;
    for (bindings, messages, bytes, prefetch) in
        [(30, 10, 300_000, true), (50, 5, 1_000_000, true), (100, 6, 1_000_000, false)]
    {
        let load = format!("{bindings} bindings and {messages} messages of {bytes} bytes");
        stack.apply(&fan_out(&webhook, bindings, "", &format!("prefetch: {prefetch}")));
        let ingress = stack.spawn(Function::Ingress).await;
        ingest(&stack, &ingress, messages, bytes).await;
        assert_fits(&ingress, &format!("ingress, {load}"));
        sweep(&stack, &format!("the drainer, {load}")).await;
        sends += bindings * messages;
        let arrived = BTreeSet::from_iter(webhook.accepted().into_iter().map(|call| (call.path, call.body)));
        assert_eq!(arrived.len(), sends, "{load}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sweep_of_25600_partitions_fits() {
    let (stack, webhook) = (quiet_stack().await, Webhook::start(|_| (200, Duration::ZERO)).await);
    stack.apply(&fan_out(&webhook, 100, "partitions: 256", ""));
    assert_eq!(sweep(&stack, "an empty sweep").await, 0);
    ingest(&stack, &stack.spawn(Function::Ingress).await, 1, 1).await;
    assert_eq!(sweep(&stack, "a sweep that finds 100 records").await, 100);
}
