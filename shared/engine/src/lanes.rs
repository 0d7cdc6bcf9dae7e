//! Work that is serial within a key and concurrent across keys.

use std::hash::Hash;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use indexmap::IndexMap;
use pontoon_core::Message;
use pontoon_core::route::is_fifo;

/// The key of a message's lane, which as a rule is its ordering key. A FIFO group is one lane even if the route has its
/// own `ordering_key`, since SQS keeps the whole group in order.
pub(crate) fn lane_of(message: &Message, ordering_key: impl FnOnce() -> Option<String>) -> Option<String> {
    let is_from_fifo = message.envelope.offset.is_none() && is_fifo(&message.source);
    message.envelope.group_id.as_ref().filter(|_| is_from_fifo).cloned().or_else(ordering_key)
}

/// Splits `items` by key, keeping their order. An item without a key is a lane of its own.
pub(crate) fn split<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> Option<K>) -> Vec<Vec<T>> {
    let mut lanes: IndexMap<Result<K, usize>, Vec<T>> = IndexMap::new();
    for (index, item) in items.into_iter().enumerate() {
        lanes.entry(key(&item).ok_or(index)).or_insert_with(|| Vec::with_capacity(1)).push(item);
    }
    lanes.into_values().collect()
}

/// Runs `work` on each lane, at most `limit` at once, and returns the results as they finished.
pub(crate) async fn run<L, F: Future>(
    lanes: impl IntoIterator<Item = L>,
    limit: usize,
    work: impl Fn(L) -> F,
) -> Vec<F::Output> {
    let mut results = Vec::new();
    let mut running = FuturesUnordered::new();
    for lane in lanes {
        if running.len() >= limit.max(1) {
            results.extend(running.next().await);
        }
        running.push(work(lane));
    }
    while let Some(result) = running.next().await {
        results.push(result);
    }
    results
}
