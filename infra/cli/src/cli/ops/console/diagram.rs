//! The shape of each route, for the page to draw.

use pontoon_core::Period;
use pontoon_core::port::config::Compiled;
use pontoon_core::route::{Binding, Route};
use pontoon_engine::Bridge;
use serde_json::{Value, json};

use crate::cli::exit::{Failure, Result};
use crate::cli::ops::deployment::deadline;

/// By the route's id.
pub(super) async fn of_all(bridge: &Bridge) -> Result<Value> {
    let compiled = bridge.compiled(deadline()).await.map_err(Failure::unavailable)?;
    Ok(compiled.config.routes.iter().map(|route| (route.id.clone(), of_route(route, &compiled))).collect())
}

fn of_route(route: &Route, compiled: &Compiled) -> Value {
    let binding = |binding: &Binding| {
        json!({
            "id": binding.id,
            "processors": Value::from_iter(compiled.processors_of(&route.id, &binding.id).iter().map(|it| it.name())),
            "senders": Value::from_iter(binding.subscribers.iter().map(|it| it.sender_id.as_str())),
        })
    };
    let archive = compiled.settings.get(&route.id).and_then(|settings| settings.archive.as_ref());
    json!({
        "receiver": route.receiver.id,
        "topics": route.receiver.topics,
        "processors": Value::from_iter(route.processors.iter().map(|it| it.name())),
        "bindings": Value::from_iter(route.bindings.iter().map(binding)),
        "archive": archive.map(|it| json!({ "retention": Period(it.retention), "keys": Vec::from_iter(it.keys.keys()) })),
    })
}
