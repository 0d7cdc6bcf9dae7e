//! The functions' triggers, and the queues behind them.

use std::collections::BTreeSet;
use std::sync::Arc;

use pontoon_core::route::{QueueRef, Route};

use super::queues::{check_budget, check_visibility};
use super::{ATTACH, streams};
use crate::cli::exit::Result;
use crate::cli::needs::is_own_queue;
use crate::cli::ops::deployment::{DRAINER, Deployment, INGRESS};
use crate::cli::ops::findings::Findings;
use crate::cli::ops::queue::Queue;
use crate::cli::ops::triggers::{Trigger, Triggers, is_enabled};
use crate::cli::routes::is_webhook;

const RESTORE: &str = "the template makes this trigger; create it again with `aws lambda create-event-source-mapping`";

pub(super) async fn check(deployment: &Deployment, routes: &[Arc<Route>], findings: &mut Findings) -> Result<()> {
    let timeout = deployment.function(INGRESS).await?.timeout.unwrap_or(0);
    let (triggers, settings) = (Triggers::read(deployment, INGRESS).await?, &deployment.settings);
    let triggered = triggers.sources().filter(|arn| QueueRef::from_arn(arn).is_some()).map(String::from);
    let arns: BTreeSet<_> = routes.iter().filter_map(|route| deployment.queue_of(route)).chain(triggered).collect();
    for (arn, queue) in Queue::read_all(&deployment.aws, &arns).await {
        let readers: Vec<&Route> = routes
            .iter()
            .map(|route| &**route)
            .filter(|route| deployment.queue_of(route).as_ref() == Some(arn))
            .collect();
        let own = triggers.of(arn);
        own.iter().for_each(|trigger| check_trigger(arn, trigger, findings));
        let queue = match findings.checked(arn, queue) {
            Some(None) => {
                findings.error("source_missing", arn, "the queue does not exist", "create it, or correct its name");
                continue;
            }
            queue => queue.flatten(),
        };
        match readers.first() {
            Some(route) if own.is_empty() => lacks_trigger(deployment, route, findings),
            None if !is_own(deployment, arn) => {
                let fix = "add a receiver and a route for it, or remove its trigger";
                findings.warning("no_route", arn, "it has a trigger and no route, so its messages are held", fix);
            }
            _ => {}
        }
        if let Some(queue) = queue {
            let window = own.iter().filter_map(|trigger| trigger.maximum_batching_window_in_seconds).max();
            check_visibility(arn, &queue, timeout, window.unwrap_or(0), findings);
            readers.iter().for_each(|route| check_budget(arn, &queue, route, findings));
        }
    }
    streams::check(deployment, routes, &triggers, findings).await;
    check_webhooks(deployment, routes, findings);

    for backstop in settings.backstops.keys().filter(|backstop| triggers.of(backstop).is_empty()) {
        findings.error("no_trigger", backstop, "nothing moves this backstop's messages to the dead letters", RESTORE);
    }
    if Triggers::read(deployment, DRAINER).await?.0.is_empty() {
        let problem = "the outbox's stream does not wake the drainer, so records wait for its schedule";
        findings.warning("no_trigger", &settings.tables.outbox, problem, RESTORE);
    }
    Ok(())
}

/// Only whether messages reach each of `routes`.
pub(in crate::cli::ops) async fn check_triggers(
    deployment: &Deployment,
    routes: &[Arc<Route>],
    findings: &mut Findings,
) {
    let Some(triggers) = findings.checked("the triggers", Triggers::read(deployment, INGRESS).await) else { return };
    let mut seen = BTreeSet::new();
    check_webhooks(deployment, routes, findings);
    for route in routes {
        let Some(arn) = deployment.polled_source(route) else { continue };
        match &triggers.of(&arn)[..] {
            _ if !seen.insert(arn.clone()) => {}
            [] => lacks_trigger(deployment, route, findings),
            own => own.iter().for_each(|trigger| check_trigger(&arn, trigger, findings)),
        }
    }
}

fn check_webhooks(deployment: &Deployment, routes: &[Arc<Route>], findings: &mut Findings) {
    for route in routes.iter().filter(|route| is_webhook(route) && deployment.queue_of(route).is_none()) {
        let problem = format!("the stack has no function URL, so nothing reaches the receiver `{}`", route.receiver.id);
        findings.error("no_webhook_url", &route.receiver.queue.name, problem, "deploy the stack with Webhooks=true");
    }
}

fn is_own(deployment: &Deployment, arn: &str) -> bool {
    let settings = &deployment.settings;
    is_own_queue(arn, &settings.stack) || settings.backstops.iter().any(|(backstop, of)| backstop == arn || of == arn)
}

fn lacks_trigger(deployment: &Deployment, route: &Route, findings: &mut Findings) {
    let (arn, fix) = match deployment.queue_of(route) {
        Some(arn) if is_own(deployment, &arn) => (arn, RESTORE),
        Some(arn) => (arn, "deploy what `pontoon attach` prints, or add the ARN to the stack's SourceQueueArns"),
        None => (route.receiver.queue.name.clone(), ATTACH),
    };
    let problem = format!("it has no trigger, so nothing hands its messages to the receiver `{}`", route.receiver.id);
    findings.error("no_trigger", &arn, problem, fix);
}

pub(super) fn update_command(trigger: &Trigger) -> String {
    format!("aws lambda update-event-source-mapping --uuid {}", trigger.uuid.as_deref().unwrap_or_default())
}

pub(super) fn check_trigger(arn: &str, trigger: &Trigger, findings: &mut Findings) {
    let update = update_command(trigger);
    if !trigger.reports_batch_item_failures() {
        let problem = "its trigger ignores partial batch responses, so Lambda deletes every message that is held";
        let fix = format!("{update} --function-response-types ReportBatchItemFailures");
        findings.error("partial_batch_responses", arn, problem, fix);
    }
    if trigger.has_filter() {
        let problem = "its trigger has a filter, and Lambda deletes the messages that do not match, uncounted";
        findings.warning("trigger_filter", arn, problem, format!("{update} --filter-criteria '{{}}'"));
    }
    if !is_enabled(trigger) {
        findings.error("trigger_disabled", arn, "its trigger is disabled", format!("{update} --enabled"));
    }
}
