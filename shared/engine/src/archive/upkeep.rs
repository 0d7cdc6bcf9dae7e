//! When the archive is gathered, merged and cleared, and by whom.
//!
//! Gatherers take turns under one lease. Any number at once would be safe, but only a lone one can tell that no pack
//! is in another's hands, and so up to when the archive is complete. The lease's note keeps that time.

use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::fencing::CLOCK_SKEW;
use pontoon_core::port::store::StoreError;
use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::gather::Gathering;
use super::shelf::archive;
use crate::config::Active;
use crate::lease::Lease;
use crate::{Bridge, lanes};

/// Short, since a gatherer that is killed keeps others out for as long.
const TURN: Duration = Duration::from_secs(20);
const SHORTEST_TURN: Duration = Duration::from_secs(2);
/// The time for merging between two turns.
const BETWEEN_TURNS: Duration = Duration::from_secs(10);
/// A gathering has a fixed cost, so after one of few packs the next waits for the fifth minute's schedule.
const FEW_PACKS: usize = 100;
const QUIET_INTERVAL: Duration = Duration::from_secs(270);
const LEASE_POLL: Duration = Duration::from_millis(250);
/// The queue keeps packs for 14 days, so this leaves an operator time to act.
const ALARMING_LAG: Duration = Duration::from_hours(1);
const ROUTES_AT_ONCE: usize = 4;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Note {
    /// Every pack from before this is in a segment.
    complete_to: Option<Timestamp>,
    /// When a turn first ended without catching up, unless a later one has.
    behind_since: Option<Timestamp>,
    /// Whether the last turn ended in an error, or was cut off by its deadline.
    #[serde(default)]
    has_failed: bool,
    /// A turn that failed may have left packs hidden until this.
    hidden_until: Timestamp,
    /// When the drainer should gather next.
    due_at: Timestamp,
}

impl Bridge {
    /// The drainer's part: gathers if that is due, and then merges and clears, until `limit` at the latest.
    pub(crate) async fn keep_archive(&self, active: &Active, limit: Timestamp) -> Result<(), StoreError> {
        let mut lag = Duration::ZERO;
        while self.clock.now() + SHORTEST_TURN < limit {
            let mut lease = self.gathering_lease(active).await?;
            if self.clock.now() < lease.note().due_at {
                break;
            }
            // Merging and clearing need no lease, so they go on while `tail` keeps taking it.
            let had_turn = self.take_turn(active, &mut lease, limit, None).await?;
            let (now, Note { behind_since, hidden_until, .. }) = (self.clock.now(), lease.note());
            let goes_on = had_turn && behind_since.is_some() && now > hidden_until;
            let until = if goes_on { limit.min(now + BETWEEN_TURNS) } else { limit };
            self.clock.until(until, self.tidy(active)).await.transpose()?;
            lag = behind_since.map(|since| now.since(since)).unwrap_or_default();
            if !goes_on {
                break;
            }
        }
        match lag > ALARMING_LAG {
            true => Err(StoreError::Unavailable("for an hour, history has come faster than it is gathered".into())),
            false => Ok(()),
        }
    }

    /// A reader's part: gathers until the archive is complete to `wanted`, and says how far it is. It starts no turn
    /// after `patience`, and ends by `limit`. If it cannot gather, what is there can still be read.
    pub(crate) async fn refresh_archive(
        &self,
        active: &Active,
        wanted: Timestamp,
        patience: Duration,
        limit: Timestamp,
    ) -> Result<Option<Timestamp>, StoreError> {
        let give_up_at = (self.clock.now() + patience).min(limit - SHORTEST_TURN);
        loop {
            let mut lease = self.gathering_lease(active).await?;
            let Note { complete_to, hidden_until, due_at, .. } = lease.note();
            if complete_to > Some(wanted) || self.clock.now() >= give_up_at {
                return Ok(complete_to);
            }
            // A reader's turn does not put off the drainer's, which also merges and clears.
            match self.take_turn(active, &mut lease, limit, Some(due_at)).await {
                Ok(false) => self.clock.sleep(LEASE_POLL).await,
                Ok(true) if lease.note().complete_to < Some(wanted) && self.clock.now() > hidden_until => {}
                Ok(true) => {
                    self.clock.until(limit.min(self.clock.now() + patience), self.merge_small_indexes(active)).await;
                    return Ok(lease.note().complete_to);
                }
                Err(error) => {
                    tracing::warn!(%error, "could not gather the newest history");
                    return Ok(complete_to);
                }
            }
        }
    }

    async fn gathering_lease(&self, active: &Active) -> Result<Lease<Note>, StoreError> {
        Lease::read(&self.catalogs(archive(active)?), "@archive").await
    }

    /// Says whether it got the lease. The next turn falls due by `due_by`, if that is given.
    async fn take_turn(
        &self,
        active: &Active,
        lease: &mut Lease<Note>,
        limit: Timestamp,
        due_by: Option<Timestamp>,
    ) -> Result<bool, StoreError> {
        let (owner, started) = (self.entropy.token(), self.clock.now());
        let (deadline, mut note) = (limit.min(started + TURN), lease.note());
        if lease.take(&owner, started, deadline).await?.is_none() {
            return Ok(false);
        }
        let mut gathering = Gathering::new(self, active, &*archive(active)?.objects, deadline);
        if note.has_failed {
            gathering.start_small();
        }
        let ended = self.clock.until(deadline, Box::pin(gathering.run())).await;
        if ended == Some(Ok(true)) && started >= note.hidden_until {
            let pause = if gathering.packs < FEW_PACKS { QUIET_INTERVAL } else { Duration::ZERO };
            let due_at = due_by.into_iter().fold(started + pause, Timestamp::min);
            note = Note { complete_to: Some(started), behind_since: None, due_at, ..note };
        } else {
            (note.behind_since, note.due_at) = (note.behind_since.or(Some(started)), started);
        }
        note.has_failed = !matches!(ended, Some(Ok(_)));
        if note.has_failed {
            note.hidden_until = deadline + CLOCK_SKEW;
        }
        lease.release(&owner, None, note).await?;
        ended.transpose().map(|_| true)
    }

    async fn tidy(&self, active: &Active) -> Result<(), StoreError> {
        let mut catalogs = self.read_catalogs(active, None).await?;
        for route in active.head.retentions.routes() {
            catalogs.entry(route.clone()).or_default();
        }
        let tidy = |(route, catalog): (String, Catalog)| async move {
            let (shelf, now) = (self.shelf(active, &route)?, self.clock.now());
            shelf.merge(shelf.clear(catalog).await?, u64::MAX).await?;
            if active.head.retentions.has_run_out(&route, now) && shelf.forget().await? {
                self.config.amend(|head| head.retentions.forget(&route, now)).await?;
            }
            Ok(())
        };
        lanes::run(catalogs, ROUTES_AT_ONCE, tidy).await.into_iter().collect()
    }

    /// Each turn adds an index, and `tail` takes one every few seconds. A failure is left to the drainer.
    async fn merge_small_indexes(&self, active: &Active) {
        let merge =
            |(route, catalog): (String, Catalog)| async move { self.shelf(active, &route)?.merge(catalog, 1).await };
        lanes::run(self.read_catalogs(active, None).await.unwrap_or_default(), ROUTES_AT_ONCE, merge).await;
    }
}
