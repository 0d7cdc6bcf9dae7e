//! What one binding may use of a run, so that it cannot crowd out the others: turns to read its partitions, sends in
//! flight, and payload bytes.
//!
//! The sends and the bytes are also divided between the binding's addresses. An address is *crowded* when
//! it can get no more of them, and none of its sends has started or ended for a second. Its records are then left in
//! the outbox, so that the scan can go on to those of other addresses.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use pontoon_core::pool::{Holder, Pool, Share};
use pontoon_core::route::Subscriber;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::Run;
use crate::health::Address;
use crate::layout::Layout;
use crate::send::STALLED_AFTER;

/// How many partitions are read at once, for one binding and for the whole run. A binding gets fewer if its route's
/// `max_in_flight` is lower.
const TURNS_PER_BINDING: usize = 8;
const TURNS_PER_RUN: usize = 256;

pub(super) struct Quota {
    turns: Semaphore,
    /// The route's `max_in_flight`, for all of the binding's partitions together. Each address is one holder in the
    /// pool.
    sends: Pool,
    /// The durable's `memory_limit`.
    payload_bytes: Option<Pool>,
    /// The same limit again, with each address as one holder, so that an address that hangs cannot keep it all. It
    /// takes two pools because a record needs its bytes before its payload is loaded, and its address is known only
    /// after.
    bytes_by_address: Option<Pool>,
    /// Whether all of the binding's records go to one address, so that what stops one record stops them all.
    pub has_one_address: bool,
}

/// Permission to read a partition: one of the binding's permits, and one of the run's. It is local to this run, unlike
/// a lease.
pub(super) struct Turn<'a> {
    _permits: [Option<SemaphorePermit<'a>>; 2],
}

impl Quota {
    /// Waits for room to send a payload of `bytes`. Gives `None` if the address is crowded, since waiting would keep
    /// the scan from the records of other addresses. A binding that has only one address just waits.
    pub async fn take_send(&self, address: &Address<'_>, bytes: usize) -> Option<Vec<Share>> {
        let mut shares = Vec::new();
        for (pool, amount) in self.cost_of_send(bytes) {
            shares.push(match self.has_one_address {
                true => pool.take(address.holder, amount).await,
                false => pool.take_unless_stalled(address.holder, amount, STALLED_AFTER).await?,
            });
        }
        Some(shares)
    }

    /// Waits for room to run a key's parked messages, whose addresses are not known until their processors have run.
    pub async fn take_journey(&self) -> Share {
        self.sends.take(Holder::named(()), 1).await
    }

    /// Whether [`Self::take_send`] would give up at once.
    pub fn is_crowded(&self, address: &Address<'_>, bytes: usize) -> bool {
        let has_stalled = |(pool, amount): (&Pool, usize)| pool.has_stalled(address.holder, amount, STALLED_AFTER);
        !self.has_one_address && self.cost_of_send(bytes).any(has_stalled)
    }

    fn cost_of_send(&self, bytes: usize) -> impl Iterator<Item = (&Pool, usize)> {
        self.bytes_by_address.as_ref().map(|pool| (pool, bytes)).into_iter().chain([(&self.sends, 1)])
    }

    /// Waits for room under the durable's `memory_limit`, if it has one. A payload larger than the limit goes alone.
    pub async fn take_payload_bytes(&self, bytes: usize) -> Option<Share> {
        Some(self.payload_bytes.as_ref()?.take(Holder::named(()), bytes).await)
    }
}

pub(super) struct Quotas {
    turns: Semaphore,
    by_layout: Mutex<HashMap<String, Arc<Quota>>>,
}

impl Default for Quotas {
    fn default() -> Self {
        Self { turns: Semaphore::new(TURNS_PER_RUN), by_layout: Mutex::default() }
    }
}

impl Quotas {
    /// The quota of `layout`'s binding. Each last-value subscriber has a quota to itself, with an equal part of the
    /// `memory_limit`, so that one that is down does not slow the rest.
    pub fn of(&self, run: &Run<'_>, layout: &Layout) -> Arc<Quota> {
        let create = || {
            let (active, clock) = (run.config(), &run.bridge.clock);
            let binding = active.route(&layout.route).and_then(|route| route.binding(&layout.binding));
            let subscribers = binding.map_or(&[][..], |binding| &binding.subscribers);
            let is_served = |it: &&Subscriber| layout.subscriber().is_none_or(|id| id == it.id);
            let served = Vec::from_iter(subscribers.iter().filter(is_served));
            let has_one_address = matches!(served[..], [only] if Address::fixed(only).is_some());
            let sends = active.policy(&layout.route).max_in_flight.clamp(1, Semaphore::MAX_PERMITS);
            let sharers = if layout.subscriber().is_some() { subscribers.len().max(1) } else { 1 };
            let payload_bytes = binding.and_then(|binding| binding.memory_limit).map(|limit| (limit / sharers).max(1));
            let by_address = |capacity: usize| {
                let reserve = if has_one_address { 0 } else { capacity.div_ceil(4).min(capacity - 1) };
                Pool::new(capacity, reserve, clock.clone())
            };
            Arc::new(Quota {
                turns: Semaphore::new(sends.min(TURNS_PER_BINDING)),
                sends: by_address(sends),
                payload_bytes: payload_bytes.map(|bytes| Pool::new(bytes, 0, clock.clone())),
                bytes_by_address: payload_bytes.map(by_address),
                has_one_address,
            })
        };
        self.by_layout.lock().entry(layout.name()).or_insert_with(create).clone()
    }

    /// Turns are given in the order of asking.
    pub async fn turn<'a>(&'a self, quota: &'a Quota) -> Turn<'a> {
        Turn { _permits: [quota.turns.acquire().await.ok(), self.turns.acquire().await.ok()] }
    }
}
