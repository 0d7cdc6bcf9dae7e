//! What a new config takes away that has messages, or is still getting them.

use pontoon_core::route::{Config, Route};
use pontoon_engine::operator::RouteStatus;

use crate::exit::Result;
use crate::ops::deployment::{Deployment, INGRESS};
use crate::ops::queue::Queue;
use crate::ops::triggers::Triggers;
use crate::terminal::counted;

/// A sentence for each. What cannot be found out counts as one too.
pub(super) async fn removals(deployment: &Deployment, new: &Config) -> Vec<String> {
    find(deployment, new).await.unwrap_or_else(|failure| {
        vec![format!("could not tell whether this removes anything that is in use: {}", failure.message)]
    })
}

async fn find(deployment: &Deployment, new: &Config) -> Result<Vec<String>> {
    let Some(old) = deployment.config().await? else { return Ok(Vec::new()) };
    let losses: Vec<_> = old.routes.iter().map(|route| Loss::of(route, new)).filter(Loss::is_any).collect();
    if losses.is_empty() {
        return Ok(Vec::new());
    }
    let statuses = deployment.bridge.status().await?.routes;
    let triggers = if losses.iter().any(Loss::loses_source) {
        Triggers::read(deployment, INGRESS).await?
    } else {
        Triggers(Vec::new())
    };
    let mut sentences = Vec::new();
    for loss in &losses {
        let arn = deployment.settings.stack.queue_arn(&loss.route.receiver.queue);
        // A queue that has lost its trigger a moment ago may still hold messages.
        let holds_messages =
            async || Queue::read(&deployment.aws, &arn).await.map(|it| it.is_some_and(|it| it.depth() != (0, 0)));
        let is_live = loss.loses_source() && (triggers.is_live(&arn) || holds_messages().await?);
        sentences.extend(loss.describe(statuses.iter().find(|status| status.route == loss.route.id), is_live));
    }
    Ok(sentences)
}

/// What one route of the old config loses.
struct Loss<'a> {
    route: &'a Route,
    is_whole: bool,
    bindings: Vec<&'a str>,
    /// Whether no route of the new config takes its source's messages.
    orphans_source: bool,
}

impl<'a> Loss<'a> {
    fn of(route: &'a Route, new: &Config) -> Self {
        let successor = new.routes.iter().find(|other| other.id == route.id);
        let bindings = route.bindings.iter().map(|binding| binding.id.as_str());
        // All `mqtt` receivers share a queue, and each takes its own messages from it.
        let shares_source = |other: &Route| {
            other.receiver.queue == route.receiver.queue
                && (route.receiver.topics.is_empty() || other.receiver.id == route.receiver.id)
        };
        Self {
            route,
            is_whole: successor.is_none(),
            bindings: bindings.filter(|id| successor.is_none_or(|successor| successor.binding(id).is_none())).collect(),
            orphans_source: !new.routes.iter().any(|other| shares_source(other)),
        }
    }

    fn is_any(&self) -> bool {
        self.orphans_source || !self.bindings.is_empty()
    }

    fn loses_source(&self) -> bool {
        self.is_whole || self.orphans_source
    }

    fn describe(&self, status: Option<&RouteStatus>, is_live: bool) -> Vec<String> {
        let (id, receiver) = (&self.route.id, &self.route.receiver);
        let mut sentences = Vec::new();
        if is_live {
            let subject = if self.is_whole { "the route" } else { "the source of the route" };
            let source =
                if receiver.topics.is_empty() { receiver.queue.name.clone() } else { receiver.topics.join(", ") };
            let fate = match (self.orphans_source, receiver.topics.is_empty()) {
                (false, _) => "another route will take its messages",
                (true, true) => "its messages will wait until they expire",
                (true, false) => "its messages will no longer be received",
            };
            sentences.push(format!("this removes {subject} `{id}`, which has a live source, {source}: {fate}"));
        }
        let when = if status.is_some_and(|status| status.paused) { " if the route is resumed without it" } else { "" };
        let durables = status.iter().flat_map(|status| &status.durables);
        for durable in durables.filter(|it| it.backlog > 0 && self.bindings.contains(&it.binding.as_str())) {
            let (binding, backlog) = (&durable.binding, counted(durable.backlog, "record"));
            sentences.push(format!(
                "this removes the binding `{binding}` of the route `{id}`, whose backlog of {backlog} will become dead letters{when}"
            ));
        }
        sentences
    }
}
