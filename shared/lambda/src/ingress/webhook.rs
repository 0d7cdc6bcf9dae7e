//! A request in, and a 2xx out only once its message is on the webhook queue. That queue then invokes ingress like any
//! other, so a slow or failing destination never keeps the provider waiting.

use std::time::Duration;

use pontoon_core::port::webhook::Refusal;
use pontoon_core::text::shorten;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Reason, Timestamp};
use serde_json::{Value, json};

use crate::function::Function;
use crate::{Posted, Rejection};

/// GitHub gives up after ten seconds.
const PATIENCE: Duration = Duration::from_secs(9);
const MAX_LOGGED_PATH_BYTES: usize = 256;

pub(super) async fn answer(function: &Function, posted: Posted, deadline: Timestamp) -> Value {
    let clock: &dyn Clock = &SystemClock;
    let limit = (clock.now() + PATIENCE).min(deadline - Duration::from_secs(1));
    let taken = clock.until(limit, take(function, &posted, deadline)).await;
    // A reply with no status would count as a 200.
    let (status, body) = match taken.unwrap_or_else(|| Err(Rejection::new(503, "it took too long"))) {
        Ok(message_id) => (200, json!({ "message_id": message_id })),
        Err(Rejection { status, reason }) => {
            let source = shorten(&posted.address, MAX_LOGGED_PATH_BYTES);
            tracing::warn!(source, status, reason, "a request was refused");
            // What is wrong on this side is no stranger's business.
            (status, json!({ "error": if status < 500 { &*reason } else { "it could not be taken; send it again" } }))
        }
    };
    json!({ "statusCode": status, "headers": { "content-type": "application/json" }, "body": body.to_string() })
}

async fn take(function: &Function, posted: &Posted, deadline: Timestamp) -> Result<String, Rejection> {
    posted.check_form()?;
    let compiled = function.bridge.compiled(deadline).await.map_err(|cause| Rejection::new(503, cause))?;
    let webhook = posted.webhook(&compiled)?;
    webhook.verify(&posted.request).await.map_err(|refusal| match refusal {
        Refusal::Unverified(reason) => Rejection::new(401, reason),
        other => Rejection::new(503, other),
    })?;
    let queue = function.webhook_queue.as_ref();
    let queue = queue.ok_or_else(|| Rejection::new(503, "the stack was not deployed with Webhooks=true"))?;
    let sent = queue.send(posted.message(webhook)).await;
    sent.map_err(|fault| Rejection::new(if fault.reason == Reason::TOO_LARGE { 413 } else { 503 }, fault.detail))
}
