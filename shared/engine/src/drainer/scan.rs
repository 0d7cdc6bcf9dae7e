//! A leader's first stage: reading pages, and starting a lane for each key that is due.
//!
//! A page always begins at the head of a key, and the next begins after that page's last key. So a
//! key with a long backlog is passed in one step. The cursor goes round, so no position is ever saved
//! that a late write could fall behind.
//!
//! The scan ends after one pass, unless lanes are still out. Nobody else can lead the partition until
//! those end, so meanwhile it keeps going round, at a gentler pace.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::channel::mpsc::{self, UnboundedSender};
use futures::future::{Either, join_all, select};
use futures::{FutureExt, StreamExt};
use pontoon_core::pool::Share;
use pontoon_core::port::outbox::{MAX_PAGE, Position, Record};
use pontoon_core::{Fault, Reason, Timestamp};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::lane::{Lane, memory_of};
use super::leader::{Board, Leader};
use super::quota::Turn;
use super::scheduler::LEASE_PATIENCE;
use super::visit::{State, Visited};
use crate::layout::may_have_followers;
use crate::lease::Lease;

/// After this long the scan lets the binding's other partitions have their turn.
const TURN_LENGTH: Duration = Duration::from_secs(5);
const PAUSE_BETWEEN_PASSES: Duration = Duration::from_secs(1);
/// Bounds what it costs to read the same waiting records again and again.
const PAUSE_PER_IDLE_PAGE: Duration = Duration::from_millis(100);
/// A page holds about a megabyte, once as it is read and once as it is parsed.
const PAGE_BYTES: usize = 2 << 20;
/// A short page, which tells whether a whole one is worth reading.
const GLANCE: usize = 4;

/// What a leader leaves in the lease for the next. Losing it costs only some repeated reads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Checkpoint {
    /// Where an unfinished pass has come to.
    cursor: Option<Position>,
    /// Earlier releases kept failing subscribers here. `status` shows them until the lease is next written.
    #[serde(skip_serializing, rename = "subscribers")]
    pub failing_subscribers: BTreeMap<String, IgnoredAny>,
}

impl Checkpoint {
    pub(super) fn is_midway(&self) -> bool {
        self.cursor.is_some()
    }
}

pub(super) struct Scan<'a, 's> {
    leader: &'s Leader<'a>,
    lease: &'s mut Lease<'a, Checkpoint>,
    started: Timestamp,
    cursor: Option<Position>,
    /// Where the first pass began, if that was midway, and whether it has since come to the end.
    began_at: Option<Position>,
    has_wrapped: bool,
    has_made_a_pass: bool,
    /// How many records the first pass read and did not send.
    passed_over: usize,
}

/// A page, and the lanes that were out when it was asked for. What it shows of their keys may be out of date.
struct Page {
    records: Vec<Record>,
    /// The position of its last record, if more may follow.
    cut_at: Option<Position>,
    lanes: BTreeMap<String, usize>,
    memory: Share,
}

impl<'a, 's> Scan<'a, 's> {
    pub fn new(leader: &'s Leader<'a>, lease: &'s mut Lease<'a, Checkpoint>) -> Self {
        let Checkpoint { cursor, .. } = lease.note();
        Self {
            leader,
            lease,
            started: leader.run.now(),
            began_at: cursor.clone(),
            cursor,
            has_wrapped: false,
            has_made_a_pass: false,
            passed_over: 0,
        }
    }

    pub async fn run(&mut self, lanes: UnboundedSender<Lane>, turn: Turn<'a>) -> Result<(), Fault> {
        let (leader, mut turn) = (self.leader, Some(turn));
        let (run, clock) = (leader.run, &leader.run.bridge.clock);
        let mut turn_ends = run.now() + TURN_LENGTH;
        let mut next_page_at = run.now();
        while leader.config_to_send().is_some() {
            if turn.is_none() {
                // With no lane out, the lease is better left free for whoever has a turn first.
                let no_lanes = leader.wait_until(|board| board.lanes.is_empty());
                let Either::Left((next, _)) = select(run.quotas.turn(leader.quota).boxed(), no_lanes.boxed()).await
                else {
                    break;
                };
                (turn, turn_ends) = (Some(next), run.now() + TURN_LENGTH);
            }
            for _ in 0..leader.board(|board| board.keys_to_refill.len()) {
                self.refill(&lanes).await?;
            }
            if run.now() >= next_page_at {
                next_page_at = self.next_page(&lanes).await?;
            }
            if run.now() >= turn_ends || run.now() < next_page_at {
                turn = None;
            }
            let has_made_a_pass = self.has_made_a_pass;
            let is_done = |board: &Board| has_made_a_pass && board.lanes.is_empty() && board.keys_to_refill.is_empty();
            clock
                .until(next_page_at, leader.wait_until(|board| is_done(board) || !board.keys_to_refill.is_empty()))
                .await;
            if leader.board(is_done) {
                return Ok(());
            }
        }
        // The pass was cut short, so records may be due. Look again now, unless a halt has set a later time.
        if !leader.board(|board| board.is_halted && board.next_due.is_some()) {
            leader.update(|board| board.note_due(run.now()));
        }
        Ok(())
    }

    /// What the visit leaves for the scheduler, and for the next leader.
    pub fn end(self) -> (Visited, Checkpoint) {
        let (leader, now) = (self.leader, self.leader.run.now());
        // Records may have come behind the cursor, so the partition is read once more if that is cheap. It is read
        // at any cost if no other drainer will come for them: the one that they woke may have stopped waiting for
        // the lease, and in a feed a value that replaces another wakes none.
        let is_cheap = self.passed_over < MAX_PAGE;
        let is_alone = now.since(self.started) >= LEASE_PATIENCE || leader.partition.layout.subscriber().is_some();
        let visited = leader.board(|board| {
            if board.has_progressed && !board.is_halted && (is_cheap || is_alone || board.is_crowded) {
                return State::Due(now).into();
            }
            let pause = PAUSE_PER_IDLE_PAGE * (self.passed_over / MAX_PAGE) as u32;
            Visited { state: board.next_due.map_or(State::Idle, State::Due), pause }
        });
        (visited, Checkpoint { cursor: self.cursor.filter(|_| !self.has_made_a_pass), ..Checkpoint::default() })
    }

    /// Works the page at the cursor, and returns when the next should be read.
    async fn next_page(&mut self, lanes: &UnboundedSender<Lane>) -> Result<Timestamp, Fault> {
        // A long lane's key would fill the page with records that cannot start.
        let has_long_lane = self.leader.board(|board| board.lanes.values().any(|records| *records > GLANCE));
        let page = match has_long_lane {
            true => self.glance(self.cursor.as_ref(), |page, last| !page.lanes.contains_key(last)).await?,
            false => self.read(self.cursor.as_ref(), MAX_PAGE).await?,
        };
        self.cursor = page.cut_at.as_ref().map(Position::past_key);
        let (read, started) = (page.records.len(), self.start_lanes(page, lanes).await?);

        let is_past_start = self.has_wrapped && self.cursor >= self.began_at;
        let ends_pass = is_past_start || (self.cursor.is_none() && (self.has_wrapped || self.began_at.is_none()));
        self.has_wrapped = !ends_pass && (self.has_wrapped || self.cursor.is_none());
        let is_paced = started == 0 && self.has_made_a_pass;
        self.passed_over += if self.has_made_a_pass { 0 } else { read - started };
        if ends_pass {
            (self.has_made_a_pass, self.began_at, self.cursor) = (true, None, None);
        }
        let pause = if ends_pass { PAUSE_BETWEEN_PASSES } else { PAUSE_PER_IDLE_PAGE * u32::from(is_paced) };
        Ok(self.leader.run.now() + pause)
    }

    /// Goes on with a key that its page cut short, without moving the cursor.
    async fn refill(&mut self, lanes: &UnboundedSender<Lane>) -> Result<(), Fault> {
        let Some(key) = self.leader.update(|board| board.keys_to_refill.pop_front()) else { return Ok(()) };
        let mut page = self.glance(Some(&key.before_key()), |_, last| last == key.key()).await?;
        page.records.retain(|record| record.position.key() == key.key());
        self.start_lanes(page, lanes).await.map(drop)
    }

    /// Reads a few records, and then a whole page in their place if it `wants_more` of their last key.
    async fn glance(&self, after: Option<&Position>, wants_more: impl Fn(&Page, &str) -> bool) -> Result<Page, Fault> {
        let page = self.read(after, GLANCE).await?;
        if page.records.len() == GLANCE && page.cut_at.as_ref().is_some_and(|last| wants_more(&page, last.key())) {
            drop(page);
            return self.read(after, MAX_PAGE).await;
        }
        Ok(page)
    }

    async fn read(&self, after: Option<&Position>, limit: usize) -> Result<Page, Fault> {
        let Leader { run, partition, outbox, .. } = self.leader;
        let memory = run.bridge.memory.pages.take(partition.holder(), PAGE_BYTES).await;
        let lanes = self.leader.board(|board| board.lanes.clone());
        let page = outbox.read(&partition.name, after, limit).await?;
        if let Some(oldest) = page.records.iter().map(|record| record.created_at).min() {
            run.drained.lock().report.route(&partition.layout.route).saw_age(run.now().since(oldest));
        }
        let is_behind = || page.records.iter().any(|record| record.revision > run.config().head.revision());
        if is_behind() {
            run.bridge.config.expire().await;
            run.refresh_config().await;
        }
        if is_behind() {
            return Err(Fault::deferred(Reason::CONFIG_CHANGING, "a record comes from a newer config"));
        }
        Ok(Page { cut_at: page.next().cloned(), records: page.records, lanes, memory })
    }

    /// Returns once each new lane has begun to send or has ended, so the scan reads no faster than the
    /// destination takes. Says how many records the lanes that began have.
    async fn start_lanes(&mut self, page: Page, lanes: &UnboundedSender<Lane>) -> Result<usize, Fault> {
        let (leader, Page { records, cut_at, lanes: busy, mut memory }) = (self.leader, page);
        let mut keys = crate::lanes::split(records, |record| Some(record.position.key().to_owned()));
        keys.retain(|records| !busy.contains_key(records[0].position.key()));
        let active = leader.run.config();
        let may_go = join_all(Vec::from_iter(keys.iter().map(|records| leader.may_go(&active, &records[0])))).await;
        let keys =
            Vec::from_iter(keys.into_iter().zip(may_go).filter_map(|(records, may_go)| may_go.then_some(records)));
        if keys.is_empty() || leader.config_to_send().is_none() || !self.claim().await? {
            return Ok(0);
        }

        // A redelivery may have put back a record that has already gone out.
        let mut tombstones = leader.outbox.finished(&Vec::from_iter(keys.iter().flatten())).await?.into_iter();
        let (began, beginnings) = mpsc::unbounded();
        for records in keys {
            let records = Vec::from_iter(records.into_iter().zip(&mut tombstones));
            let first = records[0].0.position.clone();
            let is_cut = cut_at.as_ref().is_some_and(|last| last.key() == first.key() && may_have_followers(last));
            let bytes = records.iter().map(|(record, _)| memory_of(record)).sum();
            leader.update(|board| board.lanes.insert(first.key().to_owned(), records.len()));
            let lane = Lane { first, records, is_cut, bytes, memory: memory.split_off(bytes), began: began.clone() };
            lanes.unbounded_send(lane).expect("the lanes run for as long as the scan does");
        }
        drop((began, memory));
        Ok(beginnings.collect::<Vec<_>>().await.into_iter().sum())
    }

    /// Takes the lease, if that is yet to do, and claims the partition for one page.
    ///
    /// The lease is taken only if it is as it was before the first page was read. So no other leader has
    /// come between, and what those pages showed still holds.
    async fn claim(&mut self) -> Result<bool, Fault> {
        let (leader, Leader { run, partition, outbox, fence, .. }) = (self.leader, self.leader);
        if fence.get().is_none() {
            run.unreleased.lock().insert(partition.lease.clone());
            if let Some(taken) = self.lease.take(&run.owner, run.now(), run.budget.deadline).await? {
                fence.get_or_init(|| taken);
            }
        }
        let Some(fence) = fence.get() else {
            run.unreleased.lock().remove(&partition.lease);
            leader.update(|board| (board.is_halted, board.next_due) = (true, Some(run.now())));
            return Ok(false);
        };
        Ok(leader.heed(outbox.claim(&partition.name, fence, run.now()).await?))
    }
}
