//! Joining indexes, so that a search reads few of them.
//!
//! The newest indexes are joined until each index is over four times the size of all that are newer. So ten times the
//! history needs at most two more. A large merge goes a shard at a time and keeps its place in the catalog, so it can
//! span any number of invocations, and smaller merges can go on beside it.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use pontoon_core::Timestamp;
use pontoon_core::port::store::StoreError;
use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::index::{Index, Pointer, SHARD_POINTERS};
use super::shelf::{CALLS_AT_ONCE, Shelf, Stamp};
use crate::lanes;

const GROWTH: u64 = 4;
/// A merge has a shard of each in memory.
const MAX_INPUTS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Merge {
    /// Neighbours in the catalog.
    pub inputs: Vec<Index>,
    /// Pointers from before its `oldest` are left out.
    pub output: Index,
    next_shard: u64,
}

/// The shards that the last step read, by index and number. A smaller input's shard serves several steps.
type Shards = BTreeMap<(Stamp, u64), Vec<Pointer>>;

impl Shelf<'_> {
    /// Works on the merges that are due, the smallest first. It leaves those that make over `max_shards`.
    pub(super) async fn merge(&self, mut catalog: Catalog, max_shards: u64) -> Result<(), StoreError> {
        let mut shards = Shards::new();
        while let Some(merge) = self.next_merge(&catalog).filter(|merge| merge.output.shards() <= max_shards) {
            let advanced = self.write_next_shard(&merge, &mut shards).await?;
            catalog = self.amend(|catalog| catalog.advance(&merge, &advanced)).await?;
            if catalog.indexes.contains(&advanced.output) {
                let names = merge.inputs.iter().flat_map(|it| (0..it.shards()).map(|shard| self.shard_name(it, shard)));
                self.delete_all(names.collect()).await?;
            }
        }
        Ok(())
    }

    fn next_merge(&self, catalog: &Catalog) -> Option<Merge> {
        let is_free = |index: &&Index| !catalog.is_merging(index.stamp);
        let (mut newest, mut pointers) = (Vec::new(), 0);
        for index in catalog.indexes.iter().rev().take_while(is_free).take(MAX_INPUTS) {
            if !newest.is_empty() && index.pointers > SHARD_POINTERS.max(GROWTH * pointers) {
                break;
            }
            pointers += index.pointers;
            newest.insert(0, index.clone());
        }
        // An index that no longer grows is written again now and then, to drop the pointers that have expired.
        let is_stale = |index: &&Index| index.oldest + self.retention / 4 < self.cutoff && index.newest >= self.cutoff;
        let stale = || Some(self.plan(vec![catalog.indexes.iter().filter(is_free).find(is_stale)?.clone()]));
        let planned = (newest.len() > 1).then(|| self.plan(newest)).or_else(stale);
        catalog.merges.iter().cloned().chain(planned).min_by_key(|merge| merge.output.bits)
    }

    fn plan(&self, inputs: Vec<Index>) -> Merge {
        let oldest = inputs.iter().map(|input| input.oldest).min().unwrap_or_default().max(self.cutoff);
        let newest: Timestamp = inputs.iter().map(|input| input.newest).max().unwrap_or_default();
        let pointers = inputs.iter().map(|input| input.pointers).sum();
        Merge { output: Index::empty(Stamp::new(self.bridge), pointers, oldest, newest), inputs, next_shard: 0 }
    }

    /// Gives `merge` as it is after that. Two copies that take the same step write the same bytes.
    async fn write_next_shard(&self, merge: &Merge, shards: &mut Shards) -> Result<Merge, StoreError> {
        let (lowest, highest) = merge.output.bounds_of(merge.next_shard);
        let (mut earlier, mut reads) = (std::mem::take(shards), Vec::new());
        for input in &merge.inputs {
            for shard in input.shard_of(lowest)..=input.shard_of(highest) {
                match earlier.remove_entry(&(input.stamp, shard)) {
                    Some(kept) => shards.extend([kept]),
                    None => reads
                        .push(async move { self.read_shard(input, shard).await.map(|it| ((input.stamp, shard), it)) }),
                }
            }
        }
        drop(earlier);
        shards.extend(try_join_all(reads).await?);
        let is_kept = |it: &&Pointer| {
            (lowest..=highest).contains(&it.hash) && it.block.segment.stamp.time() >= merge.output.oldest
        };
        let pointers = shards.values().flatten().filter(is_kept).copied().collect();
        let mut advanced = Merge { next_shard: merge.next_shard + 1, ..merge.clone() };
        advanced.output.pointers += self.write_shard(&merge.output, merge.next_shard, pointers).await?;
        Ok(advanced)
    }

    pub(super) async fn delete_all(&self, names: Vec<String>) -> Result<(), StoreError> {
        let delete = |name: String| async move { self.objects.delete(&name).await };
        lanes::run(names, CALLS_AT_ONCE, delete).await.into_iter().collect()
    }
}

impl Catalog {
    /// Notes one step of a merge, unless another copy has taken that step or has used the same inputs.
    fn advance(&mut self, before: &Merge, after: &Merge) {
        let is_free = |input: &Index| self.indexes.contains(input) && !self.is_merging(input.stamp);
        let is_ours =
            if before.next_shard == 0 { before.inputs.iter().all(is_free) } else { self.merges.contains(before) };
        if !is_ours {
            return;
        }
        self.merges.retain(|merge| merge != before);
        if after.next_shard < after.output.shards() {
            return self.merges.push(after.clone());
        }
        let place = self.indexes.iter().position(|index| after.inputs.contains(index)).unwrap_or(0);
        self.indexes.retain(|index| !after.inputs.contains(index));
        self.indexes.insert(place, after.output.clone());
    }
}
