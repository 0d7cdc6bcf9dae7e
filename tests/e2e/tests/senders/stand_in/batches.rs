//! The services that take ten messages at once, and answer for each inside a 200.

use std::collections::BTreeMap;

use axum::Json;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::Header;
use reqwest::Url;
use serde_json::{Value, json};

use super::{Answer, Call, Received, Refusal, Stop, World, limits};

fn text(value: &Value) -> String {
    value.as_str().expect("a string").to_owned()
}

fn entries(request: &Value) -> &[Value] {
    request["Entries"].as_array().expect("entries")
}

fn attribute(data_type: Option<&str>, string: Option<&str>, binary: Option<&str>) -> Header {
    let binary = || BASE64_STANDARD.decode(binary.expect("a value")).expect("base64");
    Header::new(data_type.expect("a type"), string.map_or_else(binary, Vec::from))
}

pub fn sqs(world: &mut World, call: &Call) -> Answer {
    let request = call.json();
    let read = |entry: &Value| {
        let attributes = entry["MessageAttributes"].as_object().into_iter().flatten().map(|(name, value)| {
            let [data_type, string, binary] = ["DataType", "StringValue", "BinaryValue"].map(|key| value[key].as_str());
            (name.clone(), attribute(data_type, string, binary))
        });
        let target = text(&request["QueueUrl"]).rsplit('/').take(1).collect();
        Received {
            target,
            body: text(&entry["MessageBody"]).into(),
            headers: attributes.collect(),
            ..Received::default()
        }
        .with("MessageGroupId", entry["MessageGroupId"].as_str())
        .with("MessageDeduplicationId", entry["MessageDeduplicationId"].as_str())
        .with("DelaySeconds", entry["DelaySeconds"].as_u64().map(|seconds| seconds.to_string()).as_deref())
        .with("TraceHeader", entry["MessageSystemAttributes"]["AWSTraceHeader"]["StringValue"].as_str())
    };
    let messages: Vec<_> = entries(&request).iter().map(read).collect();
    if let Some(limit) = world.queue_limit.filter(|limit| messages.iter().any(|message| limits::size(message) > *limit))
    {
        let reason = format!("One or more parameters are invalid. Reason: Message must be shorter than {limit} bytes.");
        return Err(Stop::Refuse(Refusal::new(400, "InvalidParameterValue").saying(reason)));
    }
    let (mut successful, mut failed) = (Vec::new(), Vec::new());
    // Backwards, because results match entries by id and not by position.
    for (entry, fate) in entries(&request).iter().zip(world.take(messages, limits::sqs)?).rev() {
        match fate {
            Some(Ok(())) => successful.push(json!({ "Id": entry["Id"], "MessageId": "m", "MD5OfMessageBody": "" })),
            Some(Err(Refusal { status, code, message, .. })) => {
                failed
                    .push(json!({ "Id": entry["Id"], "Code": code, "Message": message, "SenderFault": status < 500 }));
            }
            None => {}
        }
    }
    Ok(Json(json!({ "Successful": successful, "Failed": failed })).into_response())
}

pub fn sns(world: &mut World, call: &Call) -> Answer {
    let form = Url::parse(&format!("http://127.0.0.1/?{}", String::from_utf8_lossy(&call.body))).expect("a form");
    let form: BTreeMap<_, _> = form.query_pairs().into_owned().collect();
    let (mut ids, mut messages) = (Vec::new(), Vec::new());
    for number in 1.. {
        let get =
            |key: &str| form.get(&format!("PublishBatchRequestEntries.member.{number}.{key}")).map(String::as_str);
        let Some(id) = get("Id") else { break };
        let attributes = (1..).map_while(|index| {
            let part = |key: &str| get(&format!("MessageAttributes.entry.{index}.{key}"));
            let name = part("Name")?.to_owned();
            Some((name, attribute(part("Value.DataType"), part("Value.StringValue"), part("Value.BinaryValue"))))
        });
        let body = get("Message").unwrap_or_default().to_owned().into();
        let message =
            Received { target: form["TopicArn"].clone(), body, headers: attributes.collect(), ..Received::default() };
        let fields = ["Subject", "MessageGroupId", "MessageDeduplicationId"];
        let message = fields.into_iter().fold(message, |message, name| message.with(name, get(name)));
        messages.push(message.with("TraceHeader", call.header("x-amzn-trace-id")));
        ids.push(id);
    }
    let (mut successful, mut failed) = (String::new(), String::new());
    for (id, fate) in ids.into_iter().zip(world.take(messages, limits::sns)?).rev() {
        match fate {
            Some(Ok(())) => successful += &format!("<member><Id>{id}</Id><MessageId>m</MessageId></member>"),
            Some(Err(Refusal { code, message, .. })) => {
                failed += &format!("<member><Id>{id}</Id><Code>{code}</Code><Message>{message}</Message></member>");
            }
            None => {}
        }
    }
    let result = format!("<Successful>{successful}</Successful><Failed>{failed}</Failed>");
    Ok(format!("<PublishBatchResponse><PublishBatchResult>{result}</PublishBatchResult></PublishBatchResponse>")
        .into_response())
}

pub fn eventbridge(world: &mut World, call: &Call) -> Answer {
    let read = |entry: &Value| {
        let resources: Vec<_> = entry["Resources"].as_array().into_iter().flatten().map(text).collect();
        let event = Received {
            target: text(&entry["EventBusName"]),
            body: text(&entry["Detail"]).into(),
            ..Received::default()
        };
        let event = event.with("Resources", Some(&resources.join(" ")));
        ["Source", "DetailType", "TraceHeader"]
            .into_iter()
            .fold(event, |event, name| event.with(name, entry[name].as_str()))
    };
    let fates = world.take(entries(&call.json()).iter().map(read).collect(), limits::eventbridge)?;
    let failures = fates.iter().flatten().filter(|fate| fate.is_err()).count();
    let results = fates.into_iter().flatten().map(|fate| match fate {
        Ok(()) => json!({ "EventId": "e" }),
        Err(Refusal { code, message, .. }) => json!({ "ErrorCode": code, "ErrorMessage": message }),
    });
    Ok(Json(json!({ "FailedEntryCount": failures, "Entries": results.collect::<Vec<_>>() })).into_response())
}
