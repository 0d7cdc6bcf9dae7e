//! The ingress function, which queues, streams and the function URL all invoke.

mod queue;
mod stream;
mod webhook;

use std::process::ExitCode;
use std::time::Duration;

use lambda_runtime::Diagnostic;
use pontoon_config::Registry;
use pontoon_core::time::SystemClock;
use pontoon_core::{Bytes, Clock, Timestamp};
use serde_json::Value;

use crate::function::{Extend, Function, failure, serve};
use crate::sqs_event::read_sound_event;
use crate::{NotAnEvent, read_sqs_event, read_webhook_event};

/// Lambda allows 10 s for its init phase, and then begins it again.
const INIT_PATIENCE: Duration = Duration::from_secs(5);

/// Runs the ingress function. `extend` may add to the built-in registry.
pub fn ingress(extend: impl FnOnce(Registry) -> Registry) -> ExitCode {
    run(Box::new(extend))
}

fn run(extend: Extend<'_>) -> ExitCode {
    serve("ingress", extend, init, handle)
}

/// The destinations are not known until the config has loaded. But SQS is the commonest, and it also holds messages back
/// and takes webhooks and history, so its connection is made meanwhile. Nothing waits for that.
async fn init(function: &Function) {
    tokio::spawn(function.aws.clone().connect_to_sqs());
    function.bridge.preload(SystemClock.now() + INIT_PATIENCE).await;
}

/// A sound SQS event is tried first, so that it is read only once. An odd one is tried last, since its reader takes any
/// record at all.
async fn handle(function: &Function, event: Bytes, deadline: Timestamp) -> Result<Value, Diagnostic> {
    let (now, invalid) = (SystemClock.now(), |flaw| failure("InvalidEvent", flaw));
    let json = str::from_utf8(&event).map_err(|_| invalid(NotAnEvent))?;
    let arrivals = if let Some(arrivals) = read_sound_event(json, now) {
        arrivals
    } else if let Some(posted) = read_webhook_event(json, now) {
        return Ok(Box::pin(webhook::answer(function, posted, deadline)).await);
    } else if let Some(records) = function.registry.read_event(json, now) {
        return Box::pin(stream::handle(function, records, deadline)).await;
    } else {
        read_sqs_event(json, now).map_err(invalid)?
    };
    drop(event);
    queue::handle(function, arrivals, deadline).await
}
