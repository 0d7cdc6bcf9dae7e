//! Functions, state machines, streams and buckets as destinations, and look-ups in a function and a table.

use std::fs;
use std::sync::Arc;

use aws_config::SdkConfig;
use aws_sdk_lambda::types::{FunctionCode, Runtime};
use aws_sdk_sqs::config::{Credentials, SharedCredentialsProvider};
use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_aws::{DynamoDbOrigins, FirehoseTransport, KinesisTransport, StepFunctionsTransport};
use pontoon_e2e::cli::Ran;
use pontoon_e2e::objects::Bucket;
use pontoon_e2e::{Deployment, Outgoing, Queue, Stack, eventually};
use pontoon_signed::services::iam;
use pontoon_signed::{Client, Form, Request, Service};
use serde_json::{Value, json};

use crate::attach::attach_and_apply;

const ANY_ROLE: &str = "arn:aws:iam::000000000000:role/service";
const MACHINE: &str = "arn:aws:states:us-east-1:000000000000:stateMachine:fulfil";
const PARTNER_ACCOUNT: &str = "222222222222";

/// `score` answers a look-up. `keep` notes each event in the file `EVENTS`, unless it calls the event poison. It says
/// that in the error's text, since the emulator loses an error's name.
const HANDLERS: &str = r#"
import json

def score(event, context):
    return {"risk": event["id"] * 10}

def keep(event, context):
    if event["id"] == 3:
        raise ValueError("PoisonMessage: order 3 has no items")
    with open("EVENTS", "a") as events:
        events.write(json.dumps(event) + "\n")
"#;

pub async fn call(stack: &Stack, service: Service, target: &str, input: Value) -> Value {
    let client = Client::new(Arc::new(stack.config.clone()), &service);
    let reply = client.send(Request::json(target, &input)).await.unwrap_or_else(|error| panic!("{target}: {error:?}"));
    serde_json::from_slice(reply.body().bytes().unwrap()).unwrap_or_default()
}

/// A role that `trusted` may assume, and that may do anything.
async fn create_role(config: &SdkConfig, name: &str, trusted: Value) {
    let iam = Client::new(Arc::new(config.clone()), &iam::SERVICE);
    let document = |statement| json!({ "Version": "2012-10-17", "Statement": [statement] }).to_string();
    let (mut role, mut policy) = (Form::new("CreateRole", "2010-05-08"), Form::new("PutRolePolicy", "2010-05-08"));
    role.field("RoleName", name).field("AssumeRolePolicyDocument", &*document(trusted));
    let anything = document(json!({ "Effect": "Allow", "Action": "*", "Resource": "*" }));
    policy.field("RoleName", name).field("PolicyName", "all").field("PolicyDocument", &*anything);
    for form in [role, policy] {
        iam.send(Request::query(form)).await.unwrap();
    }
}

async fn create_destinations(stack: &Stack) {
    let services = ["firehose.amazonaws.com", "lambda.amazonaws.com", "states.amazonaws.com"];
    let trusted = json!({ "Effect": "Allow", "Principal": { "Service": services }, "Action": "sts:AssumeRole" });
    create_role(&stack.config, "service", trusted).await;

    let folder = stack.emulator.scratch();
    stack.write("handlers.py", &HANDLERS.replace("EVENTS", folder.join("events").to_str().unwrap()));
    let mut zip = stack.emulator.command("python3");
    Ran::of(zip.current_dir(folder).args(["-m", "zipfile", "-c", "code.zip", "handlers.py"])).exits(0);
    for name in ["score", "keep"] {
        let code = FunctionCode::builder().zip_file(fs::read(folder.join("code.zip")).unwrap().into()).build();
        let function = stack.lambda.create_function().function_name(name).runtime(Runtime::Python312).role(ANY_ROLE);
        function.handler(format!("handlers.{name}")).timeout(30).code(code).send().await.unwrap();
    }

    let definition = json!({ "StartAt": "Done", "States": { "Done": { "Type": "Succeed" } } }).to_string();
    let machine = json!({ "name": "fulfil", "definition": definition, "roleArn": ANY_ROLE });
    call(stack, StepFunctionsTransport::SERVICE, "AWSStepFunctions.CreateStateMachine", machine).await;
    let stream = json!({ "StreamName": "test-orders", "ShardCount": 1 });
    call(stack, KinesisTransport::SERVICE, "Kinesis_20131202.CreateStream", stream).await;
    let to_bucket = json!({ "BucketARN": "arn:aws:s3:::hosed", "RoleARN": ANY_ROLE });
    let hose = json!({ "DeliveryStreamName": "orders", "ExtendedS3DestinationConfiguration": to_bucket });
    call(stack, FirehoseTransport::SERVICE, "Firehose_20150804.CreateDeliveryStream", hose).await;

    let table = json!({
        "TableName": "customers", "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": [{ "AttributeName": "id", "KeyType": "HASH" }],
        "AttributeDefinitions": [{ "AttributeName": "id", "AttributeType": "N" }],
    });
    call(stack, DynamoDbOrigins::SERVICE, "DynamoDB_20120810.CreateTable", table).await;
    let item = json!({ "TableName": "customers", "Item": { "id": { "N": "7" }, "name": { "S": "Ada" } } });
    call(stack, DynamoDbOrigins::SERVICE, "DynamoDB_20120810.PutItem", item).await;
}

/// A queue in another account, and a role there that the stack's account may assume with an external id.
async fn create_partner(stack: &Stack) -> Queue {
    // The emulator takes an access key of twelve digits for an account's id.
    let credentials = SharedCredentialsProvider::new(Credentials::new(PARTNER_ACCOUNT, "test", None, None, "tests"));
    let config = stack.config.to_builder().credentials_provider(credentials).build();
    let trusted = json!({
        "Effect": "Allow", "Principal": { "AWS": "arn:aws:iam::000000000000:root" }, "Action": "sts:AssumeRole",
        "Condition": { "StringEquals": { "sts:ExternalId": "shop-7" } },
    });
    create_role(&config, "from-shop", trusted).await;
    Queue::create(&aws_sdk_sqs::Client::new(&config), "inbox").await
}

async fn kinesis_bodies(stack: &Stack) -> Vec<Value> {
    let from =
        json!({ "StreamName": "test-orders", "ShardId": "shardId-000000000000", "ShardIteratorType": "TRIM_HORIZON" });
    let iterator = call(stack, KinesisTransport::SERVICE, "Kinesis_20131202.GetShardIterator", from).await;
    let read = call(stack, KinesisTransport::SERVICE, "Kinesis_20131202.GetRecords", iterator).await;
    let body =
        |record: &Value| serde_json::from_slice(&BASE64_STANDARD.decode(record["Data"].as_str().unwrap()).unwrap());
    read["Records"].as_array().unwrap().iter().map(|record| body(record).unwrap()).collect()
}

const ROUTES: &str = r#"
receivers: [{ id: in, transport: sqs, options: { queue: ingress_fifo } }]
processors:
  - { id: who, type: lookup, options: { dynamodb: { table_name: customers, key: { id: "{$.customer}" } }, target: customer } }
  - { id: score, type: lookup, options: { lambda: { function_name: score, payload: "{ id }" }, target: score } }
senders:
  - { id: function, transport: lambda, options: { function_name: keep } }
  - { id: machine, transport: step_functions, options: { state_machine_arn: fulfil } }
  - { id: stream, transport: kinesis, options: { stream_name: test-orders } }
  - { id: hose, transport: firehose, options: { delivery_stream_name: orders } }
  - { id: lake, transport: s3, options: { bucket: lake } }
  - id: partner
    transport: sqs
    options: { queue_name: inbox, role_arn: "arn:aws:iam::222222222222:role/from-shop", external_id: shop-7 }
routes:
  - id: orders
    receiver_id: in
    delivery_mode: shared_outbox
    dispatch_mode: fan_out
    processors: [who, score]
    bindings: [function, machine, stream, hose, lake, partner]
"#;

#[tokio::test(flavor = "multi_thread")]
async fn what_attach_allows_is_enough_for_every_sender_and_look_up_and_a_key_stays_in_order() {
    let stack = Deployment::new().deploy().await;
    stack.apply(ROUTES).says(&[
        "DestinationArns=",
        "table/customers",
        "function:score",
        "role/from-shop",
        "lake/lake/*",
    ]);
    let missing = stack.pontoon("doctor --json").exits(1).stdout;
    assert_eq!(missing.matches("destination_missing").count(), 7, "{missing}");

    let (lake, hosed) = (Bucket::create(&stack.config, "lake").await, Bucket::create(&stack.config, "hosed").await);
    create_destinations(&stack).await;
    let inbox = create_partner(&stack).await;
    stack.pontoon("doctor").exits(1).says(&["IAM denies sts:AssumeRole"]).says(&["7 errors"]);
    attach_and_apply(&stack, ROUTES).await;
    stack.pontoon("doctor").exits(0).says(&["0 errors, 0 warnings"]);

    let orders = (1..=5).map(|id| Outgoing::new(json!({ "id": id, "customer": "7" })).group("g"));
    stack.own_queue("IngressFifoQueue").send(orders).await;
    let order = |id: u32| json!({ "id": id, "customer": { "id": 7, "name": "Ada" }, "score": { "risk": id * 10 } });
    let (all, parse) = ([1, 2, 3, 4, 5].map(order), |text: &str| serde_json::from_str::<Value>(text).unwrap());
    arrive("the stream", &all, async || kinesis_bodies(&stack).await).await;
    arrive("the bucket", &all, async || lake.bodies().await.iter().map(|body| parse(body)).collect()).await;
    let events = async || {
        fs::read_to_string(stack.emulator.scratch().join("events")).unwrap_or_default().lines().map(parse).collect()
    };
    arrive("the function", &[1, 2, 4, 5].map(order), events).await;
    let letter = &stack.await_dead_letters("orders", 1).await[0];
    assert!(
        letter["binding"] == "function" && letter["error"].as_str().unwrap().ends_with("order 3 has no items"),
        "{letter}"
    );

    // These three keep no order.
    let sorted = |mut orders: Vec<Value>| {
        orders.sort_by_key(|order| order["id"].as_u64());
        orders
    };
    arrive("Firehose", &all, async || sorted(hosed.objects().await.into_iter().flat_map(|(_, lines)| lines).collect()))
        .await;
    assert_eq!(sorted(inbox.receive_bodies(5).await.iter().map(|body| parse(body)).collect()), all);
    let inputs = async || {
        let (states, mut inputs) = (StepFunctionsTransport::SERVICE, Vec::new());
        let listed =
            call(&stack, states, "AWSStepFunctions.ListExecutions", json!({ "stateMachineArn": MACHINE })).await;
        for execution in listed["executions"].as_array().unwrap() {
            let arn = json!({ "executionArn": execution["executionArn"] });
            inputs.push(parse(
                call(&stack, states, "AWSStepFunctions.DescribeExecution", arn).await["input"].as_str().unwrap(),
            ));
        }
        sorted(inputs)
    };
    arrive("the state machine", &all, inputs).await;
}

async fn arrive(place: &str, expected: &[Value], look: impl AsyncFn() -> Vec<Value>) {
    let found = eventually(place, async || Some(look().await).filter(|found| found.len() >= expected.len())).await;
    assert_eq!(found, expected, "in {place}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fifo_group_on_direct_hold_waits_for_its_bucket_and_then_shares_objects() {
    let stack = Deployment::new().parameter("DestinationArns", "arn:aws:s3:::lake/lake/*").deploy().await;
    stack.apply(
        "receivers: [{ id: in, transport: sqs, options: { queue: ingress_fifo } }]
senders: [{ id: lake, transport: s3, options: { bucket: lake } }]
routes: [{ id: orders, receiver_id: in, bindings: [lake] }]",
    );
    let (queue, bodies) =
        (stack.own_queue("IngressFifoQueue"), Vec::from_iter((0..30).map(|id| format!("line\n{id}"))));
    queue.send(bodies.iter().map(|body| Outgoing::new(body).group("g"))).await;
    let is_refused = || json!(stack.logs(pontoon_e2e::Function::Ingress)).to_string().contains("NoSuchBucket");
    eventually("a refusal", async || is_refused().then_some(())).await;
    let lake = Bucket::create(&stack.config, "lake").await;
    queue.await_empty().await;
    assert_eq!(lake.bodies().await, bodies);
    assert!(lake.objects().await.len() < 10);
}
