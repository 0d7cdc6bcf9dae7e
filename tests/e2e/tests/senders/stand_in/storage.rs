//! S3, and the calls that carry no message.

use axum::Json;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_core::Header;
use pontoon_e2e::objects::json_lines;
use reqwest::Url;
use serde_json::{Value, json};

use super::{Answer, Call, Received, Refusal, Stop, World, limits};

pub fn scripted(world: &mut World, target: &str, call: &Call) -> Answer {
    world.calls.push((target.rsplit('.').take(1).collect(), call.json()));
    let reply = world.replies.pop_front().unwrap_or(Ok(json!({}))).map_err(Stop::Refuse)?;
    Ok(Json(reply).into_response())
}

pub fn s3(world: &mut World, call: &Call) -> Answer {
    world.object_requests += 1;
    if let Some(refusal) = &world.s3_refusal {
        return Err(Stop::Refuse(refusal.clone()));
    }
    if call.method == "PUT" {
        world.objects.insert(call.url.path().into(), call.body.clone());
        return Ok(().into_response());
    }
    let object = world.objects.get(call.url.path()).ok_or(Stop::Refuse(Refusal::new(404, "NoSuchKey")))?;
    Ok(object.clone().into_response())
}

/// An object of the `s3` sender. A line that is no record stands for itself.
pub fn lines(world: &mut World, call: &Call) -> Answer {
    let key = call.url.path();
    if world.objects.contains_key(key) {
        return Err(Stop::Refuse(Refusal::new(412, "PreconditionFailed")));
    }
    let read = |line: Value| {
        let binary = || line["body_base64"].as_str().map(|text| BASE64_STANDARD.decode(text).expect("base64"));
        let headers = line["headers"].as_object().into_iter().flatten();
        let received = Received {
            target: key.rsplit_once('/').expect("a bucket").0.into(),
            body: line["body"]
                .as_str()
                .map(Vec::from)
                .or_else(binary)
                .unwrap_or_else(|| line.to_string().into())
                .into(),
            headers: headers.map(|(name, it)| (name.clone(), Header::text(it.as_str().expect("text")))).collect(),
            ..Received::default()
        };
        let received = received.with("If-None-Match", call.header("if-none-match"));
        ["delivery_id", "trace_header"]
            .into_iter()
            .fold(received, |received, name| received.with(name, line[name].as_str()))
    };
    world.take(json_lines(key, &call.body).into_iter().map(read).collect(), limits::object)?;
    world.objects.insert(key.into(), call.body.clone());
    Ok(().into_response())
}

/// It gives the access key `assumed`, unless the next scripted reply is a refusal.
pub fn assume_role(world: &mut World, call: &Call) -> Answer {
    let form = Url::parse(&format!("http://127.0.0.1/?{}", String::from_utf8_lossy(&call.body))).expect("a form");
    world.calls.push(("AssumeRole".into(), form.query_pairs().collect()));
    world.replies.pop_front_if(|reply| reply.is_err()).transpose().map_err(Stop::Refuse)?;
    let credentials = "<AccessKeyId>assumed</AccessKeyId><SecretAccessKey>key</SecretAccessKey>\
        <SessionToken>session-token</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>";
    let result = format!("<AssumeRoleResult><Credentials>{credentials}</Credentials></AssumeRoleResult>");
    Ok(format!("<AssumeRoleResponse>{result}</AssumeRoleResponse>").into_response())
}
