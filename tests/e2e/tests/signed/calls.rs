//! Each call's request, reply and errors.
//!
//! In the model's reply every member is present. A text is its member's name and a number is 7, unless the test gives
//! another value, or `null` to leave the member out.

use std::sync::Arc;
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_sdk_sqs::error::ProvideErrorMetadata;
use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_aws::{
    Aws, DynamoDbOrigins, EventBridgeTransport, FirehoseTransport, KinesisTransport, LambdaTransport, SigV4Signers,
    SignedClient, SnsTransport, SqsTransport, StepFunctionsTransport,
};
use pontoon_core::access::{Grant, Presence};
use pontoon_core::extension::{SenderType, Setup};
use pontoon_core::port::config::Resources;
use pontoon_core::port::lookup::{Answer, OriginType};
use pontoon_core::port::sender::Outgoing;
use pontoon_core::route::Stack;
use pontoon_core::time::SystemClock;
use pontoon_core::{Envelope, Header, Timestamp};
use pontoon_http::HttpTransport;
use pontoon_signed::services::cloudformation::describe_stack;
use pontoon_signed::services::iam::Iam;
use pontoon_signed::services::lambda::Lambda;
use pontoon_signed::services::s3::Bucket;
use pontoon_signed::services::ssm::Ssm;
use pontoon_testkit::MemoryResources;
use serde_json::{Value, json};

use crate::model::ask;
use crate::server::{Reply, Server};

/// Text that each protocol has to escape in its own way.
const AWKWARD: &str = "a b+c&d=é/%2F?<e>~*";
/// Stands for the test's own server, in a request that names it.
const ENDPOINT: &str = "{endpoint}";
const TOPIC: &str = "arn:aws:sns:us-east-1:000000000000:orders.fifo";
const BUS: &str = "arn:aws:events:us-east-1:000000000000:event-bus/orders";
/// The refusals that a call turns into an answer.
const ANSWERS: [&str; 5] =
    ["ExecutionAlreadyExists", "NoSuchKey", "NotFound", "ResourceNotFoundException", "StateMachineDoesNotExist"];

/// Checks that `call` sends what the model makes of `params`, and reports each of the operation's errors in the
/// service's words. Gives what it makes of the model's reply.
async fn check<T>(
    [service, operation]: [&str; 2],
    params: Value,
    values: Value,
    call: impl AsyncFn(&Aws) -> Result<T, String>,
) -> T {
    let server = Server::start().await;
    let aws = server.aws(RetryConfig::disabled()).await;
    let replies = ask(&json!({ "ask": "replies", "service": service, "operation": operation, "values": values }));
    for refusal in serde_json::from_value::<Vec<Reply>>(replies["errors"].clone()).unwrap() {
        server.reply([refusal.clone()]);
        match call(&aws).await {
            Err(error) => assert!(error.contains(&refusal.said), "{operation} said {error:?} for {}", refusal.said),
            Ok(_) => assert!(ANSWERS.iter().any(|code| refusal.said.starts_with(code)), "{}", refusal.said),
        }
    }
    server.reply([serde_json::from_value(replies["success"].clone()).unwrap()]);
    let output = call(&aws).await.unwrap_or_else(|error| panic!("{operation}: {error}"));
    let sent = server.sent().pop();
    let params: Value = serde_json::from_str(&params.to_string().replace(ENDPOINT, &server.url)).unwrap();
    let request =
        ask(&json!({ "ask": "request", "service": service, "operation": operation, "params": params, "sent": sent }));
    assert_eq!(request["sent"], request["expected"], "{operation}");
    output
}

/// For a batch call whose reply lists entries by id. Checks an entry that is accepted, and one that fails as `refusal`.
async fn check_batch(
    operation: [&str; 2],
    params: Value,
    refusal: &str,
    call: impl AsyncFn(&Aws) -> Result<(), String>,
) {
    check(operation, params.clone(), json!({ "Id": "0", "Failed": null }), &call).await;
    let refused = async |aws: &Aws| match call(aws).await {
        Err(error) if error == refusal => Ok(()),
        other => other.and(Err("the entry was taken for accepted".into())),
    };
    check(operation, params, json!({ "Id": "0", "Successful": null }), refused).await;
}

fn said(error: pontoon_signed::Error) -> String {
    error.code().zip(error.message()).map_or_else(|| format!("{error:?}"), |(code, text)| format!("{code}: {text}"))
}

async fn send(transport: impl SenderType, options: Value) -> Result<(), String> {
    let resources: Arc<dyn Resources> = Arc::new(MemoryResources::default());
    let options = serde_json::from_value(options).unwrap();
    let sender = transport.build(options, Setup::new("out", &Stack::offline(), &resources)).await.unwrap();
    let mut envelope = Envelope::new("m", json!({ "a": AWKWARD }).to_string(), Timestamp::default())
        .with_header("bytes", Header::new("Binary", "+/"))
        .with_header("count", Header::number(2));
    (envelope.subject, envelope.trace_header) = (Some("a <b>".into()), Some("Root=1-a".into()));
    sender.send(Outgoing::new("id", None, envelope)).await.map_err(|fault| fault.detail.into())
}

async fn probe(transport: impl SenderType, arn: &str) -> Result<Presence, String> {
    match transport.probe(&Grant::new(arn, []), &Stack::offline()).await.unwrap() {
        Presence::Unknown(cause) => Err(cause),
        presence => Ok(presence),
    }
}

#[tokio::test]
async fn sns() {
    let entry = json!({
        "Id": "0", "Message": json!({ "a": AWKWARD }).to_string(), "Subject": "a <b>",
        "MessageGroupId": "m", "MessageDeduplicationId": "id",
        "MessageAttributes": {
            "Subject": { "DataType": "String", "StringValue": "a <b>" },
            "bytes": { "DataType": "Binary", "BinaryValue": "+/" },
        },
    });
    let params = json!({ "TopicArn": TOPIC, "PublishBatchRequestEntries": [entry] });
    let options = json!({ "topic_arn": TOPIC, "forward_headers": ["Subject", "bytes"] });
    let publish = async |aws: &Aws| send(SnsTransport::new(aws), options.clone()).await;
    check_batch(["sns", "PublishBatch"], params, "sns:Publish: Code: Message", publish).await;

    let look = async |aws: &Aws| probe(SnsTransport::new(aws), TOPIC).await;
    assert_eq!(
        check(["sns", "GetTopicAttributes"], json!({ "TopicArn": TOPIC }), json!({}), look).await,
        Presence::Found
    );
}

#[tokio::test]
async fn sqs() {
    let entry = json!({
        "Id": "0", "MessageBody": json!({ "a": AWKWARD }).to_string(),
        "MessageGroupId": "m", "MessageDeduplicationId": "id",
        "MessageAttributes": {
            "count": { "DataType": "Number", "StringValue": "2" },
            "bytes": { "DataType": "Binary", "BinaryValue": "+/" },
        },
        "MessageSystemAttributes": { "AWSTraceHeader": { "DataType": "String", "StringValue": "Root=1-a" } },
    });
    let params = json!({ "QueueUrl": format!("{ENDPOINT}/000000000000/orders.fifo"), "Entries": [entry] });
    let options = json!({ "queue_name": "orders.fifo", "forward_headers": ["count", "bytes"] });
    let send = async |aws: &Aws| send(SqsTransport::new(aws), options.clone()).await;
    check_batch(["sqs", "SendMessageBatch"], params, "sqs:SendMessage: Code: Message", send).await;
}

#[tokio::test]
async fn eventbridge() {
    let entry = json!({
        "EventBusName": BUS, "Source": "shop", "DetailType": "order", "Detail": json!({ "a": AWKWARD }).to_string(),
        "Resources": ["arn:pontoon:bridge:::hops/0", "arn:pontoon:bridge:::id/id"], "TraceHeader": "Root=1-a",
    });
    let options = json!({ "event_bus_name": BUS, "source": "shop", "detail_type": "order", "verify_bus": false });
    let put = async |aws: &Aws| send(EventBridgeTransport::new(aws), options.clone()).await;
    check(["events", "PutEvents"], json!({ "Entries": [entry] }), json!({ "ErrorCode": null }), put).await;

    let refused = async |aws: &Aws| match put(aws).await {
        Err(error) if error == "events:PutEvents: ErrorCode: ErrorMessage" => Ok(()),
        other => other.and(Err("the entry was taken for accepted".into())),
    };
    check(["events", "PutEvents"], json!({ "Entries": [entry] }), json!({}), refused).await;

    let look = async |aws: &Aws| probe(EventBridgeTransport::new(aws), BUS).await;
    assert_eq!(check(["events", "DescribeEventBus"], json!({ "Name": BUS }), json!({}), look).await, Presence::Found);
}

#[tokio::test]
async fn kinesis_and_firehose() {
    let (body, stream) = (json!({ "a": AWKWARD }).to_string(), "arn:aws:kinesis:us-east-1:000000000000:stream/orders");
    let params = json!({ "StreamARN": stream, "Records": [{ "Data": body, "PartitionKey": "m" }] });
    let put = async |aws: &Aws| send(KinesisTransport::new(aws), json!({ "stream_name": "orders" })).await;
    check(["kinesis", "PutRecords"], params, json!({ "ErrorCode": null }), put).await;
    let look = async |aws: &Aws| probe(KinesisTransport::new(aws), stream).await;
    assert_eq!(
        check(["kinesis", "DescribeStreamSummary"], json!({ "StreamARN": stream }), json!({}), look).await,
        Presence::Found
    );

    let params = json!({ "DeliveryStreamName": "orders", "Records": [{ "Data": body + "\n" }] });
    let put = async |aws: &Aws| send(FirehoseTransport::new(aws), json!({ "delivery_stream_name": "orders" })).await;
    check(["firehose", "PutRecordBatch"], params.clone(), json!({ "ErrorCode": null }), put).await;
    let refused = async |aws: &Aws| match put(aws).await {
        Err(error) if error == "firehose:PutRecordBatch: ErrorCode: ErrorMessage" => Ok(()),
        other => other.and(Err("the entry was taken for accepted".into())),
    };
    check(["firehose", "PutRecordBatch"], params, json!({}), refused).await;
    let stream = "arn:aws:firehose:us-east-1:000000000000:deliverystream/orders";
    let look = async |aws: &Aws| probe(FirehoseTransport::new(aws), stream).await;
    let (params, values) = (json!({ "DeliveryStreamName": "orders" }), json!({ "DeliveryStreamType": "MSKAsSource" }));
    assert!(matches!(
        check(["firehose", "DescribeDeliveryStream"], params, values, look).await,
        Presence::Faulty { .. }
    ));
}

#[tokio::test]
async fn step_functions() {
    let machine = "arn:aws:states:us-east-1:000000000000:stateMachine:orders";
    let (alias, input) = (format!("{machine}:live"), json!({ "a": AWKWARD }).to_string());
    let params = json!({ "stateMachineArn": alias, "name": "id", "input": input, "traceHeader": "Root=1-a" });
    let start = async |aws: &Aws| send(StepFunctionsTransport::new(aws), json!({ "state_machine_arn": alias })).await;
    check(["stepfunctions", "StartExecution"], params, json!({}), start).await;
    let look = async |aws: &Aws| probe(StepFunctionsTransport::new(aws), &alias).await;
    let params = json!({ "stateMachineArn": machine, "includedData": "METADATA_ONLY" });
    assert_eq!(check(["stepfunctions", "DescribeStateMachine"], params, json!({}), look).await, Presence::Found);
}

#[tokio::test]
async fn dynamodb() {
    let (server, resources) = (Server::start().await, Arc::new(MemoryResources::default()) as Arc<dyn Resources>);
    let described = json!({ "AttributeName": "id", "AttributeType": "S" });
    let reply = |operation, values| {
        let replies =
            ask(&json!({ "ask": "replies", "service": "dynamodb", "operation": operation, "values": values }));
        serde_json::from_value(replies["success"].clone()).unwrap()
    };
    server.reply([reply("DescribeTable", described), reply("GetItem", json!({ "Item": { "id": { "S": "m" } } }))]);
    let options = serde_json::from_value(json!({ "table_name": "t", "key": { "id": "{id}" } })).unwrap();
    let origins = DynamoDbOrigins::new(&server.aws(RetryConfig::disabled()).await);
    let origin = origins.build(options, Setup::new("p", &Stack::offline(), &resources)).await.unwrap();
    let answer = origin.question(&Envelope::new("m", "", Timestamp::default())).unwrap().call.await;
    assert_eq!(answer, Ok(Answer::Found(r#"{"id":"m"}"#.into())));

    let get = json!({ "TableName": "t", "Key": { "id": { "S": "m" } }, "ConsistentRead": true });
    for ((operation, params), sent) in
        [("DescribeTable", json!({ "TableName": "t" })), ("GetItem", get)].into_iter().zip(server.sent())
    {
        let request = ask(
            &json!({ "ask": "request", "service": "dynamodb", "operation": operation, "params": params, "sent": sent }),
        );
        assert_eq!(request["sent"], request["expected"], "{operation}");
    }
}

#[tokio::test]
async fn an_http_request_is_signed_as_botocore_signs_it() {
    let server = Server::start().await;
    let signers = Arc::new(SigV4Signers::new(&server.aws(RetryConfig::disabled()).await));
    for service in ["execute-api", "aoss", "s3"] {
        server.reply([Reply::new(200, "")]);
        let options = json!({ "url": format!("{}/a%20b/é?x=1%2B2&a", server.url), "auth": { "type": "sigv4", "service": service } });
        send(HttpTransport::new(Arc::new(SystemClock)).with_signers(signers.clone()), options).await.unwrap();
        let both = ask(&json!({ "ask": "signatures", "service": service, "sent": server.sent().pop() }));
        assert_eq!(both[0], both[1], "{service}");
    }
}

#[tokio::test]
async fn s3() {
    let key = format!("/a//../{AWKWARD}");
    let bucket = |aws: &Aws| Bucket::new(aws.settings(None), "bucket");
    let object = json!({ "Bucket": "bucket", "Key": key });

    let put = async |aws: &Aws| {
        let headers = [("content-type", "application/json"), ("x-amz-meta-v", "1")];
        bucket(aws).put_object(&key, "123456789".into(), &headers).await.map_err(said)
    };
    // The checksum is CRC-32's published check value.
    let params = json!({
        "Bucket": "bucket", "Key": key, "Body": "123456789", "ChecksumCRC32": "y/Q5Jg==",
        "ContentType": "application/json", "Metadata": { "v": "1" },
    });
    check(["s3", "PutObject"], params, json!({}), put).await;

    let get = async |aws: &Aws| bucket(aws).get_object(&key).await.map_err(said);
    let got = check(["s3", "GetObject"], object.clone(), json!({}), get).await.unwrap();
    assert_eq!((got.size, got.content.collect().await.unwrap().to_vec()), (Some(7), b"payload".into()));

    let delete = async |aws: &Aws| bucket(aws).delete_object(&key).await.map_err(said);
    check(["s3", "DeleteObject"], object, json!({}), delete).await;

    let part = async |aws: &Aws| bucket(aws).get_range(&key, Some(3..10)).await.map_err(said);
    let params = json!({ "Bucket": "bucket", "Key": key, "Range": "bytes=3-9" });
    assert!(check(["s3", "GetObject"], params, json!({}), part).await.is_some());

    let page = async |aws: &Aws| bucket(aws).list_page("a/", AWKWARD, Some(AWKWARD), 5).await.map_err(said);
    let params = json!({ "Bucket": "bucket", "Prefix": "a/", "StartAfter": AWKWARD, "ContinuationToken": AWKWARD, "MaxKeys": 5 });
    let page = check(["s3", "ListObjectsV2"], params, json!({}), page).await;
    assert_eq!((page.contents[0].size, page.next_continuation_token.unwrap()), (7, "NextContinuationToken".into()));

    let list = async |aws: &Aws| bucket(aws).list_objects(AWKWARD, 5).await.map_err(said);
    let params = json!({ "Bucket": "bucket", "Prefix": AWKWARD, "MaxKeys": 5 });
    assert_eq!(check(["s3", "ListObjectsV2"], params, json!({ "Key": key }), list).await, [key]);
}

#[tokio::test]
async fn ssm() {
    let ssm = |aws: &Aws| Ssm::new(aws.settings(None));
    let get = async |aws: &Aws| ssm(aws).get_parameter("/a").await.map_err(said);
    let params = json!({ "Name": "/a", "WithDecryption": true });
    let found = check(["ssm", "GetParameter"], params, json!({ "Type": "SecureString" }), get).await.unwrap();
    assert_eq!((found.is_secure(), found.modified_millis(), found.version), (true, Some(1500), 7));
    assert_eq!((found.name.unwrap(), found.value.unwrap()), ("Name".into(), "Value".into()));

    let list = async |aws: &Aws| ssm(aws).get_parameters_by_path("/a", Some(AWKWARD)).await.map_err(said);
    let params = json!({ "Path": "/a", "Recursive": true, "NextToken": AWKWARD });
    let page = check(["ssm", "GetParametersByPath"], params, json!({}), list).await;
    assert_eq!((page.parameters.unwrap().len(), page.next_token.unwrap()), (1, "NextToken".into()));

    let put = async |aws: &Aws| ssm(aws).put_parameter("/a", AWKWARD).await.map_err(said);
    let params = json!({ "Name": "/a", "Value": AWKWARD, "Type": "String", "Overwrite": true });
    check(["ssm", "PutParameter"], params, json!({}), put).await;

    let delete = async |aws: &Aws| ssm(aws).delete_parameters(&["/a".into()]).await.map_err(said);
    check(["ssm", "DeleteParameters"], json!({ "Names": ["/a"] }), json!({}), delete).await;
}

#[tokio::test]
async fn lambda() {
    let (lambda, name) = (|aws: &Aws| Lambda::new(aws.settings(None)), "arn:aws:lambda:us-east-1:0:function:f:$LATEST");
    let get = async |aws: &Aws| lambda(aws).get_function_configuration(name).await.map_err(said);
    let function = check(["lambda", "GetFunctionConfiguration"], json!({ "FunctionName": name }), json!({}), get).await;
    assert_eq!((function.variable("key").unwrap().as_str(), function.timeout), ("Variables", Some(7)));
    assert_eq!(function.role.unwrap(), "Role");

    // The reply has a marker, so a second page is asked for.
    let list = async |aws: &Aws| lambda(aws).list_event_source_mappings(name).await.map_err(said);
    let params = json!({ "FunctionName": name, "Marker": AWKWARD });
    let values = json!({ "NextMarker": AWKWARD, "FunctionResponseTypes": ["ReportBatchItemFailures"] });
    let mappings = check(["lambda", "ListEventSourceMappings"], params, values, list).await;
    let [first, _] = &mappings[..] else { panic!("{} mappings", mappings.len()) };
    assert!(first.has_filter() && first.reports_batch_item_failures());
    let texts = [&first.uuid, &first.event_source_arn, &first.state].map(|text| text.as_deref().unwrap());
    assert_eq!((texts, first.maximum_batching_window_in_seconds), (["UUID", "EventSourceArn", "State"], Some(7)));

    let invoke = async |aws: &Aws| lambda(aws).invoke(name, "{}".into(), Duration::from_secs(60)).await.map_err(said);
    let invoked =
        check(["lambda", "Invoke"], json!({ "FunctionName": name, "Payload": "{}" }), json!({}), invoke).await;
    assert_eq!((invoked.payload, invoked.function_error.unwrap()), ("payload".into(), "FunctionError".into()));

    let options = json!({ "function_name": name, "forward_headers": ["count"] });
    let params = json!({
        "FunctionName": name, "Payload": json!({ "a": AWKWARD }).to_string(),
        "ClientContext": BASE64_STANDARD.encode(r#"{"custom":{"count":"2"}}"#),
    });
    let deliver = async |aws: &Aws| send(LambdaTransport::new(aws), options.clone()).await;
    check(["lambda", "Invoke"], params, json!({ "FunctionError": null }), deliver).await;
}

#[tokio::test]
async fn cloudformation() {
    let describe = async |aws: &Aws| describe_stack(aws.settings(None), "a").await.map_err(said);
    let values = json!({ "ParameterValue": format!(" {AWKWARD} "), "OutputValue": "" });
    let stack =
        check(["cloudformation", "DescribeStacks"], json!({ "StackName": "a" }), values, describe).await.unwrap();
    assert_eq!((&*stack.outputs["OutputKey"], &stack.parameters["ParameterKey"]), ("", &format!(" {AWKWARD} ")));
}

#[tokio::test]
async fn iam() {
    let (iam, role) = (|aws: &Aws| Iam::new(aws.settings(None)), "arn:aws:iam::000000000000:role/a");
    let simulate = async |aws: &Aws| iam(aws).simulate_principal_policy(role, "sns:Publish", TOPIC).await.map_err(said);
    let params = json!({ "PolicySourceArn": role, "ActionNames": ["sns:Publish"], "ResourceArns": [TOPIC] });
    for (decision, is_allowed) in [("allowed", true), ("implicitDeny", false)] {
        let values = json!({ "EvalDecision": decision });
        assert_eq!(check(["iam", "SimulatePrincipalPolicy"], params.clone(), values, simulate).await, Some(is_allowed));
    }
    let count = async |aws: &Aws| iam(aws).count_attached_role_policies("a").await.map_err(said);
    assert_eq!(check(["iam", "ListAttachedRolePolicies"], json!({ "RoleName": "a" }), json!({}), count).await, 1);
}

#[tokio::test]
async fn iot() {
    let host = async |aws: &Aws| SignedClient::iot(aws, "us-east-1").iot_data_host().await.map_err(|it| it.to_string());
    let params = json!({ "endpointType": "iot:Data-ATS" });
    assert_eq!(check(["iot", "DescribeEndpoint"], params, json!({}), host).await, "endpointAddress");
}
