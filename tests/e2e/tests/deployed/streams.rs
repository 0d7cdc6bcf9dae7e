//! Kinesis and a table's stream as sources.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pontoon_aws::{DynamoDbOrigins, KinesisTransport};
use pontoon_e2e::event::{event, held};
use pontoon_e2e::paths::example;
use pontoon_e2e::stream_events::{aggregate, kinesis_record};
use pontoon_e2e::{Deployment, Function, FunctionProcess, Stack, Webhook, eventually};
use serde_json::{Value, json};

use crate::attach::attach_and_apply;
use crate::destinations::call;

async fn on_table(stack: &Stack, action: &str, mut input: Value) {
    input["TableName"] = "orders".into();
    call(stack, DynamoDbOrigins::SERVICE, &format!("DynamoDB_20120810.{action}"), input).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tables_changes_and_a_streams_records_reach_a_queue() {
    let stack = Deployment::new().deploy().await;
    let routes = example("table-changes/routes.yaml");
    stack.write("routes.yaml", &routes);
    stack.pontoon("attach routes.yaml").exits(1).says(&["source_missing", "table/orders"]);

    let table = json!({
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [{ "AttributeName": "id", "KeyType": "HASH" }],
        "AttributeDefinitions": [{ "AttributeName": "id", "AttributeType": "S" }],
        "StreamSpecification": { "StreamEnabled": true, "StreamViewType": "NEW_AND_OLD_IMAGES" },
    });
    on_table(&stack, "CreateTable", table).await;
    let on_stream = async |action: &str, mut input: Value| {
        input["StreamName"] = "clicks".into();
        call(&stack, KinesisTransport::SERVICE, &format!("Kinesis_20131202.{action}"), input).await;
    };
    on_stream("CreateStream", json!({ "ShardCount": 2 })).await;
    let routes = format!(
        "{routes}---\n{}",
        example("clickstream/routes.yaml").replace("id: out", "id: buys").replace("[out]", "[buys]")
    );
    stack.apply(&routes).says(&["no_trigger", "stream/clicks"]);
    stack.pontoon("doctor").exits(1).says(&["error no_trigger", "table/orders/stream"]);
    stack.pontoon("status").says(&["order-status", "no_trigger", "table/orders"]);
    attach_and_apply(&stack, &routes).await;
    stack.pontoon("status").says(&["order-status", "running"]);
    stack.pontoon("doctor").exits(0).says(&["0 errors, 0 warnings"]);

    for status in ["placed", "placed", "paid"] {
        let item =
            json!({ "id": { "S": "A-1" }, "status": { "S": status }, "total": { "N": "12345678901234567890.25" } });
        on_table(&stack, "PutItem", json!({ "Item": item })).await;
    }
    let out = stack.own_queue("SampleOutQueue");
    let change = |from, to| format!(r#"{{"order":"A-1","from":{from},"to":"{to}","total":12345678901234567890.25}}"#);
    assert_eq!(out.receive_bodies(2).await, [change("null", "placed"), change("\"placed\"", "paid")]);
    on_stream("PutRecord", json!({ "PartitionKey": "user-7", "Data": "eyJhY3Rpb24iOiJidXkifQ==" })).await;
    assert_eq!(out.receive_bodies(1).await, [r#"{"action":"buy"}"#]);

    let triggers = stack.triggers(Function::Ingress).await;
    let (_, id) = triggers.iter().find(|(arn, _)| arn.ends_with("stream/clicks")).unwrap();
    stack.lambda.update_event_source_mapping().uuid(id).maximum_retry_attempts(3).send().await.unwrap();
    stack.pontoon("doctor").says(&["warning stream_retries", "stream/clicks"]);
    stack.apply(&example("table-changes/routes.yaml"));
    stack.pontoon("doctor").exits(1).says(&["error no_route", "stream/clicks"]);
}

/// Hands `shard` to ingress as Lambda would, which the emulator does not: everything from the lowest sequence number
/// that the reply lists comes again. Gives how many records the checkpoint has passed after `invocations`.
async fn poll(ingress: &FunctionProcess, shard: &[Value], invocations: usize) -> usize {
    let mut checkpoint = 0;
    for _ in 0..invocations {
        let batch = &shard[checkpoint..shard.len().min(checkpoint + 10)];
        if batch.is_empty() {
            break;
        }
        let Ok(reply) = ingress.invoke(&event(batch.to_vec())).await else { continue };
        let place = |number: &str| {
            batch.iter().position(|it| it["kinesis"]["sequenceNumber"] == number).expect("a record of the batch")
        };
        checkpoint += held(&reply).into_iter().map(place).min().unwrap_or(batch.len());
    }
    checkpoint
}

#[tokio::test(flavor = "multi_thread")]
async fn a_poison_record_and_a_failing_key_block_no_shard_and_each_key_keeps_its_order() {
    let (stack, is_well) = (Deployment::new().deploy().await, Arc::new(AtomicBool::new(false)));
    let seen = is_well.clone();
    let endpoint = Webhook::start(move |call| match &*call.body {
        "poison" => (400, Duration::ZERO),
        _ => (if call.path == "/sick" && !seen.load(Ordering::SeqCst) { 503 } else { 200 }, Duration::ZERO),
    });
    let endpoint = endpoint.await;
    let routes = format!(
        "receivers: [{{ id: in, transport: kinesis, options: {{ stream_name: clicks }} }}]
senders: [{{ id: out, transport: http, options: {{ url: '{}' }} }}]
bindings: [{{ id: to-out, sender_id: out, address: '{{meta.kinesis.partition_key}}' }}]
routes: [{{ id: r, receiver_id: in, bindings: [to-out], policy: {{ backoff: {{ max_interval: 2s }} }} }}]",
        endpoint.url
    );
    let mut shard = Vec::from_iter((0..38).map(|nth| kinesis_record(nth, ["sick", "well"][nth % 2], nth.to_string())));
    shard.push(kinesis_record(38, "well", "poison"));
    shard.push(kinesis_record(39, "outer", aggregate(&[("sick", "38"), ("well", "39")])));
    let ingress = stack.spawn(Function::Ingress).await;
    assert_eq!(poll(&ingress, &shard, 2).await, 0, "with no config, nothing may pass");

    stack.apply(&routes);
    assert_eq!(poll(&ingress, &shard, 4).await, 40);
    let accepted = |path: &str| {
        Vec::from_iter(
            endpoint.accepted().iter().filter(|call| call.path == path).map(|call| call.body.parse::<usize>().unwrap()),
        )
    };
    assert_eq!((accepted("/well"), accepted("/sick")), (Vec::from_iter((1..40).step_by(2)), vec![]));
    assert_eq!(stack.await_dead_letters("r", 1).await[0]["body"], "poison");
    stack.pontoon("durable list").says(&["@parked", "20"]);

    is_well.store(true, Ordering::SeqCst);
    eventually("the parked records", async || {
        stack.invoke(Function::Drainer, &json!({})).await.unwrap();
        (accepted("/sick").len() >= 20).then_some(())
    })
    .await;
    assert_eq!(accepted("/sick"), Vec::from_iter((0..40).step_by(2)));
}
