//! A message that an operator sends has no queue to wait in, so it waits here for a rate limit or a ceiling.

use std::time::Duration;

use pontoon_core::{Class, Reason};

use crate::pipeline::{Ended, Journey};

/// A message waits for a limit that will have room within this time, and is otherwise deferred. If the invocation ends
/// first, the next request tries it again.
const LIMIT_PATIENCE: Duration = Duration::from_secs(90);
const MIN_LIMIT_WAIT: Duration = Duration::from_millis(100);

pub(super) async fn run_within_limits(journey: Journey<'_>) -> Ended {
    let Journey { bridge, active, route, message, budget, .. } = journey;
    loop {
        let ended = match bridge.open(active, route, message) {
            Ok(opened) => journey.run(opened).await,
            Err(fault) => Ended::Whole(Err(fault)),
        };
        let fault = match &ended {
            Ended::Whole(result) => result.as_ref().err(),
            Ended::Branched(sum) => sum.fault.as_ref().filter(|_| sum.fate.is_held()),
        };
        let limited = fault.filter(|it| (it.class, &it.reason) == (Class::Deferred, &Reason::RATE_LIMITED));
        match limited.map(|fault| fault.retry_after.unwrap_or_default().max(MIN_LIMIT_WAIT)) {
            Some(wait) if wait <= LIMIT_PATIENCE => {
                bridge.clock.sleep(wait.min(budget.send_by.since(bridge.clock.now()))).await;
            }
            _ => return ended,
        }
    }
}
