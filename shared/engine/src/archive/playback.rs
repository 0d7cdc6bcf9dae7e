//! Walking a route's archived messages in source order, each once.
//!
//! It goes slot by slot. A slot's segments are each in order, but overlap where messages were held. So a block is
//! opened when the walk reaches its first message, and only the positions of its messages are kept in memory.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use futures::{StreamExt, TryStreamExt, stream};
use pontoon_core::Timestamp;
use pontoon_core::port::archive::MAX_LISTED;
use pontoon_core::port::store::StoreError;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::search::Sought;
use super::segment::{BLOCKS_AT_ONCE, Block, Segment, Span, slot_of};
use super::shelf::{CALLS_AT_ONCE, Shelf};

/// Sorts after every source order.
const LAST_ORDER: &str = "~";

/// A place in the walk.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position {
    slot: u32,
    order: String,
    pub id: String,
}

/// What the walk's caller makes of a message. If the message is stored twice, the later of these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Choice {
    Unwanted,
    /// It could not be read well enough to tell.
    Unreadable,
    Wanted {
        block: Block,
        bytes: usize,
    },
}

pub(crate) struct Playback<'a> {
    shelf: &'a Shelf<'a>,
    sent: Range<Timestamp>,
    /// Everything up to here has been given out.
    pub position: Position,
    slots: Slots,
    /// The slot's blocks that have yet to be opened, by their first message. Nothing between two slots.
    closed: Option<VecDeque<Span>>,
    open: BTreeMap<Position, Choice>,
}

/// Where the next slot's blocks are learnt from.
struct Slots {
    /// Those that have been listed and not yet read, each with its size.
    segments: VecDeque<(Segment, u64)>,
    /// Where the listing goes on, unless it has ended.
    after: Option<String>,
    /// By slot, the only blocks that are wanted, if a search has narrowed them down.
    found: Option<BTreeMap<u32, BTreeSet<Block>>>,
}

impl<'a> Playback<'a> {
    /// A walk from `position` over the messages that were sent within `sent`. With `sought`, it leaves out the blocks
    /// that cannot have that.
    pub async fn new(
        shelf: &'a Shelf<'a>,
        sent: Range<Timestamp>,
        sought: Option<&Sought>,
        position: Position,
    ) -> Result<Self, StoreError> {
        let mut slots = Slots { segments: VecDeque::new(), after: None, found: None };
        if let Some(sought) = sought {
            let hits = shelf.hits(&shelf.catalog().await?, &[sought.hash()].into()).await?;
            let mut found = BTreeMap::<_, BTreeSet<_>>::new();
            for block in hits.blocks {
                found.entry(block.segment.slot).or_default().insert(block);
            }
            slots.found = (!hits.is_partial).then_some(found);
        }
        slots.after = slots.skip_ahead(shelf, shelf.slot_folder(position.slot.max(slot_of(sent.start))));
        Ok(Self { shelf, sent, position, slots, closed: None, open: BTreeMap::new() })
    }

    /// Whether the retention has ended for a later slot than the one that the walk is in.
    pub fn is_overtaken(&self) -> bool {
        self.position.slot < slot_of(self.shelf.cutoff)
    }

    /// Moves `position` on, and gives what `choose` made of the message there. Nothing at the end of the walk.
    pub async fn next(
        &mut self,
        choose: &(dyn Fn(&Entry, Block) -> Choice + Sync),
    ) -> Result<Option<Choice>, StoreError> {
        if self.closed.is_none() && !self.enter_slot().await? {
            return Ok(None);
        }
        while let Some(blocks) = self.blocks_to_open() {
            let reads = Vec::from_iter(blocks.iter().map(|block| self.shelf.read_block(*block)));
            for (block, entries) in blocks.iter().zip(futures::future::try_join_all(reads).await?) {
                entries.iter().for_each(|entry| self.add(entry, *block, choose));
            }
        }
        let Some((position, choice)) = self.open.pop_first() else {
            // The end of a slot is a step too, so that a long stretch with no message still moves the position.
            (self.position, self.closed) = (Position { order: LAST_ORDER.into(), ..self.position.clone() }, None);
            return Ok(Some(Choice::Unwanted));
        };
        self.position = position;
        Ok(Some(choice))
    }

    fn add(&mut self, entry: &Entry, block: Block, choose: &dyn Fn(&Entry, Block) -> Choice) {
        let Some(message) = entry.message.as_ref().filter(|_| entry.settled.is_some()) else { return };
        let position =
            Position { slot: block.segment.slot, order: entry.order.clone(), id: message.envelope.id.clone() };
        if position > self.position && self.sent.contains(&entry.at) {
            let choice = self.open.entry(position).or_insert(Choice::Unwanted);
            *choice = choose(entry, block).max(*choice);
        }
    }

    /// The next few blocks, if the first of them may have a message that comes before all the open ones.
    fn blocks_to_open(&mut self) -> Option<Vec<Block>> {
        let closed = self.closed.as_mut()?;
        let first = &closed.front()?.first;
        let is_reached = self.open.first_key_value().is_none_or(|(next, _)| *first <= next.order);
        is_reached.then(|| closed.drain(..closed.len().min(BLOCKS_AT_ONCE)).map(|span| span.block).collect())
    }

    /// Says whether there is another slot.
    async fn enter_slot(&mut self) -> Result<bool, StoreError> {
        let Some((slot, mut spans)) = self.slots.next(self.shelf, slot_of(self.sent.end)).await? else {
            return Ok(false);
        };
        self.position = self.position.clone().max(Position { slot, ..Position::default() });
        spans.retain(|span| !span.last.is_empty() && span.last >= self.position.order);
        spans.sort_by(|one, other| one.first.cmp(&other.first));
        self.closed = Some(spans.into());
        Ok(true)
    }
}

impl Slots {
    /// The next slot up to `last` that has any blocks, with those.
    async fn next(&mut self, shelf: &Shelf<'_>, last: u32) -> Result<Option<(u32, Vec<Span>)>, StoreError> {
        // A slot is whole once the listing has passed it.
        let slot = |listed: Option<&(Segment, u64)>| listed.map(|(segment, _)| segment.slot);
        while let Some(name) = self.after.take_if(|_| slot(self.segments.front()) == slot(self.segments.back())) {
            let page = shelf.objects.list(&shelf.segments_folder(), &name).await?;
            for (segment, bytes) in page.iter().filter_map(|it| Some((shelf.segment_of(it)?, it.bytes))) {
                if self.is_wanted(segment.slot, |blocks| blocks.iter().any(|block| block.segment == segment)) {
                    self.segments.push_back((segment, bytes));
                }
            }
            self.after = page.get(MAX_LISTED - 1).and_then(|listed| self.skip_ahead(shelf, listed.name.clone()));
        }
        let Some(next) = slot(self.segments.front()).filter(|next| *next <= last) else { return Ok(None) };
        let own = self.segments.drain(..self.segments.partition_point(|(segment, _)| segment.slot == next));
        let reads = Vec::from_iter(own.map(|(segment, bytes)| shelf.read_directory(segment, bytes)));
        let mut spans: Vec<Span> = stream::iter(reads).buffered(CALLS_AT_ONCE).try_concat().await?;
        spans.retain(|span| self.is_wanted(next, |blocks| blocks.contains(&span.block)));
        Ok(Some((next, spans)))
    }

    fn is_wanted(&self, slot: u32, is_among: impl Fn(&BTreeSet<Block>) -> bool) -> bool {
        self.found.as_ref().is_none_or(|found| found.get(&slot).is_some_and(is_among))
    }

    /// Where a listing that has come to `name` goes on, past the slots in which the search found nothing.
    fn skip_ahead(&self, shelf: &Shelf<'_>, name: String) -> Option<String> {
        let Some(found) = &self.found else { return Some(name) };
        let mut folders = found.keys().map(|slot| shelf.slot_folder(*slot));
        folders.find(|folder| name < *folder || name.starts_with(folder)).map(|folder| folder.max(name))
    }
}
