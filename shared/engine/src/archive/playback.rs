//! Walking a route's archived messages in source order, each once.
//!
//! It goes slot by slot. A slot's segments are each in order, but overlap where messages were held. So a block is
//! opened when the walk reaches its first message, and only the positions of its messages are kept in memory.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use futures::{StreamExt, TryStreamExt, stream};
use pontoon_core::Timestamp;
use pontoon_core::port::archive::MAX_LISTED;
use pontoon_core::port::store::StoreError;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::search::Sought;
use super::segment::{Block, Segment, Span, slot_of};
use super::shelf::{CALLS_AT_ONCE, Shelf};

const BLOCKS_AT_ONCE: usize = 8;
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
enum Slots {
    /// A search has narrowed them down.
    Found(BTreeMap<u32, Vec<Block>>),
    /// `after` is where the listing goes on, unless it has ended.
    Listed { segments: VecDeque<(Segment, u64)>, after: Option<String> },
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
        let first = position.slot.max(slot_of(sent.start));
        let mut slots = Slots::Listed { segments: VecDeque::new(), after: Some(shelf.slot_folder(first)) };
        if let Some(sought) = sought {
            let hits = shelf.hits(&shelf.catalog().await?, &[sought.hash()].into()).await?;
            let mut found = BTreeMap::<_, Vec<_>>::new();
            hits.blocks.into_iter().for_each(|block| found.entry(block.segment.slot).or_default().push(block));
            if !hits.is_partial {
                slots = Slots::Found(found.split_off(&first));
            }
        }
        Ok(Self { shelf, sent, position, slots, closed: None, open: BTreeMap::new() })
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
        let (segments, after) = match self {
            Self::Found(found) => {
                let unknown = |block| Span { block, first: String::new(), last: LAST_ORDER.into() };
                let next = found.pop_first().filter(|(slot, _)| *slot <= last);
                return Ok(next.map(|(slot, blocks)| (slot, blocks.into_iter().map(unknown).collect())));
            }
            Self::Listed { segments, after } => (segments, after),
        };
        // A slot is whole once the listing has passed it.
        let slot = |listed: Option<&(Segment, u64)>| listed.map(|(segment, _)| segment.slot);
        while let Some(name) = after.take_if(|_| slot(segments.front()) == slot(segments.back())) {
            let page = shelf.objects.list(&shelf.segments_folder(), &name).await?;
            segments.extend(page.iter().filter_map(|listed| Some((shelf.segment_of(listed)?, listed.bytes))));
            *after = page.get(MAX_LISTED - 1).map(|listed| listed.name.clone());
        }
        let Some(next) = slot(segments.front()).filter(|next| *next <= last) else { return Ok(None) };
        let own = segments.drain(..segments.partition_point(|(segment, _)| segment.slot == next));
        let reads = Vec::from_iter(own.map(|(segment, bytes)| shelf.read_directory(segment, bytes)));
        Ok(Some((next, stream::iter(reads).buffered(CALLS_AT_ONCE).try_concat().await?)))
    }
}
