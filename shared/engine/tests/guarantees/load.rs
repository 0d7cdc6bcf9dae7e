//! Many copies polling one queue, as Lambda's triggers make them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::future::join_all;
use pontoon_core::Timestamp;
use pontoon_testkit::{Fate, TestBridge};

use crate::support::*;

pub struct Polled {
    pub receives: usize,
    pub deferrals: usize,
    pub took: Duration,
}

/// Has `copies` poll in batches of `batch` until the queue is empty, or for `at_most`.
pub async fn poll_with(bridge: &TestBridge, copies: usize, batch: usize, at_most: Duration) -> Polled {
    let (started, receives, deferrals) = (bridge.now(), AtomicUsize::new(0), AtomicUsize::new(0));
    let poll = async |copy: TestBridge| {
        let source = copy.source();
        while let Some(queue) = source.queues().pop().filter(|_| copy.now() < started + at_most) {
            let arrivals = source.receive(&queue, batch, HOUR);
            if arrivals.is_empty() {
                copy.advance(source.next_visible().map_or(SECOND, |at| at.since(copy.now()).min(SECOND))).await;
                continue;
            }
            let ingested = copy.handlers().ingress(&arrivals, source, copy.deadline()).await;
            receives.fetch_add(arrivals.len(), Ordering::Relaxed);
            deferrals.fetch_add(ingested.report.total().count(Fate::Deferred) as usize, Ordering::Relaxed);
            let settled =
                arrivals.iter().zip(ingested.settlements).filter(|(_, settlement)| !settlement.fate.is_held());
            settled.for_each(|(arrival, _)| source.delete(&arrival.receipt));
        }
    };
    join_all((0..copies).map(|_| poll(bridge.copy()))).await;
    Polled { receives: receives.into_inner(), deferrals: deferrals.into_inner(), took: bridge.now().since(started) }
}

pub fn push_many(bridge: &TestBridge, body: &str, count: usize) {
    (0..count).for_each(|_| drop(bridge.push(body.to_owned())));
}

/// Moves all that the source holds into the outbox.
pub async fn store_all(bridge: &TestBridge) {
    while !bridge.source().queues().is_empty() {
        let settled = bridge.poll().await;
        assert!(!settled.is_empty() && settled.values().all(|it| it.fate == Fate::Stored), "{settled:?}");
    }
}

/// When each send began, whatever its answer.
pub fn send_times(bridge: &TestBridge) -> Vec<Timestamp> {
    bridge.destinations().attempts().iter().map(|attempt| attempt.at).collect()
}

/// The most of `times`, which are in order, that any `window` holds.
pub fn most_within(times: &[Timestamp], window: Duration) -> usize {
    let within = |(first, start): (usize, &Timestamp)| times.partition_point(|at| *at < *start + window) - first;
    times.iter().enumerate().map(within).max().unwrap_or(0)
}
