//! The destinations that take one message in a request.

use std::collections::BTreeMap;

use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::Header;
use reqwest::Url;
use serde_json::Value;

use super::{Answer, Call, Received, Refusal, Stop, World, limits};

const HOOK_MAX_BYTES: usize = 1024 * 1024;

fn take(world: &mut World, message: Received, limits: limits::Check) -> Answer {
    match world.take(vec![message], limits)?.remove(0) {
        Some(Err(refusal)) => Err(Stop::Refuse(refusal)),
        _ => Ok("{}".into_response()),
    }
}

pub fn iot(world: &mut World, call: &Call) -> Answer {
    let topic = Url::parse(&format!("http://127.0.0.1/?{}", &call.url.path()["/topics/".len()..])).expect("a topic");
    let properties = call.header("x-amz-mqtt5-user-properties").map(|header| {
        let json = BASE64_STANDARD.decode(header).expect("base64");
        serde_json::from_slice::<Vec<BTreeMap<String, String>>>(&json).expect("JSON, encoded once")
    });
    let query: BTreeMap<_, _> = call.url.query_pairs().into_owned().collect();
    let message = Received {
        target: topic.query_pairs().map(|(decoded, _)| decoded).collect(),
        body: call.body.clone(),
        headers: properties.into_iter().flatten().flatten().map(|(name, value)| (name, Header::text(value))).collect(),
        ..Received::default()
    };
    let message = ["qos", "retain"]
        .into_iter()
        .fold(message, |message, name| message.with(name, query.get(name).map(String::as_str)));
    take(world, message, limits::iot)
}

pub fn hook(world: &mut World, call: &Call) -> Answer {
    if call.body.len() > HOOK_MAX_BYTES {
        return Err(Stop::Refuse(Refusal::new(413, "TooLarge")));
    }
    let headers =
        call.headers.iter().map(|(name, value)| (name.to_string(), Header::new("String", value.as_bytes().to_vec())));
    let query = call.url.query().map(|query| format!("?{query}")).unwrap_or_default();
    let target = format!("{}{query}", call.url.path());
    let message = Received { target, body: call.body.clone(), headers: headers.collect(), ..Received::default() };
    take(world, message.with("Method", Some(&call.method)), limits::hook)
}

pub fn invocation(world: &mut World, call: &Call) -> Answer {
    let encoded = call.header("x-amz-client-context");
    let context =
        encoded.map(|text| serde_json::from_slice(&BASE64_STANDARD.decode(text).expect("base64")).expect("JSON"));
    let custom =
        context.map(|mut it: BTreeMap<String, BTreeMap<String, String>>| it.remove("custom").expect("its key"));
    let event = Received {
        target: call.url.path().split('/').nth(3).expect("a function").replace("%3A", ":"),
        body: call.body.clone(),
        headers: custom.into_iter().flatten().map(|(name, value)| (name, Header::text(value))).collect(),
        ..Received::default()
    };
    let event = event.with("ClientContext", encoded).with("TraceHeader", call.header("x-amzn-trace-id"));
    take(world, event, limits::invocation)?;
    Ok(match &world.function_result {
        None => call.body.clone().into_response(),
        Some(Ok(returned)) => returned.to_string().into_response(),
        Some(Err(raised)) => ([("x-amz-function-error", "Unhandled")], raised.to_string()).into_response(),
    })
}

pub fn execution(world: &mut World, call: &Call) -> Answer {
    let request = call.json();
    let text = |value: &Value| value.as_str().expect("a string").to_owned();
    let input = Received {
        target: text(&request["stateMachineArn"]),
        body: text(&request["input"]).into(),
        ..Received::default()
    };
    let input = input.with("Name", request["name"].as_str()).with("TraceHeader", request["traceHeader"].as_str());
    take(world, input, limits::execution)
}
