//! The calls that carry no message.

use axum::Json;
use axum::response::IntoResponse;
use serde_json::json;

use super::{Answer, Call, Refusal, Stop, World};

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
