//! `pontoon status`: the config, and where each route's messages are waiting.

use std::collections::{BTreeMap, BTreeSet};

use pontoon_core::route::{DeliveryMode, QueueRef};
use pontoon_engine::operator::{ConfigStatus, DestinationStatus, RouteStatus};
use pontoon_engine::redrive::Group;
use serde::Serialize;

use super::deployment::{Deployment, INGRESS};
use super::dlq::{self, Filter};
use super::durable::is_spent;
use super::output::{Format, Page, age, count, or_dash};
use super::queue::Queue;
use super::site::Site;
use super::triggers::Triggers;
use crate::cli::exit::{Exit, Result};
use crate::cli::input::resource_of;
use crate::cli::terminal::{note, warn};

#[derive(Serialize)]
pub(super) struct Status {
    pub config: ConfigStatus,
    routes: Vec<Row>,
    dead_letters: Vec<Group>,
    /// What could not be read. The rest is still shown, since this is run when things are broken.
    errors: Vec<String>,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    route: RouteStatus,
    state: &'static str,
    #[serde(flatten)]
    reads: SourceStatus,
}

/// What is known of the source that a route reads. A local run knows nothing of it.
#[derive(Default, Serialize)]
struct SourceStatus {
    /// Its queue, if it has one.
    source: Option<Source>,
    /// Only a stream, a session or a webhook has one, such as `mqtt:plant`.
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<String>,
    #[serde(skip)]
    lacks_trigger: bool,
}

impl Row {
    fn new(mut route: RouteStatus, reads: SourceStatus) -> Self {
        // A note of a held message outlasts the message by a little, and an empty queue shows that.
        if reads.source.as_ref().is_some_and(|source| source.waiting + source.in_flight == 0) {
            let is_direct = route.delivery_mode == Some(DeliveryMode::DirectHold);
            for destination in route.destinations.iter_mut().filter(|it| is_direct || it.binding.is_none()) {
                (destination.failing, destination.holding) = (false, false);
            }
            route.oldest_age_seconds = route.durables.iter().filter_map(|durable| durable.oldest_age_seconds).max();
        }
        let any = |is: fn(&DestinationStatus) -> bool| route.destinations.iter().any(is);
        let state = match route.delivery_mode {
            _ if route.paused => "paused",
            None => "removed",
            _ if reads.lacks_trigger => "no_trigger",
            _ if any(|it| it.failing && !it.paused) => "failing",
            _ if any(|it| it.holding || it.paused) || !route.blocked_keys.is_empty() => "holding",
            _ => "running",
        };
        Self { route, state, reads }
    }
}

/// SQS's own estimates. IoT Core's receivers share one queue, and so do the webhooks.
#[derive(Clone, Serialize)]
struct Source {
    queue: String,
    waiting: u64,
    /// Being handled, or held until the next try.
    in_flight: u64,
    /// Whether an enabled trigger reads it, if that could be found out.
    has_trigger: Option<bool>,
}

pub(super) async fn run(site: &Site, format: &Format) -> Result {
    // First, because the function that answers also looks at the newest documents.
    let summary = dlq::summary(site, &Filter::default()).await;
    let mut status = of_routes(site).await?;
    match summary {
        _ if status.config.revisions.is_empty() => {}
        Ok(summary) => status.dead_letters = summary.groups,
        Err(failure) => status.errors.insert(0, format!("the dead letters: {}", failure.message)),
    }
    format.print(&status, |page| status.write(page))?;
    status.errors.iter().for_each(|error| note(format!("error: could not read {error}")));
    Ok(if status.errors.is_empty() { Exit::Done } else { Exit::Unavailable })
}

/// All but the dead letters.
pub(super) async fn of_routes(site: &Site) -> Result<Status> {
    let (config, mut routes, mut errors) = (site.bridge().config_status().await?, Vec::new(), Vec::new());
    if !config.revisions.is_empty() {
        match site.bridge().status().await {
            Ok(status) => routes = status.routes,
            Err(error) => errors.push(format!("the routes: {error}")),
        }
    }
    routes.retain(|route| route.delivery_mode.is_some() || route.paused || !route.durables.iter().all(is_spent));
    let mut source_statuses = match site {
        Site::Deployed(deployment) if !routes.is_empty() => source_statuses(deployment, &mut errors).await?,
        _ => BTreeMap::new(),
    };
    let routes = routes.into_iter().map(|route| (source_statuses.remove(&route.route).unwrap_or_default(), route));
    let routes = routes.map(|(reads, route)| Row::new(route, reads)).collect();
    Ok(Status { config, routes, dead_letters: Vec::new(), errors })
}

/// By route.
async fn source_statuses(deployment: &Deployment, errors: &mut Vec<String>) -> Result<BTreeMap<String, SourceStatus>> {
    // A role that was written for an earlier release may lack this, and the rest is still true.
    let triggers = Triggers::read(deployment, INGRESS).await.map_err(|failure| warn(failure.message)).ok();
    let (config, mut source_statuses) = (deployment.config().await?, BTreeMap::new());
    let routes = config.as_ref().map_or(&[][..], |config| &config.routes);
    let queues = BTreeSet::from_iter(routes.iter().filter_map(|route| deployment.queue_of(route)));
    let sources = read_queues(deployment, &queues, triggers.as_ref(), errors).await;
    for route in routes {
        let (queue, polled) = (deployment.queue_of(route), deployment.polled_source(route));
        let lacks_trigger = polled.zip(triggers.as_ref()).is_some_and(|(arn, triggers)| !triggers.is_live(&arn));
        let source = queue.and_then(|arn| sources.get(&arn).cloned());
        source_statuses.insert(
            route.id.clone(),
            SourceStatus { source, address: route.receiver.queue.address().map(Into::into), lacks_trigger },
        );
    }
    Ok(source_statuses)
}

/// By ARN.
async fn read_queues(
    deployment: &Deployment,
    arns: &BTreeSet<String>,
    triggers: Option<&Triggers>,
    errors: &mut Vec<String>,
) -> BTreeMap<String, Source> {
    let mut sources = BTreeMap::new();
    for (arn, queue) in Queue::read_all(&deployment.aws, arns).await {
        match queue {
            Ok(Some(queue)) => {
                let (waiting, in_flight) = queue.depth();
                let queue = QueueRef::from_arn(arn).map_or_else(|| arn.clone(), |queue| queue.name);
                let has_trigger = triggers.map(|triggers| triggers.is_live(arn));
                sources.insert(arn.clone(), Source { queue, waiting, in_flight, has_trigger });
            }
            Ok(None) => errors.push(format!("{arn}: it does not exist")),
            Err(failure) => errors.push(format!("{arn}: {}", failure.message)),
        }
    }
    sources
}

pub(super) fn write_config(config: &ConfigStatus, page: &mut Page) {
    match config.revisions.first() {
        Some(active) => page.line(format!("Revision {} is in force since {}.", active.revision, active.activated_at)),
        None => page.line("No config is in force, so every message is held."),
    }
    if let Some(refused) = &config.refused {
        page.line(format!("The newest documents were refused at {}:", refused.at));
        refused.errors.iter().for_each(|error| page.line(format!("  {error}")));
    }
}

impl Status {
    fn write(&self, page: &mut Page) {
        write_config(&self.config, page);
        let header = ["ROUTE", "MODE", "STATE", "WAITING", "IN FLIGHT", "OUTBOX", "OLDEST", "DEAD LETTERS", "SOURCE"];
        page.table(header, self.routes.iter().map(|row| self.cells(row)));

        let routes = || self.routes.iter().map(|row| &row.route);
        let destinations = routes().flat_map(|route| route.destinations.iter().map(|it| destination_cells(route, it)));
        page.table(["ROUTE", "BINDING", "STATE", "LAST ERROR AT", "LAST ERROR"], destinations);
        let holders = routes().flat_map(|route| &route.durables).flat_map(|durable| durable.holders.clone());
        page.table(["PARTITION", "LEASE HOLDER", "UNTIL"], holders.map(|it| [it.partition, it.owner, it.expires_at]));
        let blocked = routes().flat_map(|route| {
            route.blocked_keys.iter().cloned().map(|blocked| {
                let error =
                    if blocked.released { "unblocked; a dead letter at its next try".into() } else { blocked.error };
                [route.route.clone(), blocked.key, blocked.message_id, blocked.since, error]
            })
        });
        page.table(["ROUTE", "BLOCKED KEY", "MESSAGE", "SINCE", "ERROR"], blocked);
        dlq::write_groups(&self.dead_letters, page);
    }

    fn cells(&self, Row { route, state, reads }: &Row) -> [String; 9] {
        let (durables, source) = (&route.durables, reads.source.as_ref());
        let backlog = durables.iter().map(|durable| durable.backlog).sum();
        let truncated = durables.iter().any(|durable| durable.truncated);
        let dead_letters = self.dead_letters.iter().filter(|group| group.route == route.route);
        [
            route.route.clone(),
            or_dash(route.delivery_mode),
            state.to_string(),
            or_dash(source.map(|source| source.waiting)),
            or_dash(source.map(|source| source.in_flight)),
            or_dash((!durables.is_empty()).then(|| count(backlog, truncated))),
            age(route.oldest_age_seconds),
            dead_letters.map(|group| group.count).sum::<u64>().to_string(),
            or_dash(reads.address.as_deref().map(resource_of).or(source.map(|source| &*source.queue))),
        ]
    }
}

fn destination_cells(route: &RouteStatus, destination: &DestinationStatus) -> [String; 5] {
    let DestinationStatus { binding, paused, failing, holding, last_error, last_error_at, .. } = destination.clone();
    let states = [(paused || route.paused, "paused"), (failing, "failing"), (holding, "holding")];
    let state = states.into_iter().find_map(|(is, state)| is.then_some(state));
    [route.route.clone(), or_dash(binding), or_dash(state), or_dash(last_error_at), or_dash(last_error)]
}
