//! Catch-up: copying a last-value durable's current values into the feed of a new subscriber.
//!
//! A new feed starts with `caught_up: false`, which makes its catch-up a chore of the next drainer. That drainer reads
//! the durable's values a page at a time, and writes those that the subscriber's `match` selects to the feed. There
//! they are ordinary records, and are sent like any others.
//!
//! Ingress writes newer values to the same feed meanwhile, and other drainers may be doing the same catch-up. Neither
//! needs a lock, because each record keeps its value's rank. An older value cannot replace a newer one in the feed, and
//! if the newer one has already been sent, its tombstone stops the older.
//!
//! `pipeline/last_value.rs` has the writer's side, and says why no value falls between the two.

use std::time::Duration;

use pontoon_core::Envelope;
use pontoon_core::expr::Condition;
use pontoon_core::pool::Holder;
use pontoon_core::port::outbox::{MAX_PAGE, OutboxStore, Position, Progress, Record};
use pontoon_core::port::state::{Change, Key};
use pontoon_core::port::store::{StoreError, Stored};
use pontoon_core::route::{Binding, Subscriber};
use serde::{Deserialize, Serialize};

use super::Run;
use super::record::memory_of;
use crate::config::Active;
use crate::lanes;
use crate::layout::{Layout, Role, file_value};
use pontoon_core::pool::request_size;

const BOOKMARK_KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);
const COPIES_AT_ONCE: usize = 8;

/// How far a catch-up has come. It is stored after each page, so that a later invocation can go on from there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Bookmark {
    partition: u32,
    after: Option<Position>,
}

impl Run<'_> {
    /// Copies the values that are left to copy, and says whether `feed` is now caught up.
    pub(super) async fn catch_up(&self, active: &Active, feed: &Layout) -> Result<bool, StoreError> {
        let Some(id) = feed.subscriber() else { return Ok(false) };
        let mut layouts = active.head.history.layouts_of(&feed.route, &feed.binding);
        let values = layouts.find(|layout| layout.is_current() && layout.role == Role::Values);
        let binding = active.route(&feed.route).and_then(|route| route.binding(&feed.binding));
        let subscriber = binding.and_then(|binding| binding.subscribers.iter().find(|subscriber| subscriber.id == *id));
        let (Some(values), Some(binding), Some(subscriber)) = (values, binding, subscriber) else {
            return Ok(false);
        };

        let (state, outbox) = (&self.bridge.state, active.outbox(feed)?);
        let key = Key::alone(format!("catch-up/{}", feed.name()));
        let mut seen = state.get::<Bookmark>(&key).await?;
        loop {
            let Bookmark { partition: index, after } = seen.value.clone().unwrap_or_default();
            if index >= values.partitions {
                break;
            }
            let partition = values.partition(index);
            let page = outbox.read(&partition, after.as_ref(), MAX_PAGE).await?;
            let copy = CatchUp { run: self, active, outbox: &*outbox, from: &partition, feed, binding, subscriber };
            let copied = lanes::run(&page.records, COPIES_AT_ONCE, |value| copy.offer(value)).await;
            copied.into_iter().collect::<Result<(), _>>()?;
            let after = page.next().cloned();
            let bookmark = Bookmark { partition: index + u32::from(after.is_none()), after };
            state
                .try_change(&key, &mut seen, Change::PutUntil(bookmark, self.bridge.clock.now() + BOOKMARK_KEPT_FOR))
                .await?;
        }
        Ok(true)
    }
}

struct CatchUp<'a> {
    run: &'a Run<'a>,
    active: &'a Active,
    outbox: &'a dyn OutboxStore,
    from: &'a str,
    feed: &'a Layout,
    binding: &'a Binding,
    subscriber: &'a Subscriber,
}

impl CatchUp<'_> {
    /// Whether the subscriber's `match` selects `value`. If the `match` cannot read the value, that is only logged. The
    /// value is not lost, since it is still its key's last value.
    fn is_wanted(&self, mut value: Envelope) -> bool {
        let (route, subscriber) = (self.feed.route.as_str(), self.subscriber.id.as_str());
        let reading = self.run.bridge.start_reading(self.active, route, &mut value);
        let is_wanted = Condition::all_hold(&self.subscriber.conditions, &value);
        if let Some(fault) = reading.end_step().err().or_else(|| reading.doubt()).filter(|_| !is_wanted) {
            tracing::warn!(route, subscriber, message_id = value.id, %fault, "a last value was not offered");
        }
        is_wanted
    }

    async fn offer(&self, value: &Record) -> Result<(), StoreError> {
        let bytes = if let Stored::Swapped { bytes, .. } = value.payload { bytes } else { memory_of(value) };
        let _memory = self.run.bridge.memory.requests.take(Holder::named(self.from), request_size(bytes)).await;
        // No payload means that a newer value has just replaced this one. Its writer puts that in the feed.
        let Some(payload) = self.outbox.load(self.from, value).await? else { return Ok(()) };
        if self.is_wanted(payload.outgoing().clone()) {
            let (payload, progress) = (Stored::Inline(payload), Progress::default());
            let record = Record { payload, progress, created_at: self.run.now(), ..file_value(self.feed, value) };
            let Run { bridge, budget, .. } = self.run;
            bridge.store_record(self.active, self.feed, &record, self.binding.swap_over, budget.deadline).await?;
        }
        Ok(())
    }
}
