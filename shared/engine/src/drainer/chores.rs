//! What a config change leaves for the drainer: catching a new subscriber up, and forgetting a
//! layout that nobody writes to any more. Both are safe to repeat and to race.

use std::sync::Arc;
use std::time::Duration;

use pontoon_core::expr::Condition;
use pontoon_core::port::outbox::{MAX_PAGE, OutboxStore, Position, Progress, Record};
use pontoon_core::port::state::{Change, Key};
use pontoon_core::port::store::{StoreError, Stored};
use pontoon_core::route::{Binding, Subscriber};
use pontoon_core::{Envelope, Fault};
use serde::{Deserialize, Serialize};

use super::Run;
use crate::config::Active;
use crate::layout::{Layout, Role, file_value};
use crate::{Bridge, lanes};

/// With the TTL, longer than any invocation that began under the former config can last.
const FORGET_AFTER: Duration = Duration::from_secs(2 * 3600);
const BOOKMARK_KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);
/// Each copy holds a payload in memory.
const COPIES_AT_ONCE: usize = 8;

/// How far a catch-up has come, so that it can span invocations.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Bookmark {
    partition: u32,
    after: Option<Position>,
}

impl Run<'_> {
    pub(super) fn has_chore(&self, layout: &Layout) -> bool {
        match layout.former_since {
            Some(since) => self.bridge.clock.now() >= since + self.bridge.config.ttl() + FORGET_AFTER,
            None => matches!(layout.role, Role::Feed { caught_up: false, .. }),
        }
    }

    pub(super) async fn chore(&self, active: Active, layout: Arc<Layout>) {
        let chore = async {
            if layout.is_current() {
                self.catch_up(&active, &layout).await
            } else {
                self.forget(&active, &layout).await
            }
        };
        if let Some(Err(error)) = self.bridge.clock.until(self.budget.send_by, chore).await {
            self.note_fault(&layout.route, Fault::from(error));
        }
    }

    async fn forget(&self, active: &Active, layout: &Layout) -> Result<(), StoreError> {
        let outbox = active.outbox(layout)?;
        for index in 0..layout.partitions {
            if !outbox.read(&layout.partition(index), None, 1).await?.records.is_empty() {
                return Ok(());
            }
        }
        self.bridge.config.amend(|head| head.history.replace(layout, None)).await
    }

    /// Offers the subscriber every current value. Ranks keep an older one from undoing a newer.
    async fn catch_up(&self, active: &Active, feed: &Layout) -> Result<(), StoreError> {
        let Role::Feed { subscriber: id, joined, .. } = &feed.role else { return Ok(()) };
        let values = active.head.history.layouts_of(&feed.route, &feed.binding);
        let values = values.into_iter().find(|layout| layout.is_current() && layout.role == Role::Values);
        let binding = active.route(&feed.route).and_then(|route| route.binding(&feed.binding));
        let subscriber = binding.and_then(|binding| binding.subscribers.iter().find(|subscriber| subscriber.id == *id));
        let (Some(values), Some(binding), Some(subscriber), true) = (values, binding, subscriber, active.confirmed)
        else {
            return Ok(());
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
            let copy =
                CatchUp { bridge: self.bridge, active, outbox: &*outbox, from: &partition, feed, binding, subscriber };
            let copied = lanes::run(page.records.iter().collect(), COPIES_AT_ONCE, |value| copy.offer(value)).await;
            copied.into_iter().collect::<Result<(), _>>()?;
            let after = page.next().cloned();
            let bookmark = Bookmark { partition: index + u32::from(after.is_none()), after };
            state
                .try_change(&key, &mut seen, Change::PutUntil(bookmark, self.bridge.clock.now() + BOOKMARK_KEPT_FOR))
                .await?;
        }
        let done =
            Layout { role: Role::Feed { subscriber: id.clone(), joined: *joined, caught_up: true }, ..feed.clone() };
        self.bridge.config.amend(|head| head.history.replace(feed, Some(done.clone()))).await
    }
}

struct CatchUp<'a> {
    bridge: &'a Bridge,
    active: &'a Active,
    outbox: &'a dyn OutboxStore,
    from: &'a str,
    feed: &'a Layout,
    binding: &'a Binding,
    subscriber: &'a Subscriber,
}

impl CatchUp<'_> {
    /// A value that the subscriber's `match` cannot read is not lost, since it stays its key's value.
    fn is_wanted(&self, mut value: Envelope) -> bool {
        let (route, subscriber) = (self.feed.route.as_str(), self.subscriber.id.as_str());
        let reading = self.bridge.start_reading(self.active, route, &mut value);
        let is_wanted = Condition::all_hold(&self.subscriber.conditions, &value);
        if let Some(fault) = reading.end_step().err().or_else(|| reading.doubt()).filter(|_| !is_wanted) {
            tracing::warn!(route, subscriber, message_id = value.id, %fault, "a last value was not offered");
        }
        is_wanted
    }

    async fn offer(&self, value: &Record) -> Result<(), StoreError> {
        // A value that has just been replaced is offered by whoever replaced it.
        let Some(payload) = self.outbox.load(self.from, value).await? else { return Ok(()) };
        if self.is_wanted(payload.outgoing().clone()) {
            let (payload, progress) = (Stored::Inline(payload), Progress::default());
            let record =
                Record { payload, progress, created_at: self.bridge.clock.now(), ..file_value(self.feed, value) };
            self.outbox.persist(&self.feed.partition_of(&record.position), &record, self.binding.swap_over).await?;
        }
        Ok(())
    }
}
