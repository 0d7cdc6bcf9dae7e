//! The AWS resources that a config uses, and which of them a stack must be told about.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pontoon_aws::Stream;
use pontoon_core::port::config::Compiled;
use pontoon_core::port::sender::Destination;
use pontoon_core::route::{Route, Stack};

use crate::cli::routes::{destination, is_webhook, processors, subscribers};

pub(crate) const SOURCES: &str = "SourceQueueArns";
pub(crate) const DESTINATIONS: &str = "DestinationArns";
const MAX_SOURCES: usize = 10;
const MAX_PARAMETER_BYTES: usize = 4096;
/// What the template allows on each of `DestinationArns`, of the actions that a processor may need.
const LOOKUP_ACTIONS: [&str; 6] = [
    "dynamodb:DescribeTable",
    "dynamodb:GetItem",
    "execute-api:Invoke",
    "lambda:InvokeFunction",
    "lambda:InvokeFunctionUrl",
    "sts:AssumeRole",
];

/// How a config uses one resource.
#[derive(Default)]
pub(crate) struct Use {
    pub actions: BTreeSet<&'static str>,
    pub routes: BTreeSet<String>,
}

impl Use {
    fn add(&mut self, route: &Route, actions: Vec<&'static str>) {
        self.actions.extend(actions);
        self.routes.insert(route.id.clone());
    }
}

/// By ARN, which has a `*` for each templated part.
pub(crate) fn destinations(routes: &[Arc<Route>], stack: &Stack) -> BTreeMap<String, Use> {
    let mut destinations = BTreeMap::<String, Use>::new();
    for (route, subscriber) in subscribers(routes) {
        let Destination { arn, actions, payload_bucket, .. } = destination(subscriber);
        let objects = payload_bucket.map(|bucket| (format!("{}/*", bucket_arn(stack, &bucket)), vec!["s3:PutObject"]));
        for (arn, actions) in arn.map(|arn| (arn, actions)).into_iter().chain(objects) {
            destinations.entry(arn).or_default().add(route, actions);
        }
    }
    destinations
}

/// By ARN, what the processors need, and what the senders need beside their destinations.
pub(crate) fn other_resources(routes: &[Arc<Route>], compiled: &Compiled) -> BTreeMap<String, Use> {
    let mut resources = BTreeMap::<String, Use>::new();
    let of_senders = subscribers(routes).map(|(route, subscriber)| (route, destination(subscriber).other_grants));
    let of_processors = processors(routes, compiled).map(|(route, processor)| (route, processor.grants()));
    for (route, grants) in of_senders.chain(of_processors) {
        for grant in grants {
            resources.entry(grant.arn).or_default().add(route, grant.actions);
        }
    }
    resources
}

/// Those destinations that the template does not allow by itself.
pub(crate) fn foreign_destinations(routes: &[Arc<Route>], stack: &Stack) -> BTreeMap<String, Use> {
    let mut destinations = destinations(routes, stack);
    destinations.retain(|arn, _| !is_own_queue(arn, stack) && !is_allowed(arn, stack));
    destinations
}

/// What `DestinationArns` must list: the foreign destinations, and what the look-ups call.
pub(crate) fn to_be_listed(routes: &[Arc<Route>], compiled: &Compiled, stack: &Stack) -> BTreeMap<String, Use> {
    let mut listed = other_resources(routes, compiled);
    listed.retain(|_, used| used.actions.iter().all(|action| LOOKUP_ACTIONS.contains(action)));
    listed.extend(foreign_destinations(routes, stack));
    listed
}

/// The ARNs of the source queues that are not the stack's own, sorted.
pub(crate) fn foreign_sources(routes: &[Arc<Route>], stack: &Stack) -> Vec<String> {
    let queues = routes.iter().map(|route| &route.receiver.queue).filter(|queue| queue.address().is_none());
    let sources = BTreeSet::from_iter(queues.map(|queue| stack.queue_arn(queue)));
    sources.into_iter().filter(|arn| !is_own_queue(arn, stack)).collect()
}

/// The addresses of the streams that `routes` read.
pub(crate) fn streams(routes: &[Arc<Route>]) -> BTreeSet<&str> {
    routes.iter().filter_map(|route| route.receiver.queue.address()).filter(|it| Stream::is_address(it)).collect()
}

/// The template's parameter that `routes` need if one of them is a webhook's, with its value.
pub(crate) fn webhooks_parameter(routes: &[Arc<Route>]) -> Option<(&'static str, String)> {
    routes.iter().any(|route| is_webhook(route)).then(|| ("Webhooks", "true".into()))
}

/// `deployed` with each of `more` in the first empty place. A trigger belongs to its place in
/// `SourceQueueArns`, and a deploy that moves a queue to another place fails.
pub(crate) fn placed<'a>(deployed: &'a str, more: impl IntoIterator<Item = &'a String>) -> String {
    let mut places: Vec<_> = deployed.split(',').collect();
    for arn in more {
        match places.iter().position(|place| place.is_empty()) {
            Some(empty) => places[empty] = arn,
            None => places.push(arn),
        }
    }
    places.join(",")
}

/// Says so if the template would refuse `value`.
pub(crate) fn too_long(parameter: &str, value: &str) -> Option<String> {
    let places = value.split(',').count();
    let excess = match parameter {
        SOURCES if places > MAX_SOURCES => format!("{places} queues, and it takes {MAX_SOURCES}"),
        _ if value.len() > MAX_PARAMETER_BYTES => format!("{} bytes, and it takes {MAX_PARAMETER_BYTES}", value.len()),
        _ => return None,
    };
    Some(format!("{parameter} is too long: it would have {excess}. `pontoon attach` takes any number."))
}

pub(crate) fn bucket_arn(stack: &Stack, bucket: &str) -> String {
    format!("arn:{}:s3:::{bucket}", stack.partition)
}

pub(crate) fn is_own_queue(arn: &str, stack: &Stack) -> bool {
    let name = arn.strip_prefix(&own_arn(stack, "sqs"));
    stack.queues.values().chain([&stack.mqtt_queue]).any(|own| Some(own.as_str()) == name)
}

/// What the ARNs of the stack's account and region begin with.
fn own_arn(stack: &Stack, service: &str) -> String {
    format!("arn:{}:{service}:{}:{}:", stack.partition, stack.region, stack.account)
}

/// Whether the template allows it by its name alone.
fn is_allowed(arn: &str, stack: &Stack) -> bool {
    let name = &stack.name;
    let beginnings = [
        ("sqs", format!("{name}-")),
        ("sns", format!("{name}-")),
        ("events", format!("event-bus/{name}-")),
        ("iot", format!("topic/{name}/")),
        ("kinesis", format!("stream/{name}-")),
        ("firehose", format!("deliverystream/{name}-")),
        ("states", format!("stateMachine:{name}-")),
    ];
    beginnings.iter().any(|(service, beginning)| arn.starts_with(&(own_arn(stack, service) + beginning)))
}
