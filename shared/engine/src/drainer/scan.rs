//! A leader's first stage: reading pages, and starting a lane for each key that is due.
//!
//! A page always begins at a key's first record, and the next page begins after that page's last *key*. Say that key A
//! has 5,000 records and key B follows it. The first page holds 100 of A's, and the second begins at B, so B does not
//! wait for A. Each time A's lane has finished its records, a *refill* reads A's next ones.
//!
//! The cursor goes round the partition, and one whole round is a *pass*. A pass that begins midway, from the last
//! leader's `Checkpoint`, wraps round to where it began. So no saved position can hide a record: one that is written
//! behind the cursor is found by the next pass.
//!
//! The scan ends after one pass, unless lanes are still running. No other drainer can lead the partition until those
//! end, so meanwhile the scan makes further passes, a second apart, to pick up new records and retries.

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

use super::lane::Lane;
use super::leader::{Board, Leader};
use super::quota::Turn;
use super::record::memory_of;
use super::visit::{LEASE_PATIENCE, State, Visited};
use crate::layout::may_have_followers;
use crate::lease::Lease;

/// After this long the scan lets the binding's other partitions have their turn.
const TURN_LENGTH: Duration = Duration::from_secs(5);
const PAUSE_BETWEEN_PASSES: Duration = Duration::from_secs(1);
/// A pause for each page that had nothing to send. It bounds the cost of reading the same waiting records again and
/// again.
const PAUSE_PER_IDLE_PAGE: Duration = Duration::from_millis(100);
/// The memory that is reserved to read a page. A page is about a megabyte, and is held twice: as read, and as parsed.
const PAGE_BYTES: usize = 2 << 20;
/// The number of records in a short read, which shows whether a whole page is worth reading.
const GLANCE: usize = 4;

/// What a leader leaves in the lease for the next. Losing it costs only some repeated reads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Checkpoint {
    /// Where an unfinished pass stopped, and so where the next leader begins.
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
    lease: &'s mut Lease<Checkpoint>,
    started: Timestamp,
    cursor: Option<Position>,
    /// Where the first pass began, if that was midway through the partition.
    began_at: Option<Position>,
    /// Whether that pass has reached the partition's end, and gone on from its start.
    has_wrapped: bool,
    has_made_a_pass: bool,
    /// How many records the first pass read and did not send.
    passed_over: usize,
}

/// A page, and the keys that had a lane just before it was read. Such a lane may be committed during the read, and the
/// page would then show its records as they were before. So those keys are skipped, even if they are free by now.
struct Page {
    records: Vec<Record>,
    /// The position of its last record, if more may follow.
    cut_at: Option<Position>,
    lanes: BTreeMap<String, usize>,
    memory: Share,
}

impl<'a, 's> Scan<'a, 's> {
    pub fn new(leader: &'s Leader<'a>, lease: &'s mut Lease<Checkpoint>) -> Self {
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
                // Wait for a turn only while lanes are running. With none, end the visit, so that the lease is free for
                // whichever drainer has a turn first.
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
        // The scan was cut short, so records may still be due. Ask for another visit now, unless a halt has set the
        // time.
        if !leader.board(|board| board.is_halted && board.next_due.is_some()) {
            leader.update(|board| board.note_due(run.now()));
        }
        Ok(())
    }

    /// What the visit leaves for the scheduler, and for the next leader.
    pub fn end(self) -> (Visited, Checkpoint) {
        let (leader, now) = (self.leader, self.leader.run.now());
        // Records may have been written behind the cursor. So a visit that made progress asks for another at once, if
        // reading the partition again is cheap. It asks whatever the cost if no other drainer will come for those
        // records. That is so when this leader has stayed longer than a woken drainer waits for the lease. It is also
        // so in a feed, where a value that replaces another wakes no drainer: the stream passes on inserts only.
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

    /// Reads the page at the cursor and starts its lanes. Returns when the next page should be read.
    async fn next_page(&mut self, lanes: &UnboundedSender<Lane>) -> Result<Timestamp, Fault> {
        // A key that has a long lane running could fill the page with records that cannot start. So glance first, and
        // read a whole page only if the glance does not end in a key that has a lane.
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

    /// Starts the next lane of a key whose records ran past the end of their page. The cursor does not move.
    async fn refill(&mut self, lanes: &UnboundedSender<Lane>) -> Result<(), Fault> {
        let Some(key) = self.leader.update(|board| board.keys_to_refill.pop_front()) else { return Ok(()) };
        let mut page = self.glance(Some(&key.before_key()), |_, last| last == key.key()).await?;
        page.records.retain(|record| record.position.key() == key.key());
        self.start_lanes(page, lanes).await.map(drop)
    }

    /// Reads a few records. If more follow and `wants_more` accepts the last one's key, reads a whole page instead.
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

    /// Starts a lane for each key of `page` that is free and due. Returns once each new lane has begun to send or has
    /// ended, so the scan reads no faster than the destination takes. Gives the number of records in the lanes that
    /// began to send.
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

        // A redelivery may have stored a record again after it was sent. Its tombstone shows that.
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

    /// Takes the lease, unless this leader has it already, and claims the partition for one page. Says whether the page
    /// may be sent.
    ///
    /// The lease was read before the first page was, and is taken only if it has not changed since. So no other leader
    /// can have sent or rescheduled records in between, and the pages that were read without the lease are still true.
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
