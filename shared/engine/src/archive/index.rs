//! An index: pointers from the hashes of ids and keys to the blocks that have them.
//!
//! The first bits of a hash pick its shard, and a larger index has more shards. So one read finds a hash in an index
//! of any size, and no step needs more than a few shards in memory.

use std::collections::BTreeSet;

use bytes::{Buf, BufMut};
use futures::{StreamExt, TryStreamExt, stream};
use pontoon_core::Timestamp;
use pontoon_core::digest::spread;
use pontoon_core::port::store::StoreError;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::segment::{Block, Segment};
use super::shelf::{Shelf, Stamp};

/// On average a shard has at most this many pointers, which take 900 KB.
pub(super) const SHARD_POINTERS: u64 = 32_768;
/// Of one hash, an index keeps only this many pointers, the newest. Otherwise a value that every message has would make
/// its shard too large to read.
pub(super) const MAX_POINTERS_PER_HASH: usize = 10_000;
/// Begins each shard, and names its format.
const MAGIC: &[u8] = b"PIX1";
const POINTER_BYTES: usize = 28;
const SHARDS_AT_ONCE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pointer {
    pub hash: u64,
    pub block: Block,
}

/// What the catalog knows of an index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Index {
    pub stamp: Stamp,
    /// How many bits of a hash pick its shard.
    pub bits: u32,
    pub pointers: u64,
    /// When the oldest and the newest of its segments were gathered.
    pub oldest: Timestamp,
    pub newest: Timestamp,
}

/// The blocks that may have what was sought.
#[derive(Default)]
pub(super) struct Hits {
    pub blocks: BTreeSet<Block>,
    /// Whether an index may have left out older ones.
    pub is_partial: bool,
}

/// An id is hashed as a key with no name.
pub(super) fn hash(name: &str, value: &str) -> u64 {
    spread([name, value])
}

/// Of all that `entry` can be found by.
pub(super) fn hashes<M>(entry: &Entry<M>) -> impl Iterator<Item = u64> {
    let keys = entry.keys.iter().flat_map(|(name, values)| values.iter().map(|value| hash(name, value)));
    keys.chain([hash("", &entry.id)])
}

impl Index {
    /// One that has room for `pointers`, and holds none yet.
    pub fn empty(stamp: Stamp, pointers: u64, oldest: Timestamp, newest: Timestamp) -> Self {
        Self { stamp, bits: pointers.div_ceil(SHARD_POINTERS).next_power_of_two().ilog2(), pointers: 0, oldest, newest }
    }

    pub fn shards(&self) -> u64 {
        1 << self.bits
    }

    pub fn shard_of(&self, hash: u64) -> u64 {
        hash.unbounded_shr(u64::BITS - self.bits)
    }

    /// The lowest and the highest hash of `shard`.
    pub fn bounds_of(&self, shard: u64) -> (u64, u64) {
        let lowest = shard.unbounded_shl(u64::BITS - self.bits);
        (lowest, lowest | u64::MAX >> self.bits)
    }
}

impl Shelf<'_> {
    pub(super) fn shard_name(&self, index: &Index, shard: u64) -> String {
        format!("{}{}/{shard}", self.indexes_folder(), index.stamp)
    }

    /// Writes a new index of `pointers`, whose segments were all gathered at `at`.
    pub(super) async fn write_index(&self, pointers: &[Pointer], at: Timestamp) -> Result<Index, StoreError> {
        let mut index = Index::empty(Stamp::new(self.bridge), pointers.len() as u64, at, at);
        for shard in 0..index.shards() {
            let own = pointers.iter().filter(|pointer| index.shard_of(pointer.hash) == shard).copied().collect();
            index.pointers += self.write_shard(&index, shard, own).await?;
        }
        Ok(index)
    }

    /// Says how many of `pointers` it kept.
    pub(super) async fn write_shard(
        &self,
        index: &Index,
        shard: u64,
        mut pointers: Vec<Pointer>,
    ) -> Result<u64, StoreError> {
        pointers.sort();
        pointers.dedup();
        let newest = |of_hash: &[Pointer]| of_hash.len().saturating_sub(MAX_POINTERS_PER_HASH)..;
        let kept = pointers.chunk_by(|one, next| one.hash == next.hash).flat_map(|of_hash| &of_hash[newest(of_hash)]);
        let mut content = MAGIC.to_vec();
        for Pointer { hash, block: Block { segment, offset, bytes } } in kept {
            [*hash, segment.stamp.0].into_iter().for_each(|field| content.put_u64(field));
            [segment.slot, *offset, *bytes].into_iter().for_each(|field| content.put_u32(field));
        }
        let count = (content.len() / POINTER_BYTES) as u64;
        self.objects.put(&self.shard_name(index, shard), content.into()).await.map(|()| count)
    }

    /// In order. A shard that is gone counts as unavailable, since a merge may just have replaced its index.
    pub(super) async fn read_shard(&self, index: &Index, shard: u64) -> Result<Vec<Pointer>, StoreError> {
        let name = self.shard_name(index, shard);
        let content = self.objects.get(&name, None).await?;
        let content = content.ok_or_else(|| StoreError::Unavailable(format!("the archive has no object {name}")))?;
        let pointers = content.strip_prefix(MAGIC).filter(|pointers| pointers.len() % POINTER_BYTES == 0);
        let pointers =
            pointers.ok_or_else(|| StoreError::Broken(format!("{name} is damaged, or has a newer format")))?;
        let read = |mut bytes: &[u8]| {
            let (hash, segment) = (bytes.get_u64(), Segment { stamp: Stamp(bytes.get_u64()), slot: bytes.get_u32() });
            Pointer { hash, block: Block { segment, offset: bytes.get_u32(), bytes: bytes.get_u32() } }
        };
        Ok(pointers.chunks(POINTER_BYTES).map(read).collect())
    }

    /// Looks each of `hashes` up in each of `indexes`.
    pub(super) async fn look_up(&self, indexes: &[Index], hashes: &BTreeSet<u64>) -> Result<Hits, StoreError> {
        let mut reads = Vec::new();
        for index in indexes.iter().filter(|index| index.newest >= self.cutoff) {
            let shards = BTreeSet::from_iter(hashes.iter().map(|hash| index.shard_of(*hash)));
            reads.extend(shards.into_iter().map(|shard| self.read_shard(index, shard)));
        }
        let (mut shards, mut hits) = (stream::iter(reads).buffer_unordered(SHARDS_AT_ONCE), Hits::default());
        while let Some(mut pointers) = shards.try_next().await? {
            pointers.retain(|pointer| hashes.contains(&pointer.hash));
            hits.is_partial |= pointers.len() >= MAX_POINTERS_PER_HASH;
            hits.blocks.extend(pointers.iter().map(|it| it.block).filter(|it| it.segment.stamp.time() >= self.cutoff));
        }
        Ok(hits)
    }
}
