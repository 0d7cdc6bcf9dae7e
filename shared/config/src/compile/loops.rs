//! Refuses routes that would pass a message round for ever through their queues.

use std::collections::HashMap;

use pontoon_core::route::{QueueRef, Stack};

use super::receivers::queue_key;
use super::routes::Wired;
use crate::report::quoted;

/// A longer cycle is named by its first routes.
const MAX_ROUTES_NAMED: usize = 10;

#[derive(Clone, Copy)]
enum Visit {
    Unseen,
    /// At this position of the trail.
    OnTrail(usize),
    Done,
}

/// A depth-first search with its own stack, since a chain of routes may be long.
pub(super) fn check(routes: &[Wired<'_>]) {
    let by_queue = routes.iter().enumerate().filter(|(_, wired)| !wired.route.receiver.shares_source());
    let readers: HashMap<_, _> =
        by_queue.map(|(index, wired)| (queue_key(&wired.route.receiver.queue), index)).collect();
    let mut visits = vec![Visit::Unseen; routes.len()];
    for start in 0..routes.len() {
        if !matches!(visits[start], Visit::Unseen) {
            continue;
        }
        visits[start] = Visit::OnTrail(0);
        let mut trail = vec![(start, routes[start].feeds.iter())];
        while let Some((current, feeds)) = trail.last_mut() {
            let Some((queue, at)) = feeds.next() else {
                visits[*current] = Visit::Done;
                trail.pop();
                continue;
            };
            match readers.get(&queue_key(queue)).map(|&next| (next, visits[next])) {
                Some((next, Visit::Unseen)) => {
                    visits[next] = Visit::OnTrail(trail.len());
                    trail.push((next, routes[next].feeds.iter()));
                }
                Some((_, Visit::OnTrail(position))) => {
                    at.fault(describe(queue, trail[position..].iter().map(|(index, _)| &*routes[*index].route.id)));
                }
                _ => {}
            }
        }
    }
}

/// Offline, the account behind a bare queue name is unknown, so a loop through it can only be suspected.
pub(super) fn warn_of_namesakes(routes: &[Wired<'_>], stack: &Stack) {
    if *stack != Stack::offline() {
        return;
    }
    let is_guessed = |queue: &QueueRef| queue.account.as_ref() == Some(&stack.account);
    for Wired { route, feeds, .. } in routes {
        let source = &route.receiver.queue;
        for (queue, at) in feeds {
            if queue.name == source.name && is_guessed(queue) != is_guessed(source) {
                let name = quoted(&queue.name);
                at.warn(format!(
                    "it reads and feeds a queue named {name}; if they are one queue, the stack will refuse it"
                ));
            }
        }
    }
}

fn describe<'r>(queue: &QueueRef, cycle: impl ExactSizeIterator<Item = &'r str>) -> String {
    let (queue, length) = (quoted(&queue.name), cycle.len());
    if length == 1 {
        return format!("the route feeds its own queue {queue}, so its messages would loop");
    }
    let mut names: Vec<_> = cycle.take(MAX_ROUTES_NAMED).map(quoted).collect();
    names.extend((length > MAX_ROUTES_NAMED).then(|| "…".into()));
    format!("the queue {queue} closes a cycle of routes, so messages would loop: {} → {}", names.join(" → "), names[0])
}
