//! Parking: what ingress does with a message that must wait, if its source can only move a checkpoint.
//!
//! The route's `Parked` layout in the outbox then stands in for a FIFO queue:
//!
//! 1. Before a batch runs, `line_up` looks for each key's parked messages. A key that has some is not tried, since its
//!    new messages belong behind those.
//! 2. The batch runs as any other, in two thirds of the time.
//! 3. `park` stores each message that is held, as it arrived. It then counts as `Stored`, and the checkpoint may pass it.
//! 4. When it is due, the drainer hands it to ingress again, as a queue would. See `unparking.rs`.
//!
//! A key's messages are parked one at a time, and none after one that could not be. Otherwise the drainer could send a
//! later one while an earlier one is still only in the source. Steps 1 and 3 do not race with another copy's, because a
//! source gives one key to one batch at a time.
//!
//! A message that cannot be parked stays held, and stops its source. That is so while the outbox fails or is at
//! `max_outbox_depth`, and after an edit of the route, until every copy has seen the edit.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::try_join_all;
use pontoon_core::digest::digest;
use pontoon_core::pool::{Holder, request_size};
use pontoon_core::port::outbox::{Payload, Progress, Record};
use pontoon_core::port::store::Stored;
use pontoon_core::route::Route;
use pontoon_core::{Fault, Reason};

use super::{Batch, Inbound, Prepared};
use crate::budget::TimeBudget;
use crate::config::Active;
use crate::convoy::blocked;
use crate::layout::{Layout, key_position, queue_position};
use crate::memory::stored_size;
use crate::report::Fate;
use crate::settlement::Settlement;
use crate::worklist::has_records;
use crate::{Bridge, lanes};

const KEYS_AT_ONCE: usize = 32;
/// The longest wait for the reads of `line_up`.
const MAX_READ_WAIT: Duration = Duration::from_secs(5);

/// For each key that has parked messages, the revision of the config that parked the first.
type Heads = BTreeMap<String, u64>;

impl Bridge {
    /// The keys under which messages that go before `inbound` may be parked: its own, and those that a former
    /// `ordering_key` gives it. Each comes with the revision that replaced it. Only records of lower revisions count.
    pub(super) fn parking_keys(&self, active: &Active, route: &Route, inbound: &Inbound<'_>) -> Vec<(String, u64)> {
        let own = inbound.ordering_key.iter().map(|key| (key.clone(), u64::MAX));
        let earlier = self.earlier_keys_of(active, route, &inbound.arrival.message);
        own.chain(earlier.into_iter().map(|it| (it.key, it.replaced_in))).collect()
    }
}

impl Batch<'_> {
    /// Marks the messages that may be parked, and keeps those that have parked ones ahead of them from being tried.
    pub(super) async fn line_up(&self, batch: &mut [Prepared<'_>]) {
        let Ok(active) = &self.active else { return };
        let of_streams = batch.iter_mut().filter(|(inbound, _)| inbound.is_checkpointed);
        for mut messages in lanes::split(of_streams, |(inbound, _)| Some(inbound.route_id().to_owned())) {
            let Some(route) = messages[0].0.route else { continue };
            let (clock, late) = (&self.bridge.clock, || Err(late("could not look for its key's parked messages")));
            let limit = (clock.now() + MAX_READ_WAIT).min(self.budget.prepare_by());
            let lined_up = clock.until(limit, self.line_up_route(active, route, &mut messages)).await;
            if let Err(fault) = lined_up.unwrap_or_else(late) {
                messages.into_iter().for_each(|(_, opened)| *opened = Err(fault.clone()));
            }
        }
    }

    async fn line_up_route(
        &self,
        active: &Active,
        route: &Route,
        messages: &mut [&mut Prepared<'_>],
    ) -> Result<(), Fault> {
        let mut keys_of_each = Vec::new();
        for (inbound, _) in messages.iter().map(|it| &**it) {
            keys_of_each.push(self.bridge.parking_keys(active, route, inbound));
        }
        let keys = BTreeSet::from_iter(keys_of_each.iter().flatten().map(|(key, _)| key.clone()));
        let mut heads = Vec::new();
        if !keys.is_empty() {
            active.check_settled(route, self.bridge.clock.now())?;
            for layout in Vec::from_iter(active.head.history.parking_of(route)) {
                heads.push(read_heads(active, layout, &keys).await?);
            }
        }
        let is_parked = |key: &String, before: u64| heads.iter().any(|it| it.get(key).is_some_and(|at| *at < before));
        for ((inbound, opened), keys) in messages.iter_mut().map(|it| &mut **it).zip(keys_of_each) {
            let is_behind = keys.iter().any(|(key, replaced_in)| is_parked(key, *replaced_in));
            if is_behind && opened.is_ok() {
                *opened = Err(blocked());
            }
            inbound.may_park = true;
        }
        Ok(())
    }

    /// Parks what is held. `budget` runs to the invocation's `record_by`.
    pub(super) async fn park(&self, settled: &mut [(Inbound<'_>, Settlement)], budget: &TimeBudget) {
        let held = settled.iter_mut().filter(|(inbound, it)| inbound.is_checkpointed && it.fate.is_held());
        let keys = lanes::split(held, |(it, _)| Some((it.route_id().to_owned(), it.ordering_key.clone()?)));
        lanes::run(keys, KEYS_AT_ONCE, |key| self.park_key(key, budget)).await;
    }

    async fn park_key(&self, key: Vec<&mut (Inbound<'_>, Settlement)>, budget: &TimeBudget) {
        for (inbound, settlement) in key {
            // A record has no room for the fault that a message arrived with.
            if !inbound.may_park || inbound.arrival.fault.is_some() {
                return;
            }
            let parked = self.bridge.clock.until(budget.answer_by, self.park_one(inbound, settlement, budget)).await;
            if let Err(fault) = parked.unwrap_or_else(|| Err(late("could not park it"))) {
                let (route, message_id) = (inbound.route_id(), &inbound.arrival.message.envelope.id);
                tracing::warn!(route, message_id, %fault, "it could not be parked, so its source stops here");
                settlement.fault = Some(fault);
                return;
            }
            settlement.fate = Fate::Stored;
        }
    }

    async fn park_one(&self, inbound: &Inbound<'_>, held: &Settlement, budget: &TimeBudget) -> Result<(), Fault> {
        let (bridge, message) = (self.bridge, &inbound.arrival.message);
        let (Ok(active), Some(route)) = (&self.active, inbound.route) else {
            unreachable!("a message is lined up only on a route");
        };
        active.check_confirmed()?;
        let layout = active.head.history.parking_of(route).find(|layout| layout.is_current());
        let layout = layout.ok_or_else(|| Fault::deferred(Reason::CONFIG_CHANGING, "it has no place to be parked"))?;
        if let Some(limit) = route.policy.max_outbox_depth {
            bridge.depths.admit(active, layout, limit, &*bridge.clock).await?;
        }
        let bytes = request_size(stored_size(&message.envelope));
        let _memory = bridge.memory.requests.take(Holder::named(&route.id), bytes).await;

        let ordering_key = inbound.ordering_key.clone();
        let position = queue_position(&message.envelope, ordering_key.as_deref(), 0);
        let payload = Payload { message: message.clone(), processed: None, ordering_key, redrives: 0, pinned: false };
        let record = Record {
            // The id is new each time. If a batch comes again, a key's first message may be sent again. An earlier
            // tombstone must not then stop the second, or the destination would be left with the older of the two.
            id: digest([&message.envelope.id, &bridge.entropy.token()]),
            position,
            rank: None,
            revision: active.head.revision(),
            created_at: bridge.clock.now(),
            // One that only waits its turn is due as soon as that comes.
            progress: match &held.fault {
                Some(fault) if *fault == blocked() => Progress::default(),
                _ => held.progress(&Progress::default(), inbound.due_at),
            },
            payload: Stored::Inline(Box::new(payload)),
        };
        bridge.store_record(active, layout, &record, None, budget.deadline).await?;
        Ok(())
    }
}

fn late(what: &str) -> Fault {
    Fault::deferred(Reason::STORE_UNAVAILABLE, format!("{what}: the outbox did not answer in time"))
}

/// As a rule nothing is parked, and one read of each partition shows that for all of its keys.
async fn read_heads(active: &Active, layout: &Layout, keys: &BTreeSet<String>) -> Result<Heads, Fault> {
    let outbox = &*active.outbox(layout)?;
    let mut partitions = BTreeMap::<String, Vec<&String>>::new();
    keys.iter().for_each(|key| partitions.entry(layout.partition_of(&key_position(key))).or_default().push(key));
    let looks = partitions.into_iter().map(|(partition, keys)| async move {
        let is_empty = keys.len() > 1 && !has_records(outbox, &partition).await?;
        Ok::<_, Fault>(if is_empty { Vec::new() } else { keys })
    });
    let keys = try_join_all(Vec::from_iter(looks)).await?.concat();
    let head = |key: &String| {
        let key = key.clone();
        async move { Ok(layout.first_record(outbox, &key_position(&key)).await?.map(|head| (key, head.revision))) }
    };
    lanes::run(keys, KEYS_AT_ONCE, head).await.into_iter().filter_map(Result::transpose).collect()
}
