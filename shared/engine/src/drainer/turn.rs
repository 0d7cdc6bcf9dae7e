//! One partition's turn: see whether anything is due, take the lease, work some pages, let go.
//!
//! A page always begins at the head of a key, and the next begins after that page's last key. So a
//! blocked or a busy key is passed in one step, and no position is ever saved that a late write
//! could fall behind: the cursor goes round.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pontoon_core::port::outbox::{Fenced, MAX_PAGE, OutboxStore, Page, Position, Record};

use pontoon_core::{Fault, Reason, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::Run;
use super::page::Work;
use super::rest::Rest;
use crate::budget::out_of_time;
use crate::config::Active;
use crate::layout::Layout;
use crate::lease::Lease;

const SETBACK_PAUSE: Duration = Duration::from_secs(1);

/// What a holder leaves in the lease for the next. Losing it costs only some repeated work.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Note {
    pub cursor: Option<Position>,
    pub destination: Rest,
    /// A shared durable's failing subscribers.
    pub subscribers: BTreeMap<String, Rest>,
}

/// What a turn left in its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Left {
    Nothing,
    /// Look again then.
    Due(Timestamp),
    /// Another drainer leads it until then at the latest.
    Busy(Timestamp),
    /// A store failed, or the config is behind; try again then.
    Setback(Timestamp),
}

impl Left {
    pub fn due_at(self) -> Option<Timestamp> {
        if let Self::Due(at) | Self::Setback(at) = self { Some(at) } else { None }
    }

    pub fn busy_until(self) -> Option<Timestamp> {
        if let Self::Busy(until) = self { Some(until) } else { None }
    }
}

pub(super) struct Turn<'a> {
    pub run: &'a Run<'a>,
    pub active: Active,
    pub layout: Arc<Layout>,
    pub partition: String,
}

/// The cursor for the page after `page`, or `None` to go round.
pub(super) fn cursor_after(page: &Page) -> Option<Position> {
    page.next().map(Position::past_key)
}

/// `records` by key.
pub(super) fn keys(records: &[Record]) -> impl Iterator<Item = &[Record]> {
    records.chunk_by(|a, b| a.position.key() == b.position.key())
}

pub(super) fn due_at(record: &Record) -> Timestamp {
    record.progress.not_before.unwrap_or_default()
}

impl<'a> Turn<'a> {
    pub fn new(run: &'a Run<'a>, active: Active, layout: Arc<Layout>, partition: String) -> Self {
        Self { run, active, layout, partition }
    }

    pub fn now(&self) -> Timestamp {
        self.run.bridge.clock.now()
    }

    /// Returns what is left, and how many pages it took to find that out.
    pub async fn take(self) -> (Left, u32) {
        let mut pages = 0;
        let left = self.look_and_lead(&mut pages).await.unwrap_or_else(|fault| {
            if fault.reason != Reason::DEADLINE {
                self.run.note_fault(&self.layout.route, fault);
            }
            Left::Setback(self.now() + SETBACK_PAUSE)
        });
        (left, pages)
    }

    /// An idle partition costs one small read and no write.
    async fn look_and_lead(&self, pages: &mut u32) -> Result<Left, Fault> {
        let Run { bridge, budget, owner, unreleased, .. } = self.run;
        let (leases, name) = (bridge.leases(&self.active), self.active.lease_name(&self.layout, &self.partition));
        // Otherwise, with nothing left to send, it would keep other drainers out until its deadline.
        if unreleased.lock().contains(&name) {
            let mut lease = Lease::<Note>::read(&leases, &name).await?;
            lease.release(owner, 0, lease.note()).await?;
            unreleased.lock().remove(&name);
        }
        if self.active.is_binding_paused(&self.layout.route, &self.layout.binding) {
            return Ok(Left::Nothing);
        }
        if !self.active.confirmed {
            return Err(Fault::deferred(Reason::STORE_UNAVAILABLE, "cannot tell whether this is the newest config"));
        }
        let outbox = self.active.outbox(&self.layout)?;
        let first = self.read(&*outbox, None, 1).await?;
        if first.records.is_empty() {
            return Ok(Left::Nothing);
        }

        let quota = self.run.quotas.of(&self.active, &self.layout);
        let _turn = quota.turns.acquire().await;
        let mut lease = Lease::<Note>::read(&leases, &name).await?;
        if let Some(until) = lease.busy_until(owner, self.now()) {
            return Ok(Left::Busy(until));
        }
        let rests_until = lease.note().destination.until;
        if rests_until > self.now() {
            return Ok(Left::Due(rests_until));
        }
        match self.search(&*outbox, first, pages).await? {
            Some(due) if due <= self.now() && self.now() < budget.send_by => {}
            due => return Ok(due.map_or(Left::Nothing, Left::Due)),
        }

        unreleased.lock().insert(name.clone());
        if let Some(fence) = lease.take(owner, self.now(), budget.deadline).await? {
            let note = Mutex::new(lease.note());
            let policy = self.active.policy(&self.layout.route);
            let queueing = Semaphore::new(policy.max_in_flight.clamp(1, MAX_PAGE));
            let work = Work { turn: self, outbox: &*outbox, fence: &fence, note: &note, policy, queueing };
            let led = bridge.clock.until(budget.record_by, work.lead()).await;
            let mark = if let Some(Ok(Fenced::Refused { mark })) = led { mark } else { 0 };
            lease.release(owner, mark, note.into_inner()).await?;
            unreleased.lock().remove(&name);
            if led.unwrap_or_else(|| Err(out_of_time()))? != Fenced::Accepted {
                return Ok(Left::Setback(self.now() + SETBACK_PAUSE));
            }
        }
        // A record that arrived during the turn woke a drainer that found the lease taken and went
        // away, so the holder must look once more after letting go.
        Ok(Left::Due(self.now()))
    }

    pub async fn read(&self, outbox: &dyn OutboxStore, after: Option<&Position>, limit: usize) -> Result<Page, Fault> {
        let page = outbox.read(&self.partition, after, limit).await?;
        if let Some(oldest) = page.records.iter().map(|record| record.created_at).min() {
            self.run.drained.lock().report.route(&self.layout.route).saw_age(self.now().since(oldest));
        }
        Ok(page)
    }

    /// When the first key falls due. Stops at one that already has.
    async fn search(
        &self,
        outbox: &dyn OutboxStore,
        mut page: Page,
        pages: &mut u32,
    ) -> Result<Option<Timestamp>, Fault> {
        let mut earliest = None;
        loop {
            earliest = keys(&page.records).map(|key| due_at(&key[0])).chain(earliest).min();
            match cursor_after(&page) {
                Some(cursor) if earliest > Some(self.now()) && self.now() < self.run.budget.send_by => {
                    page = self.read(outbox, Some(&cursor), MAX_PAGE).await?;
                    *pages += 1;
                }
                _ => return Ok(earliest),
            }
        }
    }
}
