//! A stream's batch in, and its checkpoint out.

use lambda_runtime::Diagnostic;
use pontoon_core::Timestamp;
use pontoon_core::port::source::{Checkpointed, Records};
use serde_json::{Value, json};

use crate::function::{Function, failure};

/// No further record is read once there are this many, which only aggregates come to. The rest come again.
const ENOUGH_MESSAGES: usize = 10_000;

pub(super) async fn handle(
    function: &Function,
    mut records: Records<'_>,
    deadline: Timestamp,
) -> Result<Value, Diagnostic> {
    let mut arrivals = Vec::new();
    while arrivals.len() < ENOUGH_MESSAGES
        && let Some(record) = records.next()
    {
        arrivals.extend(record);
    }
    let first_unread = records.flatten().next();

    let ingested = function.bridge.ingress(&arrivals, &Checkpointed, deadline).await;
    function.metrics.publish(&ingested.report, None);
    // Lambda hands over everything from the listed record on again, so one is enough.
    match ingested.first_held().map(|place| &arrivals[place]).or(first_unread.as_ref()) {
        None => Ok(json!({ "batchItemFailures": [] })),
        Some(arrival) if arrival.receipt.handle.is_empty() => {
            Err(failure("BatchHeld", "a record with no sequence number could not be dead-lettered"))
        }
        Some(arrival) => Ok(json!({ "batchItemFailures": [{ "itemIdentifier": arrival.receipt.handle }] })),
    }
}
