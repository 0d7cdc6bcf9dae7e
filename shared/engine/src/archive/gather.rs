//! One turn at gathering: packs in, segments and indexes out.
//!
//! Packs are read until there are enough for large segments. Those are then *sealed*: written, indexed and added to
//! their routes' catalogs. A pack is let go only after that, so a kill can repeat entries and cannot lose one.
//!
//! A failure wastes all that is unsealed, and a large backlog could fail in the same way in every turn. So the turn
//! after a failure *starts small*: it seals a few packs first, and more each time.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures::future::try_join_all;
use pontoon_core::Timestamp;
use pontoon_core::digest::digest;
use pontoon_core::fencing::CLOCK_SKEW;
use pontoon_core::port::archive::{ArchiveStore, MAX_LISTED, PackQueue, Received};
use pontoon_core::port::store::{StoreError, decode};

use super::pack;
use super::segment::{Line, Segment, slot_of};
use super::shelf::{CALLS_AT_ONCE, PACKS, Shelf, Stamp, UNREADABLE};
use crate::config::Active;
use crate::{Bridge, lanes};

/// The memory that unsealed entries may take.
const SEAL_BYTES: usize = 12 << 20;
/// What an entry, and each value of its keys, takes beside its text.
const LINE_OVERHEAD_BYTES: usize = 500;
const VALUE_OVERHEAD_BYTES: usize = 100;
/// For a turn that starts small: the packs of its first seal, and how many times larger each next one is.
const FIRST_SEAL_PACKS: usize = 10;
const SEAL_GROWTH: usize = 4;
const READS_AT_ONCE: usize = 8;
const RECEIPTS_PER_CALL: usize = 10;
const ROUTES_AT_ONCE: usize = 16;

pub(super) struct Gathering<'a> {
    bridge: &'a Bridge,
    active: &'a Active,
    objects: &'a dyn ArchiveStore,
    started: Timestamp,
    /// No more packs are fetched after this.
    stop_at: Timestamp,
    /// Packs that were received and not let go come back at this time.
    deadline: Timestamp,
    /// How many it has read.
    pub packs: usize,
    packs_per_seal: usize,
    unsealed: Unsealed,
}

#[derive(Default)]
struct Unsealed {
    by_route: BTreeMap<String, Vec<Line>>,
    bytes: usize,
    /// Of the packs that the lines came from.
    receipts: Vec<String>,
    names: Vec<String>,
}

impl<'a> Gathering<'a> {
    pub fn new(bridge: &'a Bridge, active: &'a Active, objects: &'a dyn ArchiveStore, deadline: Timestamp) -> Self {
        let started = bridge.clock.now();
        let stop_at = started + deadline.since(started) / 2;
        let unsealed = Unsealed::default();
        Self { bridge, active, objects, started, stop_at, deadline, packs: 0, packs_per_seal: usize::MAX, unsealed }
    }

    pub fn start_small(&mut self) {
        self.packs_per_seal = FIRST_SEAL_PACKS;
    }

    /// Says whether it has caught up, and so has gathered every pack that could be seen when it began.
    pub async fn run(&mut self) -> Result<bool, StoreError> {
        let mut has_caught_up = self.read_objects().await?;
        if let Some(queue) = self.objects.queue() {
            has_caught_up &= self.read_queue(queue).await?;
        }
        self.seal().await.map(|()| has_caught_up)
    }

    fn is_late(&self) -> bool {
        self.bridge.clock.now() >= self.stop_at
    }

    async fn read_objects(&mut self) -> Result<bool, StoreError> {
        let (objects, mut after) = (self.objects, String::new());
        loop {
            let page = objects.list(PACKS, &after).await?;
            for listed in page.chunks(READS_AT_ONCE) {
                let packs = try_join_all(listed.iter().map(|listed| objects.get(&listed.name, None))).await?;
                for (listed, pack) in listed.iter().zip(packs) {
                    // It is gone if a gatherer whose lease had run out got to it first.
                    let Some(pack) = pack else { continue };
                    self.unsealed.names.push(listed.name.clone());
                    self.add(pack).await?;
                }
                if self.is_late() {
                    return Ok(false);
                }
            }
            let Some(last) = page.get(MAX_LISTED - 1) else { return Ok(true) };
            after.clone_from(&last.name);
        }
    }

    /// A busy queue is never empty, so this has also caught up once it gets only packs that are newer than its start.
    async fn read_queue(&mut self, queue: &dyn PackQueue) -> Result<bool, StoreError> {
        let mut at_once = 1;
        loop {
            let hide_for = self.deadline.since(self.bridge.clock.now());
            let replies = try_join_all((0..at_once).map(|_| queue.receive(hide_for))).await?;
            let (is_empty, mut has_older) = (replies.iter().any(Vec::is_empty), false);
            for Received { pack, receipt, .. } in replies.into_iter().flatten() {
                self.unsealed.receipts.push(receipt);
                has_older |= self.add(pack).await? <= self.started + CLOCK_SKEW;
            }
            if is_empty || !has_older || self.is_late() {
                return Ok(is_empty || !has_older);
            }
            at_once = READS_AT_ONCE;
        }
    }

    /// Gives when the pack was written.
    async fn add(&mut self, pack: Bytes) -> Result<Timestamp, StoreError> {
        self.packs += 1;
        let (written_at, lines) = match read_lines(&pack) {
            Ok(read) => read,
            Err(error) => return self.set_aside(pack, &error).await.map(|()| Timestamp::default()),
        };
        for line in lines {
            let values: usize = line.entry.keys.values().map(Vec::len).sum();
            self.unsealed.bytes += line.text.len() + LINE_OVERHEAD_BYTES + values * VALUE_OVERHEAD_BYTES;
            self.unsealed.by_route.entry(line.entry.route.clone()).or_default().push(line);
        }
        let Unsealed { bytes, receipts, names, .. } = &self.unsealed;
        if *bytes >= SEAL_BYTES || receipts.len() + names.len() >= self.packs_per_seal {
            self.seal().await?;
            self.packs_per_seal = self.packs_per_seal.saturating_mul(SEAL_GROWTH);
        }
        Ok(written_at)
    }

    async fn set_aside(&self, pack: Bytes, error: &StoreError) -> Result<(), StoreError> {
        let name = format!("{UNREADABLE}{}", digest([&pack]));
        tracing::error!(name, %error, "a pack of history could not be read, and is set aside in the archive");
        self.objects.put(&name, pack).await
    }

    async fn seal(&mut self) -> Result<(), StoreError> {
        let Unsealed { by_route, receipts, names, .. } = std::mem::take(&mut self.unsealed);
        let Self { bridge, active, objects, .. } = *self;
        let file = |(route, lines): (String, _)| async move { bridge.shelf(active, &route)?.file(lines).await };
        lanes::run(by_route, ROUTES_AT_ONCE, file).await.into_iter().collect::<Result<(), _>>()?;

        let mut releases = Vec::from_iter(names.iter().map(|name| objects.delete(name)));
        if let Some(queue) = objects.queue() {
            releases.extend(receipts.chunks(RECEIPTS_PER_CALL).map(|receipts| queue.acknowledge(receipts)));
        }
        lanes::run(releases, CALLS_AT_ONCE, std::convert::identity).await.into_iter().collect()
    }
}

fn read_lines(pack: &[u8]) -> Result<(Timestamp, Vec<Line>), StoreError> {
    let (written_at, text) = pack::read(pack)?;
    let lines = text.lines().map(|text| Ok(Line { entry: decode(text)?, text: text.into() }));
    Ok((written_at, lines.collect::<Result<_, StoreError>>()?))
}

impl Shelf<'_> {
    /// Writes a segment for each slot that `lines` have, and one index of them all.
    async fn file(&self, mut lines: Vec<Line>) -> Result<(), StoreError> {
        let slot = |line: &Line| slot_of(line.entry.at);
        lines.sort_by(|one, other| (slot(one), &one.entry.order).cmp(&(slot(other), &other.entry.order)));
        let (stamp, mut writes) = (Stamp::new(self.bridge), Vec::new());
        for lines in lines.chunk_by(|one, next| slot(one) == slot(next)) {
            let segment = Segment { stamp, slot: slot(&lines[0]) };
            writes.push(async move { self.write_segment(segment, lines).await.map(|written| (segment, written)) });
        }
        let (mut segments, mut pointers) = (Vec::new(), Vec::new());
        for written in lanes::run(writes, CALLS_AT_ONCE, std::convert::identity).await {
            let (segment, (bytes, own)) = written?;
            segments.push((segment, bytes));
            pointers.extend(own);
        }
        segments.sort();
        let index = self.write_index(&pointers, stamp.time()).await?;
        self.amend(|catalog| catalog.add(&index, &segments)).await.map(drop)
    }
}
