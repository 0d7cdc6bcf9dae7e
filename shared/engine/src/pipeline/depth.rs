//! `max_outbox_depth`, which defers new messages while a binding's backlog is too deep.
//!
//! Counting costs reads. So each copy counts now and then, and adds its own writes in between. It does not see other
//! copies' writes until its next count, so together they can overshoot the limit by what they write in that time.
//!
//! DynamoDB reads whole items to count them. So a count runs for half a second at a time, and a large backlog takes
//! several batches to count. Messages are deferred only once the backlog is known to be too deep.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use pontoon_core::port::outbox::{OutboxStore, Position};
use pontoon_core::port::store::StoreError;
use pontoon_core::{Clock, Fault, Reason, Timestamp};
use tokio::sync::Mutex;

use crate::config::Active;
use crate::layout::Layout;

const STINT: Duration = Duration::from_millis(500);
const PARTITIONS_AT_ONCE: usize = 16;
const MIN_INTERVAL: Duration = Duration::from_secs(1);
/// A count that took many requests is repeated less often, which caps what counting costs each second.
const INTERVAL_PER_FULL_REQUEST: Duration = Duration::from_millis(500);
/// A count that is far below its limit is repeated less often too. This supposes that a backlog grows by 10,000 records
/// a second at most.
const INTERVAL_PER_FREE_PLACE: Duration = Duration::from_micros(100);
const MAX_INTERVAL: Duration = Duration::from_secs(5 * 60);

#[derive(Default)]
struct Depth {
    /// The last whole count, and what this copy has written since.
    records: usize,
    count: Option<Count>,
    /// When to count again, or to go on with `count`.
    count_at: Timestamp,
}

/// A count that is under way.
struct Count {
    /// Each partition that is not done, and where to go on from.
    left: Vec<(String, Option<Position>)>,
    records: usize,
    full_requests: u32,
}

impl Count {
    fn new(layout: &Layout) -> Self {
        Self {
            left: layout.all_partitions().map(|partition| (partition, None)).collect(),
            records: 0,
            full_requests: 0,
        }
    }

    /// Counts until every partition is done or `limit` is reached. The future can be dropped at any await, and a later
    /// call goes on from there.
    async fn go_on(&mut self, outbox: &dyn OutboxStore, limit: usize) -> Result<(), StoreError> {
        while !self.left.is_empty() && self.records < limit {
            let first = self.left.len().saturating_sub(PARTITIONS_AT_ONCE);
            let calls = self.left[first..].iter().map(|(partition, after)| outbox.count(partition, after.as_ref()));
            let counted = try_join_all(calls.collect::<Vec<_>>()).await?;
            for ((partition, _), (records, next)) in self.left.split_off(first).into_iter().zip(counted) {
                self.records += records;
                self.full_requests += u32::from(next.is_some());
                self.left.extend(next.map(|next| (partition, Some(next))));
            }
        }
        Ok(())
    }

    fn interval(&self, limit: usize) -> Duration {
        let free = u32::try_from(limit.saturating_sub(self.records)).unwrap_or(u32::MAX);
        (INTERVAL_PER_FULL_REQUEST * self.full_requests)
            .max(INTERVAL_PER_FREE_PLACE * free)
            .clamp(MIN_INTERVAL, MAX_INTERVAL)
    }
}

type SharedDepth = Arc<Mutex<Depth>>;

/// By layout and limit.
#[derive(Default)]
pub(crate) struct Depths(parking_lot::Mutex<HashMap<(String, usize), SharedDepth>>);

impl Depths {
    /// Reserves room for one record.
    pub(crate) async fn admit(
        &self,
        active: &Active,
        layout: &Layout,
        limit: usize,
        clock: &dyn Clock,
    ) -> Result<(), Fault> {
        let depth = self.0.lock().entry((layout.name(), limit)).or_default().clone();
        let depth = &mut *depth.lock().await;
        if clock.now() >= depth.count_at {
            let count = depth.count.get_or_insert_with(|| Count::new(layout));
            match clock.until(clock.now() + STINT, count.go_on(&*active.outbox(layout)?, limit)).await.transpose()? {
                Some(()) => {
                    *depth =
                        Depth { records: count.records, count_at: clock.now() + count.interval(limit), count: None }
                }
                None => {
                    (depth.records, depth.count_at) = (depth.records.max(count.records), clock.now() + MIN_INTERVAL)
                }
            }
        }
        if depth.records >= limit {
            let detail = format!("the outbox holds {limit} or more records for `{}`", layout.binding);
            return Err(Fault::deferred(Reason::OUTBOX_FULL, detail));
        }
        depth.records += 1;
        Ok(())
    }
}
