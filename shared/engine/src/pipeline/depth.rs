//! `max_outbox_depth`. Counting costs reads, so each copy counts now and then and adds its own
//! writes in between; several copies can together overshoot by what they write in that time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use pontoon_core::{Clock, Fault, Reason, Timestamp};
use tokio::sync::Mutex;

use crate::config::Active;
use crate::layout::Layout;

const MIN_RECOUNT_INTERVAL: Duration = Duration::from_secs(1);
/// A deeper outbox is counted less often, which caps the reads that counting costs each second.
const RECOUNT_INTERVAL_PER_RECORD: Duration = Duration::from_millis(1);

#[derive(Default)]
struct Depth {
    records: usize,
    recount_at: Timestamp,
}

/// By layout.
#[derive(Default)]
pub(crate) struct Depths(parking_lot::Mutex<HashMap<String, Arc<Mutex<Depth>>>>);

impl Depths {
    /// Reserves room for one record.
    pub(super) async fn admit(
        &self,
        active: &Active,
        layout: &Layout,
        limit: usize,
        clock: &dyn Clock,
    ) -> Result<(), Fault> {
        let depth = self.0.lock().entry(layout.name()).or_default().clone();
        let mut depth = depth.lock().await;
        if clock.now() >= depth.recount_at {
            let (outbox, partitions) = (active.outbox(layout)?, layout.all_partitions().collect::<Vec<_>>());
            let backlogs = try_join_all(partitions.iter().map(|partition| outbox.backlog(partition, limit))).await?;
            depth.records = backlogs.iter().map(|backlog| backlog.records).sum();
            let interval = RECOUNT_INTERVAL_PER_RECORD * u32::try_from(depth.records).unwrap_or(u32::MAX);
            depth.recount_at = clock.now() + interval.max(MIN_RECOUNT_INTERVAL);
        }
        if depth.records >= limit {
            let detail = format!("the outbox holds {limit} or more records for `{}`", layout.binding);
            return Err(Fault::deferred(Reason::OUTBOX_FULL, detail));
        }
        depth.records += 1;
        Ok(())
    }
}
