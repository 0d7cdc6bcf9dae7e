//! Whether a source queue's settings suit the function that reads it, and its route.

use std::time::Duration;

use aws_sdk_sqs::types::QueueAttributeName;
use pontoon_core::Period;
use pontoon_core::route::{DeliveryMode, Policy, Route, is_fifo};

use crate::cli::ops::findings::Findings;
use crate::cli::ops::queue::Queue;

/// AWS advises a visibility timeout of this many function timeouts, for batches that are throttled.
const ADVISED_TIMEOUTS: u64 = 6;
const MAX_RECEIVE_LIMIT: u32 = 1000;
const FIFO_BATCH: u32 = 10;
const MAX_VISIBILITY_SECONDS: u64 = 43_200;

pub(in crate::cli::ops) fn check_region(arn: &str, region: &str, findings: &mut Findings) {
    if arn.split(':').nth(3).is_some_and(|own| own != region) {
        let problem = format!("Lambda reads only the queues and streams of the function's own region, {region}");
        findings.error("source_region", arn, problem, "read it with a stack in its region");
    }
}

pub(in crate::cli::ops) fn check_visibility(
    arn: &str,
    queue: &Queue,
    timeout: u64,
    window: u64,
    findings: &mut Findings,
) {
    if let Some(visibility) = queue.number(&QueueAttributeName::VisibilityTimeout) {
        judge_visibility(arn, visibility, timeout, window, findings);
    }
}

pub(in crate::cli::ops) fn judge_visibility(
    arn: &str,
    visibility: u64,
    timeout: u64,
    window: u64,
    findings: &mut Findings,
) {
    let advised = timeout.saturating_mul(ADVISED_TIMEOUTS).saturating_add(window).min(MAX_VISIBILITY_SECONDS);
    if visibility >= advised {
        return;
    }
    let fix = format!("set the queue's VisibilityTimeout to {advised}");
    let facts = format!("its visibility timeout is {visibility} s and the function's timeout {timeout} s");
    if visibility < timeout {
        let problem =
            format!("{facts}, so Lambda refuses a new trigger, and a message can come back while it is being sent");
        findings.error("visibility", arn, problem, fix);
    } else if visibility - timeout < window {
        findings.error("visibility", arn, format!("{facts}, so a message can come back while it is being sent"), fix);
    } else {
        findings.warning("visibility", arn, format!("{facts}, which leaves little time for a throttled batch"), fix);
    }
}

pub(in crate::cli::ops) fn check_budget(arn: &str, queue: &Queue, route: &Route, findings: &mut Findings) {
    let budget = format!("the `replay_budget` of `{}`, {}", route.id, Period(route.policy.replay_budget));
    let needed = receives_needed(&route.policy);
    let holds_groups = is_fifo(arn) && route.delivery_mode == DeliveryMode::DirectHold;
    let needed_by_group = if holds_groups { needed * FIFO_BATCH } else { needed };
    if let Some(limit) = queue.receive_limit().filter(|limit| *limit < needed.into()) {
        let problem = format!("SQS takes a message away after {limit} receives, and {budget}, can take {needed}");
        let fix = if needed <= MAX_RECEIVE_LIMIT {
            format!("set maxReceiveCount in the queue's RedrivePolicy to {MAX_RECEIVE_LIMIT}")
        } else {
            "raise the route's `backoff.max_interval`, or lower its `replay_budget`".into()
        };
        findings.error("receive_limit", arn, problem, fix);
    } else if let Some(limit) = queue.receive_limit().filter(|limit| *limit < needed_by_group.into()) {
        let problem = format!(
            "a FIFO group's messages are received ten at a time, so behind nine that fail, the tenth can need \
             {needed_by_group} receives for {budget}; SQS allows {limit}, after which each gets only one try"
        );
        let fix = if needed_by_group <= MAX_RECEIVE_LIMIT {
            format!("set maxReceiveCount in the queue's RedrivePolicy to {MAX_RECEIVE_LIMIT}")
        } else {
            "raise the route's `backoff.max_interval`, or use `delivery_mode: shared_outbox`".into()
        };
        findings.warning("receive_limit", arn, problem, fix);
    }
    let retention = queue.number(&QueueAttributeName::MessageRetentionPeriod).map(Duration::from_secs);
    if let Some(retention) = retention.filter(|retention| *retention <= route.policy.replay_budget) {
        let problem = format!("SQS deletes a message after {}, which is within {budget}", Period(retention));
        findings.error("retention", arn, problem, "set the queue's MessageRetentionPeriod to 1209600");
    }
}

/// How often a message that keeps failing is received before the route gives it up, at the
/// shortest waits. Counting stops once no queue could allow it.
fn receives_needed(policy: &Policy) -> u32 {
    let mut waited = Duration::ZERO;
    for receives in 1..=MAX_RECEIVE_LIMIT {
        if receives >= policy.max_replay_attempts && waited >= policy.replay_budget {
            return receives;
        }
        // Visibility is set in whole seconds.
        waited = waited.saturating_add(policy.backoff.wait(receives, 0.0).max(Duration::from_secs(1)));
    }
    MAX_RECEIVE_LIMIT + 1
}
