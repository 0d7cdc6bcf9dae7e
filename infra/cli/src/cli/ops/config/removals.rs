//! What a new config takes away or changes that has messages, or is still getting them.

use pontoon_core::route::{Binding, Config, Durable, Route};
use pontoon_engine::operator::{DurableStatus, RouteStatus};

use crate::cli::exit::Result;
use crate::cli::ops::deployment::{Deployment, INGRESS};
use crate::cli::ops::queue::Queue;
use crate::cli::ops::triggers::Triggers;
use crate::cli::terminal::counted;

/// A sentence for each thing.
#[derive(Default)]
pub(super) struct Effects {
    /// These lose messages or turn them into dead letters, so they need consent.
    pub removals: Vec<String>,
    /// These only make messages wait.
    pub delays: Vec<String>,
}

/// What cannot be found out counts as a removal.
pub(super) async fn effects(deployment: &Deployment, new: &Config) -> Effects {
    find(deployment, new).await.unwrap_or_else(|failure| {
        let unknown = format!("could not tell whether this removes anything that is in use: {}", failure.message);
        Effects { removals: vec![unknown], delays: Vec::new() }
    })
}

async fn find(deployment: &Deployment, new: &Config) -> Result<Effects> {
    let mut effects = Effects::default();
    let Some(old) = deployment.config().await? else { return Ok(effects) };
    let losses: Vec<_> = old.routes.iter().map(|route| Loss::of(route, new)).filter(Loss::is_any).collect();
    if losses.is_empty() {
        return Ok(effects);
    }
    let statuses = deployment.bridge.status().await?.routes;
    let triggers = if losses.iter().any(Loss::loses_source) {
        Triggers::read(deployment, INGRESS).await?
    } else {
        Triggers(Vec::new())
    };
    for loss in &losses {
        let is_live = loss.loses_source() && is_live(deployment, &triggers, loss.route).await?;
        let status = statuses.iter().find(|status| status.route == loss.route.id);
        effects.removals.extend(loss.describe(status, is_live));
        effects.delays.extend(loss.describe_new_key(status));
    }
    Ok(effects)
}

/// Whether messages are still coming to `route`'s source.
async fn is_live(deployment: &Deployment, triggers: &Triggers, route: &Route) -> Result<bool> {
    let Some(arn) = deployment.queue_of(route) else {
        // A session needs no trigger.
        return Ok(!route.receiver.topics.is_empty() || triggers.is_live(&route.receiver.queue.name));
    };
    // A queue that has lost its trigger a moment ago may still hold messages.
    Ok(triggers.is_live(&arn) || Queue::read(&deployment.aws, &arn).await?.is_some_and(|it| it.depth() != (0, 0)))
}

/// What one route of the old config loses.
struct Loss<'a> {
    route: &'a Route,
    is_whole: bool,
    /// The bindings whose backlog it can no longer deliver, each with what is done to it.
    bindings: Vec<(&'a str, String)>,
    has_new_key: bool,
    /// Whether no route of the new config takes its source's messages.
    orphans_source: bool,
}

impl<'a> Loss<'a> {
    fn of(route: &'a Route, new: &Config) -> Self {
        let successor = new.routes.iter().find(|other| other.id == route.id);
        let stranded =
            |old: &'a Binding| Some((old.id.as_str(), strands(old, successor.and_then(|it| it.binding(&old.id)))?));
        let key_of = |route: &Route| route.ordering_key.as_ref().map(ToString::to_string);
        // `mqtt` receivers share a queue or a session, and each takes its own messages from it.
        let shares_source = |other: &Route| {
            other.receiver.queue == route.receiver.queue
                && (route.receiver.topics.is_empty() || other.receiver.id == route.receiver.id)
        };
        Self {
            route,
            is_whole: successor.is_none(),
            bindings: route.bindings.iter().filter_map(stranded).collect(),
            has_new_key: successor.is_some_and(|successor| key_of(successor) != key_of(route)),
            orphans_source: !new.routes.iter().any(|other| shares_source(other)),
        }
    }

    fn is_any(&self) -> bool {
        self.orphans_source || self.has_new_key || !self.bindings.is_empty()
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
        for durable in backlogs(status) {
            if durable.kind == "parked" && self.is_whole && self.orphans_source {
                let parked = counted(durable.backlog, "parked message");
                sentences.push(format!("this removes the route `{id}`, whose {parked} will become dead letters{when}"));
            }
            let Some((binding, change)) = self.bindings.iter().find(|(id, _)| *id == durable.binding) else { continue };
            let backlog = counted(durable.backlog, "record");
            sentences.push(format!(
                "this {change} the binding `{binding}` of the route `{id}`, whose backlog of {backlog} will become dead letters{when}"
            ));
        }
        sentences
    }

    fn describe_new_key(&self, status: Option<&RouteStatus>) -> Option<String> {
        let records: usize = backlogs(status).filter(|it| it.values.is_none()).map(|it| it.backlog).sum();
        (self.has_new_key && records > 0).then(|| {
            format!(
                "this changes the `ordering_key` of the route `{}`, which has a backlog of {}: \
                 a new message waits at its source until the records of its former key have gone",
                self.route.id,
                counted(records, "record")
            )
        })
    }
}

fn backlogs(status: Option<&RouteStatus>) -> impl Iterator<Item = &DurableStatus> {
    status.into_iter().flat_map(|status| &status.durables).filter(|durable| durable.backlog > 0)
}

/// What is done to `old`, if that leaves its records with nowhere to go. A queue of messages cannot become a
/// feed of last values, nor a feed a queue.
fn strands(old: &Binding, new: Option<&Binding>) -> Option<String> {
    let Some(new) = new else { return Some("removes".into()) };
    let keeps_values = |binding: &Binding| matches!(binding.durable, Durable::LastValue { .. });
    (keeps_values(old) != keeps_values(new))
        .then(|| format!("changes `type` from `{}` to `{}` in", old.durable.name(), new.durable.name()))
}
