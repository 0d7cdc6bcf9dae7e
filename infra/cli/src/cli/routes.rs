//! Walks through a config's routes.

use std::sync::Arc;

use pontoon_core::Processor;
use pontoon_core::port::config::Compiled;
use pontoon_core::port::sender::Destination;
use pontoon_core::port::webhook::ADDRESS_PREFIX;
use pontoon_core::route::{Route, Subscriber};

pub(crate) fn is_webhook(route: &Route) -> bool {
    route.receiver.queue.name.starts_with(ADDRESS_PREFIX)
}

pub(crate) fn subscribers(routes: &[Arc<Route>]) -> impl Iterator<Item = (&Route, &Subscriber)> {
    routes.iter().flat_map(|route| route.bindings.iter().flat_map(|it| &it.subscribers).map(|it| (&**route, it)))
}

/// Those of the routes and of their bindings.
pub(crate) fn processors<'a>(
    routes: &'a [Arc<Route>],
    compiled: &'a Compiled,
) -> impl Iterator<Item = (&'a Route, &'a Arc<dyn Processor>)> {
    routes.iter().flat_map(|route| {
        let of_bindings = route.bindings.iter().flat_map(|binding| compiled.processors_of(&route.id, &binding.id));
        route.processors.iter().chain(of_bindings).map(|processor| (&**route, processor))
    })
}

pub(crate) fn destination(subscriber: &Subscriber) -> Destination {
    subscriber.sender.destination(subscriber.address.as_ref()).unwrap_or_default()
}
