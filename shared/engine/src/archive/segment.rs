//! A segment: one route's entries of one slot, in source order.
//!
//! It is a row of blocks, each compressed by itself, so that a reader fetches only those that it needs. After them
//! comes a directory of the blocks, and the last four bytes give the directory's length.

use std::ops::Range;

use bytes::{Buf, BufMut};
use pontoon_core::Timestamp;
use pontoon_core::port::archive::Listed;
use pontoon_core::port::store::{FIRST_FORMAT, StoreError, check_format, decode, encode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::index::{Pointer, hashes};
use super::pack::{deflate, inflate};
use super::shelf::{Shelf, Stamp};

const SLOT_MILLIS: u64 = 10 * 60 * 1000;
/// Before compression, which looks back only half as far.
const BLOCK_BYTES: usize = 64 * 1024;
/// How many blocks a reader fetches at once. A block can hold a message of a megabyte.
pub(crate) const BLOCKS_AT_ONCE: usize = 8;
/// Nearly every directory is in this much of a segment's end.
const END_BYTES: u64 = 8 * 1024;
const LENGTH_BYTES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Segment {
    pub stamp: Stamp,
    pub slot: u32,
}

/// Where a block is. Blocks sort by when they were gathered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Block {
    pub(super) segment: Segment,
    pub(super) offset: u32,
    pub(super) bytes: u32,
}

/// One block of a directory.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Span {
    pub block: Block,
    /// The source orders of its first and its last entry.
    pub first: String,
    pub last: String,
}

#[derive(Serialize, Deserialize)]
struct Directory {
    format: u32,
    spans: Vec<Span>,
}

/// An entry on its way from a pack to a segment. It stays as text, so its message is never parsed.
pub(super) struct Line {
    pub entry: Entry<IgnoredAny>,
    pub text: String,
}

pub(super) fn slot_of(at: Timestamp) -> u32 {
    u32::try_from(at.as_millis() / SLOT_MILLIS).unwrap_or(u32::MAX)
}

impl Shelf<'_> {
    /// What the names of a slot's segments begin with.
    pub(super) fn slot_folder(&self, slot: u32) -> String {
        format!("{}{slot:010}/", self.segments_folder())
    }

    fn name_of(&self, Segment { slot, stamp }: Segment) -> String {
        format!("{}{stamp}", self.slot_folder(slot))
    }

    /// Nothing if it is not named like one of this route's segments.
    pub(super) fn segment_of(&self, listed: &Listed) -> Option<Segment> {
        let (slot, stamp) = listed.name.strip_prefix(&self.segments_folder())?.split_once('/')?;
        let segment = Segment { slot: slot.parse().ok()?, stamp: Stamp::parse(stamp)? };
        Some(segment).filter(|segment| self.name_of(*segment) == listed.name)
    }

    /// Writes `lines`, which are in order. Gives the segment's size, and the pointers to its blocks.
    pub(super) async fn write_segment(
        &self,
        segment: Segment,
        lines: &[Line],
    ) -> Result<(u64, Vec<Pointer>), StoreError> {
        let (mut content, mut spans, mut pointers, mut rest) = (Vec::new(), Vec::new(), Vec::new(), lines);
        while !rest.is_empty() {
            let mut text = String::new();
            let mut fill = |line: &&Line| (text.len() < BLOCK_BYTES).then(|| text.extend([&line.text, "\n"])).is_some();
            let taken;
            (taken, rest) = rest.split_at(rest.iter().take_while(&mut fill).count());
            let compressed = deflate(&text);
            let block = Block { segment, offset: content.len() as u32, bytes: compressed.len() as u32 };
            content.extend(compressed);
            pointers.extend(taken.iter().flat_map(|line| hashes(&line.entry)).map(|hash| Pointer { hash, block }));
            let [first, last] = [0, taken.len() - 1].map(|place| taken[place].entry.order.clone());
            spans.push(Span { block, first, last });
            // Compressing a whole segment at once would hold up the drainer's sends.
            tokio::task::yield_now().await;
        }
        let directory = deflate(&encode(&Directory { format: FIRST_FORMAT, spans }));
        content.extend(&directory);
        content.put_u32(directory.len() as u32);
        let bytes = content.len() as u64;
        self.objects.put(&self.name_of(segment), content.into()).await.map(|()| (bytes, pointers))
    }

    /// The blocks of a segment of `bytes`. It has none if it has just expired.
    pub(super) async fn read_directory(&self, segment: Segment, bytes: u64) -> Result<Vec<Span>, StoreError> {
        let mut wanted = END_BYTES.min(bytes);
        loop {
            let Some(end) = self.read_range(segment, bytes - wanted..bytes).await? else { return Ok(Vec::new()) };
            let damaged = || StoreError::Broken(format!("the segment {} is damaged", self.name_of(segment)));
            let (before, mut length) = end.split_at(end.len().checked_sub(LENGTH_BYTES).ok_or_else(damaged)?);
            let length = length.get_u32() as usize;
            if let Some(start) = before.len().checked_sub(length) {
                let Directory { format, spans } = decode(&inflate(&before[start..])?)?;
                return check_format(format).map(|()| spans);
            }
            let needed = (length + LENGTH_BYTES) as u64;
            wanted = Some(needed).filter(|needed| (wanted + 1..=bytes).contains(needed)).ok_or_else(damaged)?;
        }
    }

    /// A block's entries. It has none if it has expired.
    pub(crate) async fn read_block<M: DeserializeOwned>(&self, block: Block) -> Result<Vec<Entry<M>>, StoreError> {
        let start = u64::from(block.offset);
        let Some(compressed) = self.read_range(block.segment, start..start + u64::from(block.bytes)).await? else {
            return Ok(Vec::new());
        };
        inflate(&compressed)?.lines().map(decode).collect()
    }

    async fn read_range(&self, segment: Segment, range: Range<u64>) -> Result<Option<bytes::Bytes>, StoreError> {
        if segment.stamp.time() < self.cutoff {
            return Ok(None);
        }
        self.objects.get(&self.name_of(segment), Some(range)).await
    }
}
