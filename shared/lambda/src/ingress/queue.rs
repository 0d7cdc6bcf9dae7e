//! An SQS batch in, and the messages that must come back out.

use lambda_runtime::Diagnostic;
use pontoon_core::port::source::Arrival;
use pontoon_core::route::QueueRef;
use pontoon_core::{Fault, Reason, Timestamp};
use serde_json::{Value, json};

use crate::Settings;
use crate::function::{Function, failure};
use crate::sqs_event::is_nameless;

pub(super) async fn handle(
    function: &Function,
    mut arrivals: Vec<Arrival>,
    deadline: Timestamp,
) -> Result<Value, Diagnostic> {
    for arrival in &mut arrivals {
        condemn_if_given_up(arrival, &function.settings);
        function.webhook_queue.iter().for_each(|queue| queue.unwrap(arrival));
    }
    let ingested = function.bridge.ingress(&arrivals, &function.source, deadline).await;
    function.metrics.publish(&ingested.report, None);
    let settled = arrivals.iter().zip(&ingested.settlements);
    reply(settled.filter(|(_, settlement)| settlement.fate.is_held()).map(|(arrival, _)| arrival))
}

/// Sends what SQS or IoT Core has given up on to the same dead letters as everything else.
fn condemn_if_given_up(arrival: &mut Arrival, settings: &Settings) {
    let Some(origin) = settings.backstops.get(&arrival.receipt.queue) else { return };
    // A redrive finds its route by the source.
    arrival.message.source.clone_from(origin);
    let from_rule = QueueRef::from_arn(origin).is_some_and(|queue| queue.name == settings.stack.mqtt_queue);
    let fault = match from_rule.then(|| pontoon_aws::undelivered(&arrival.message.envelope.body)).flatten() {
        Some((body, fault)) => {
            arrival.message.envelope.body = body;
            fault
        }
        None => Fault::poison(Reason::RECEIVE_LIMIT, "SQS gave up on it at its queue's `maxReceiveCount`"),
    };
    arrival.fault.get_or_insert(fault);
}

/// Lambda deletes every record that the reply leaves out. One with no id cannot be listed, so only
/// failing the whole batch keeps it.
fn reply<'a>(held: impl Iterator<Item = &'a Arrival>) -> Result<Value, Diagnostic> {
    let mut failures = Vec::new();
    for arrival in held {
        if is_nameless(arrival) {
            return Err(failure("BatchHeld", "a record with no `messageId` could not be dead-lettered"));
        }
        failures.push(json!({ "itemIdentifier": arrival.message.envelope.id }));
    }
    Ok(json!({ "batchItemFailures": failures }))
}
