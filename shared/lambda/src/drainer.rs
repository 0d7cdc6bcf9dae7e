//! The drainer function, woken by the outbox table's stream, by the schedule or by hand. A scheduled run also holds the
//! sessions on MQTT brokers.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;
use std::time::Duration;

use lambda_runtime::Diagnostic;
use parking_lot::Mutex;
use pontoon_config::Registry;
use pontoon_core::time::SystemClock;
use pontoon_core::{Bytes, Clock, Fault, Reason, Timestamp};
use pontoon_engine::{Report, Wake};
use serde::Serialize;
use serde_json::Value;

use crate::function::{Extend, Function, serve};
use crate::metrics::counts;

/// A run lets the sessions go when the next is due. With a long timeout, many would otherwise be paid to stand by.
const SCHEDULE_INTERVAL: Duration = Duration::from_secs(60);

/// Runs the drainer function. `extend` may add to the built-in registry.
pub fn drainer(extend: impl FnOnce(Registry) -> Registry) -> ExitCode {
    run(Box::new(extend))
}

fn run(extend: Extend<'_>) -> ExitCode {
    serve("drainer", extend, async |_| (), handle)
}

#[derive(Serialize)]
struct Reply {
    #[serde(flatten)]
    counts: BTreeMap<&'static str, u64>,
    next_due: Option<String>,
    busy_until: Option<String>,
    error: Option<String>,
}

/// It never fails. The records are safe in the outbox and the schedule comes back for them, whereas
/// a failed stream batch would hold up the wake-ups behind it.
async fn handle(function: &Function, event: Bytes, deadline: Timestamp) -> Result<Reply, Diagnostic> {
    let wake = wake(&serde_json::from_slice(&event).unwrap_or_default());
    let sweeping = !matches!(wake, Wake::Records(_));
    let rules = async {
        if !sweeping {
            return None;
        }
        function.bridge.sync_subscriptions(&function.settings.iot_rules(&function.aws), deadline).await.err()
    };
    let is_scheduled = wake == Wake::Schedule;
    let sessions =
        async { if is_scheduled { Box::pin(hold_sessions(function, deadline)).await } else { Default::default() } };
    let (mut drained, unsynced, (relayed, unheld)) =
        tokio::join!(function.bridge.drain(wake, deadline), rules, sessions);
    drained.report.merge(&relayed);
    let trouble = unsynced.map(|error| error.to_string()).or(unheld.map(|fault| fault.to_string()));
    // A stack that has no routes yet has nothing to drain, and is not ailing.
    let sound = drained.fault.as_ref().is_none_or(|fault| fault.reason == Reason::NO_CONFIG);
    function.metrics.publish(&drained.report, sweeping.then_some(sound && trouble.is_none()));
    Ok(Reply {
        counts: counts(&drained.report.total()),
        next_due: drained.next_due.map(|at| at.to_string()),
        busy_until: drained.busy_until.map(|at| at.to_string()),
        error: drained.fault.map(|fault| fault.to_string()).or(trouble),
    })
}

/// How the sessions' messages fared, and what was wrong with a session at the end.
async fn hold_sessions(function: &Function, deadline: Timestamp) -> (Report, Option<Fault>) {
    let report = Mutex::new(Report::default());
    let add = |batch: &Report| report.lock().merge(batch);
    let held = function.bridge.hold_sessions(SystemClock.sleep(SCHEDULE_INTERVAL), deadline, &add).await;
    (report.into_inner(), held.err())
}

/// Whatever is not understood is a sweep, which is always safe.
fn wake(event: &Value) -> Wake {
    if event["wake"] == "schedule" {
        return Wake::Schedule;
    }
    let records = event["Records"].as_array().into_iter().flatten();
    let keys = records.filter_map(|record| record["dynamodb"]["Keys"]["pk"]["S"].as_str());
    let partitions: BTreeSet<_> = keys.filter_map(pontoon_dynamodb::pending_partition).collect();
    if partitions.is_empty() { Wake::Sweep } else { Wake::Records(partitions.into_iter().map(Into::into).collect()) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_stream_batch_wakes_each_of_its_pending_partitions_once() {
        let record = |pk: &str| json!({"eventName": "INSERT", "dynamodb": {"Keys": {"pk": {"S": pk}}}});
        let keys = ["outbox#r/b/2of4", "done#1", "outbox#r/b/1of4", "outbox#r/b/2of4"];
        let woken = Wake::Records(vec!["r/b/1of4".into(), "r/b/2of4".into()]);
        assert_eq!(wake(&json!({"Records": keys.map(record)})), woken);
        let whole = serde_json::from_str(include_str!("../tests/events/stream.json")).unwrap();
        assert_eq!(wake(&whole), Wake::Records(vec!["orders/archive/2of4".into()]));
    }

    #[test]
    fn the_schedule_waits_and_anything_else_sweeps() {
        assert_eq!(wake(&json!({"wake": "schedule"})), Wake::Schedule);
        for event in [json!({}), json!(null), json!("x"), json!({"Records": [1]})] {
            assert_eq!(wake(&event), Wake::Sweep);
        }
    }
}
