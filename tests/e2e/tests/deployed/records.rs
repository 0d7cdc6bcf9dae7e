//! Events that the emulator never sends, given to the real ingress binary.

use pontoon_e2e::event::{event, held, record};
use pontoon_e2e::paths::example;
use pontoon_e2e::{Deployment, Function};
use serde_json::{Value, json};

#[tokio::test(flavor = "multi_thread")]
async fn an_odd_record_leaves_the_others_alone() {
    let stack = Deployment::new().deploy().await;
    let (ingress, queue) = (stack.spawn(Function::Ingress).await, stack.own_queue("IngressQueue").arn());
    let with = |id: &str, pointer: &str, value: Value| {
        let mut record = record(&queue, json!({ "id": id }));
        *record.pointer_mut(pointer).unwrap() = value;
        record
    };
    let early = record(&queue, "before any config");
    assert_eq!(held(&ingress.invoke(&event([early.clone()])).await.unwrap()), [&early["messageId"]]);
    stack.put_routes("starter", &example("starter/routes.yaml")).await;

    let traceparent =
        json!({ "DataType": "String", "StringValue": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01" });
    let traced = with("traced", "/messageAttributes", json!({ "traceparent": traceparent }));
    let stray = with("stray", "/eventSourceARN", "arn:aws:sqs:us-east-1:000000000000:unknown".into());
    let widest =
        Value::from_iter((0..10).map(|nth| (format!("h{nth}"), json!({ "dataType": "String", "stringValue": "x" }))));
    let mut largest = with("largest", "/messageAttributes", widest);
    largest["body"] = "é".repeat(524_000).into();
    largest["md5OfMessageAttributes"] = Value::Null;
    let records = [
        traced,
        with("null-attributes", "/messageAttributes", Value::Null),
        with(
            "null-value",
            "/messageAttributes",
            json!({ "n": { "dataType": "Number", "stringValue": "1", "binaryValue": null } }),
        ),
        with("unreadable", "/body", json!(7)),
        json!("not even a record"),
        stray.clone(),
        largest.clone(),
    ];
    assert_eq!(held(&ingress.invoke(&event(records)).await.unwrap()), [&stray["messageId"]]);
    assert!(ingress.logs().iter().any(|line| line["reason"] == "no_route" && line["message_id"] == stray["messageId"]));

    let sent = stack.own_queue("SampleOutQueue").receive(3).await;
    let traced = sent.iter().find(|message| message.body().unwrap().contains("traced")).unwrap();
    assert_eq!(traced.message_attributes().unwrap()["traceparent"].string_value(), traceparent["StringValue"].as_str());
    let letters = stack.dead_letters(&json!({})).await;
    assert_eq!(letters.iter().filter(|letter| letter["reason"] == "unreadable").count(), 2);
    assert!(letters.iter().any(|it| it["body"] == largest["body"] && it["headers"].as_object().unwrap().len() == 10));

    assert_eq!(ingress.invoke(&json!({ "hello": 1 })).await.unwrap_err()["errorType"], "InvalidEvent");
    assert_eq!(
        stack.invoke(Function::Redrive, &json!({ "acton": "list" })).await.unwrap_err()["errorType"],
        "InvalidRequest"
    );
}
