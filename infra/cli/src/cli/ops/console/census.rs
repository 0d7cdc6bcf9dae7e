//! The count of dead letters by group. Counting reads the whole DLQ, so it runs beside the page, which is answered at
//! once with the last count or with as much as there is.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Timestamp};
use pontoon_engine::redrive::{Action, Summary};
use serde_json::{Value, json};

use super::Console;
use crate::cli::exit::Result;
use crate::cli::ops::dlq::{Filter, sum_pages};

const COUNTED_AT_ONCE: usize = 5000;
const MIN_INTERVAL: Duration = Duration::from_secs(10);
/// An open page spends at most a twentieth of its time on counting.
const REST_PER_WORK: u32 = 20;

#[derive(Default)]
pub(super) struct Census(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    /// The last whole count, and when it began.
    whole: Option<(Summary, Timestamp)>,
    /// The count that is under way.
    partial: Option<Summary>,
    error: Option<String>,
    due_at: Timestamp,
    /// Set if dead letters have changed since the last count began.
    is_outdated: bool,
}

impl Census {
    pub fn outdate(&self) {
        self.0.lock().is_outdated = true;
    }
}

impl Console {
    /// What is known now. It also starts a count, if one is due.
    pub(super) fn census(self: &Arc<Self>, afresh: bool) -> Value {
        let counts = &mut *self.census.0.lock();
        counts.is_outdated |= afresh;
        if counts.partial.is_none() && (counts.is_outdated || SystemClock.now() >= counts.due_at) {
            (counts.partial, counts.is_outdated) = (Some(Summary::default()), false);
            tokio::spawn(self.clone().recount());
        }
        let summary = counts.whole.as_ref().map(|(summary, _)| summary).or(counts.partial.as_ref());
        json!({
            "groups": summary.map_or(&[][..], |summary| &summary.groups),
            "counted_at": counts.whole.as_ref().map(|(_, at)| at.to_string()),
            "counting": counts.partial.as_ref().map(|partial| partial.total),
            "error": counts.error,
        })
    }

    async fn recount(self: Arc<Self>) {
        let (started, counted) = (SystemClock.now(), self.count().await);
        let (now, counts) = (SystemClock.now(), &mut *self.census.0.lock());
        (counts.partial, counts.error) = (None, counted.as_ref().err().map(|failure| failure.text()));
        counts.due_at = now + MIN_INTERVAL.max(now.since(started) * REST_PER_WORK);
        counts.whole = counted.ok().map(|summary| (summary, started)).or(counts.whole.take());
    }

    async fn count(&self) -> Result<Summary> {
        let mut request = Filter::default().request(Action::Summary);
        request.limit = Some(COUNTED_AT_ONCE);
        sum_pages(&self.site, request, |so_far| self.census.0.lock().partial = Some(so_far.clone())).await
    }
}
