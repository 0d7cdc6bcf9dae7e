//! The services that take 500 records at once, and answer for each by its position.

use axum::Json;
use axum::response::IntoResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Answer, Call, Fate, Received, Refusal, World, limits};

fn records(request: &Value, target: &str) -> Vec<Received> {
    let read = |record: &Value| {
        let body = BASE64_STANDARD.decode(record["Data"].as_str().expect("data")).expect("base64").into();
        let target = request[target].as_str().expect("a stream").into();
        Received { target, body, ..Received::default() }.with("PartitionKey", record["PartitionKey"].as_str())
    };
    request["Records"].as_array().expect("records").iter().map(read).collect()
}

fn results(fates: Vec<Fate>, id: &str) -> Vec<Value> {
    let result = |fate| match fate {
        Ok(()) => json!({ id: "1" }),
        Err(Refusal { code, message, .. }) => json!({ "ErrorCode": code, "ErrorMessage": message }),
    };
    fates.into_iter().flatten().map(result).collect()
}

pub fn kinesis(world: &mut World, call: &Call) -> Answer {
    let fates = world.take(records(&call.json(), "StreamARN"), limits::kinesis)?;
    Ok(Json(json!({ "Records": results(fates, "SequenceNumber") })).into_response())
}

/// A record is read as a line, and its field `Delimiter` holds the newline that ended it.
pub fn firehose(world: &mut World, call: &Call) -> Answer {
    let as_line = |mut record: Received| match record.body.ends_with(b"\n") {
        true => Received { body: record.body.split_to(record.body.len() - 1), ..record }.with("Delimiter", Some("\n")),
        false => record,
    };
    let lines = records(&call.json(), "DeliveryStreamName").into_iter().map(as_line).collect();
    let fates = world.take(lines, limits::firehose)?;
    Ok(Json(json!({ "RequestResponses": results(fates, "RecordId") })).into_response())
}
