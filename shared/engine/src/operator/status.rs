//! How the config, the outbox and the blocked keys stand.

use std::collections::BTreeSet;

use futures::future::try_join_all;

use pontoon_core::route::{DeliveryMode, Durable, OnPermanentFailure};
use serde::Serialize;

use super::{DestinationStatus, Error};
use crate::Bridge;
use crate::config::Active;
use crate::config::snapshot::Revision;
use crate::drainer::Checkpoint;
use crate::layout::{Layout, Listing, PARKED, Role};
use crate::lease::Lease;

/// Counting costs reads, so it stops here in each partition.
const COUNT_LIMIT: usize = 10_000;
const ROUTES_AT_ONCE: usize = 8;

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Status {
    pub config: ConfigStatus,
    /// Also routes that have left the config but may still have records.
    pub routes: Vec<RouteStatus>,
}

impl Status {
    /// The records that wait in the outbox, on all routes.
    pub fn backlog(&self) -> usize {
        self.routes.iter().flat_map(|route| &route.durables).map(|durable| durable.backlog).sum()
    }
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ConfigStatus {
    /// The last ten, newest first. The first is in force.
    pub revisions: Vec<RevisionStatus>,
    pub refused: Option<Refused>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RevisionStatus {
    pub revision: u64,
    /// RFC 3339, as are all times here.
    pub activated_at: String,
}

impl RevisionStatus {
    pub(super) fn of(revision: &Revision) -> Self {
        Self { revision: revision.number, activated_at: revision.activated_at.to_string() }
    }
}

/// Why the newest documents are not in force.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Refused {
    pub at: String,
    pub errors: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RouteStatus {
    pub route: String,
    /// `None` if it has left the config.
    pub delivery_mode: Option<DeliveryMode>,
    pub paused: bool,
    pub durables: Vec<DurableStatus>,
    pub blocked_keys: Vec<BlockedKey>,
    pub owner: Option<String>,
    /// The age of the oldest of its records in the outbox and of the messages that it has lately held in their source.
    pub oldest_age_seconds: Option<u64>,
    /// Those that are paused or have had trouble within a week.
    pub destinations: Vec<DestinationStatus>,
}

/// What one binding has in the outbox.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct DurableStatus {
    pub binding: String,
    /// `standard`, `shared`, `last_value` or `removed`, or `parked` for what a stream or a session could not hold.
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub subscribers: Vec<String>,
    /// Subscribers of a shared durable that are being passed over.
    pub failing_subscribers: BTreeSet<String>,
    pub backlog: usize,
    /// How many keys a last-value durable holds.
    pub values: Option<usize>,
    /// Whether counting was cut short, so that the counts are lower bounds.
    pub truncated: bool,
    pub oldest_age_seconds: Option<u64>,
    pub holders: Vec<Holder>,
}

/// A drainer that leads a partition.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Holder {
    pub partition: String,
    pub owner: String,
    pub expires_at: String,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BlockedKey {
    pub key: String,
    pub message_id: String,
    pub error: String,
    pub since: String,
    /// It has been unblocked, and becomes a dead letter at its next try.
    pub released: bool,
}

impl Bridge {
    /// Works even when no config is in force.
    pub async fn config_status(&self) -> Result<ConfigStatus, Error> {
        let head = self.config.head().await?;
        Ok(ConfigStatus {
            revisions: head.revisions.iter().rev().map(RevisionStatus::of).collect(),
            refused: head.refusal.map(|refusal| Refused { at: refusal.at.to_string(), errors: refusal.errors }),
        })
    }

    pub async fn status(&self) -> Result<Status, Error> {
        let active = self.newest_config().await;
        let config = self.config_status().await?;
        if config.revisions.is_empty() {
            return Ok(Status { config, routes: Vec::new() });
        }
        let active = active?;
        let mut ids: indexmap::IndexSet<&String> = active.config.routes.iter().map(|route| &route.id).collect();
        ids.extend(active.head.history.layouts().map(|layout| &layout.route));
        let listed = BTreeSet::from_iter(self.listed_partitions(&active).await?.into_iter().map(|it| it.name));
        let mut routes = Vec::new();
        for ids in Vec::from_iter(ids).chunks(ROUTES_AT_ONCE) {
            routes.extend(try_join_all(ids.iter().map(|id| self.route_status(&active, &listed, id))).await?);
        }
        Ok(Status { config, routes })
    }

    async fn route_status(&self, active: &Active, listed: &BTreeSet<String>, id: &str) -> Result<RouteStatus, Error> {
        let route = active.route(id);
        let layouts = active.head.history.layouts().filter(|layout| layout.route == id);
        let bindings: indexmap::IndexSet<&String> = layouts.map(|layout| &layout.binding).collect();
        let durables =
            try_join_all(bindings.into_iter().map(|binding| self.durable_status(active, listed, id, binding))).await?;
        let blocking = route.is_some_and(|route| route.policy.on_permanent_failure == OnPermanentFailure::Block);
        let blocks = if blocking { self.blocks(id).await? } else { Vec::new() };
        let blocked_keys = blocks.into_iter().map(|block| BlockedKey {
            key: block.key,
            message_id: block.message_id,
            error: block.error,
            since: block.since.to_string(),
            released: block.released,
        });
        let (destinations, oldest_held) = self.destinations(active, id, &durables).await?;
        let oldest_stored = durables.iter().filter_map(|durable| durable.oldest_age_seconds).max();
        Ok(RouteStatus {
            route: id.to_owned(),
            owner: active.owner(id).map(Into::into),
            oldest_age_seconds: oldest_stored.max(oldest_held),
            destinations,
            delivery_mode: route.map(|route| route.delivery_mode),
            paused: active.is_paused(id),
            durables,
            blocked_keys: blocked_keys.collect(),
        })
    }

    async fn durable_status(
        &self,
        active: &Active,
        listed: &BTreeSet<String>,
        route: &str,
        id: &str,
    ) -> Result<DurableStatus, Error> {
        let binding = active.route(route).and_then(|route| route.binding(id));
        let kind = binding.map_or(if id == PARKED { "parked" } else { "removed" }, |binding| binding.durable.name());
        let subscribers = binding.iter().flat_map(|binding| &binding.subscribers);
        let subscribers =
            subscribers.map(|one| if one.id.is_empty() { &one.sender_id } else { &one.id }).cloned().collect();
        let mut status = DurableStatus { binding: id.to_owned(), kind, subscribers, ..DurableStatus::default() };
        let layouts: Vec<&Layout> = active.head.history.layouts_of(route, id).collect();
        for layout in layouts {
            for partition in Vec::from_iter(layout.all_partitions()) {
                if layout.listing != Listing::Complete || listed.contains(&active.lease_name(layout, &partition)) {
                    self.survey(active, layout, partition, &mut status).await?;
                }
            }
        }
        if let Some(shared) = binding.filter(|binding| matches!(binding.durable, Durable::Shared)) {
            for subscriber in &shared.subscribers {
                status.failing_subscribers.extend(self.is_failing(subscriber).await?.then(|| subscriber.id.clone()));
            }
        }
        Ok(status)
    }

    async fn survey(
        &self,
        active: &Active,
        layout: &Layout,
        partition: String,
        status: &mut DurableStatus,
    ) -> Result<(), Error> {
        let (backlog, now) = (active.outbox(layout)?.backlog(&partition, COUNT_LIMIT).await?, self.clock.now());
        status.truncated |= backlog.records >= COUNT_LIMIT;
        if layout.role == Role::Values {
            *status.values.get_or_insert(0) += backlog.records;
            return Ok(());
        }
        status.backlog += backlog.records;
        status.oldest_age_seconds =
            status.oldest_age_seconds.max(backlog.oldest.map(|oldest| now.since(oldest).as_secs()));
        let leases = self.leases(active);
        let lease = Lease::<Checkpoint>::read(&leases, &active.lease_name(layout, &partition)).await?;
        let failing = lease.note().failing_subscribers.into_keys().filter(|id| status.subscribers.contains(id));
        status.failing_subscribers.extend(failing.collect::<Vec<_>>());
        if let Some((owner, expires_at)) = lease.terms().holder(now) {
            status.holders.push(Holder { partition, owner: owner.to_owned(), expires_at: expires_at.to_string() });
        }
        Ok(())
    }
}
