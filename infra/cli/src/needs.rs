//! The AWS resources that a config uses, and which of them a stack must be told about.

use std::collections::{BTreeMap, BTreeSet};

use pontoon_core::route::{Config, Stack};

/// How a config uses one destination.
#[derive(Default)]
pub(crate) struct Use {
    pub actions: BTreeSet<&'static str>,
    pub routes: BTreeSet<String>,
}

/// By ARN, which has a `*` for each templated part.
pub(crate) fn destinations(config: &Config) -> BTreeMap<String, Use> {
    let mut destinations = BTreeMap::<String, Use>::new();
    for route in &config.routes {
        for subscriber in route.bindings.iter().flat_map(|binding| &binding.subscribers) {
            let destination = subscriber.sender.destination(subscriber.address.as_ref()).unwrap_or_default();
            if let Some(arn) = destination.arn {
                let used = destinations.entry(arn).or_default();
                used.actions.extend(destination.actions);
                used.routes.insert(route.id.clone());
            }
        }
    }
    destinations
}

/// `SourceQueueArns` and `DestinationArns`, each with the ARNs that it must list.
pub(crate) fn parameters(config: &Config, stack: &Stack) -> [(&'static str, Vec<String>); 2] {
    let own: Vec<_> =
        stack.queues.values().chain([&stack.mqtt_queue]).map(|name| own_arn(stack, "sqs") + name).collect();
    let sources: BTreeSet<_> = config.routes.iter().map(|route| stack.queue_arn(&route.receiver.queue)).collect();
    let destinations = destinations(config).into_keys().filter(|arn| !own.contains(arn) && !is_allowed(arn, stack));
    [
        ("SourceQueueArns", sources.into_iter().filter(|arn| !own.contains(arn)).collect()),
        ("DestinationArns", destinations.collect()),
    ]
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
    ];
    beginnings.iter().any(|(service, beginning)| arn.starts_with(&(own_arn(stack, service) + beginning)))
}
