//! Handing a message to the outbox, for each of its bindings.

use std::time::Duration;

use futures::future::join_all;
use pontoon_core::pool::{Holder, request_size};
use pontoon_core::port::outbox::{Payload, Persisted, Position, Progress, Record};
use pontoon_core::port::store::Stored;
use pontoon_core::route::{Binding, DispatchMode, Durable};
use pontoon_core::{Envelope, Fault, Outcome, Reason, Timestamp};

use super::dispatch::Dispatcher;
use super::{Journey, Parcel, last_value};
use crate::budget::out_of_time;
use crate::layout::{Layout, Role, queue_position};
use crate::memory::stored_size;
use crate::send::delivery_id;
use crate::verdict::{Failures, wait};

/// The longest wait for one step at the outbox, such as the checks or one write.
const MAX_STORE_WAIT: Duration = Duration::from_secs(5);

impl<'a> Dispatcher<'a> {
    /// Bounds a wait for one of the bridge's stores. A slow store is not the message's fault, so the wait must end as a
    /// deferral before the chain is cut off, which could spend an attempt.
    pub async fn in_time<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let late = || Err(Fault::deferred(Reason::STORE_UNAVAILABLE, "the outbox did not answer in time"));
        self.journey.bridge.clock.until(self.store_limit(), work).await.unwrap_or_else(late)
    }

    /// When such a wait ends, if it begins now.
    pub fn store_limit(&self) -> Timestamp {
        let now = self.journey.bridge.clock.now();
        now + (self.cut_off.since(now) / 2).min(MAX_STORE_WAIT)
    }

    /// Stores the message for each of `bindings`. Every check comes before any write, so a message that a check defers
    /// has been stored for none of them.
    pub async fn store(&self, bindings: &[&'a Binding], envelope: &Envelope) -> Result<Outcome, Fault> {
        self.journey.active.check_confirmed()?;
        let values = last_value::read(bindings, envelope)?;
        let queued = bindings.iter().zip(&values).filter(|(_, value)| value.is_none());
        let checks = join_all(queued.map(|(binding, _)| Box::pin(self.admit(binding))).collect::<Vec<_>>());
        self.in_time(async { checks.await.into_iter().collect::<Result<(), _>>() }).await?;

        let arrived = &self.journey.message.envelope;
        let is_changed = envelope.body != arrived.body || envelope.headers != arrived.headers;
        let parcel =
            Parcel { envelope, bytes: stored_size(envelope) + if is_changed { stored_size(arrived) } else { 0 } };
        // The larger futures are boxed, so that a write that waits for memory takes little memory itself.
        let writes = bindings.iter().zip(&values).map(|(binding, value)| async move {
            let written = match (value, &binding.durable) {
                (Some(value), _) => Box::pin(self.keep_value(binding, value, parcel)).await,
                (_, Durable::Standard { prefetch: false }) => Box::pin(self.send_or_enqueue(binding, parcel)).await,
                _ => self.enqueue(binding, parcel, Progress::default()).await,
            };
            written.inspect(|outcome| self.journey.note_outcome(*outcome, binding))
        });
        let outcomes = join_all(writes).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        let summary = [Outcome::Stored, Outcome::Delivered].into_iter().find(|outcome| outcomes.contains(outcome));
        Ok(summary.unwrap_or(Outcome::Duplicate))
    }

    async fn admit(&self, binding: &Binding) -> Result<(), Fault> {
        let Journey { bridge, active, route, .. } = self.journey;
        self.check_former_records(binding).await?;
        match route.policy.max_outbox_depth {
            Some(limit) => {
                bridge.depths.admit(active, self.layout(binding, &Role::Queue)?, limit, &*bridge.clock).await
            }
            None => Ok(()),
        }
    }

    pub fn layouts(&self, binding: &'a Binding) -> impl Iterator<Item = &'a Layout> + use<'a> {
        self.journey.active.head.history.layouts_of(&self.journey.route.id, &binding.id)
    }

    pub fn layout(&self, binding: &'a Binding, role: &Role) -> Result<&'a Layout, Fault> {
        let layout = self.layouts(binding).find(|layout| layout.is_current() && layout.role == *role);
        layout.ok_or_else(|| Fault::deferred(Reason::CONFIG_CHANGING, "the binding has no place in the outbox yet"))
    }

    /// For `prefetch: false`: sends directly, and stores a record if that does not deliver the message. Whatever the
    /// fault, it is left to the drainer to judge. The message must not go back to its source, since the other bindings
    /// may already have it.
    async fn send_or_enqueue(&self, binding: &'a Binding, parcel: Parcel<'_>) -> Result<Outcome, Fault> {
        let Journey { bridge, active, route, .. } = self.journey;
        let is_behind_a_record = async || match &self.ordering_key {
            Some(key) => {
                Ok(self.in_time(self.first_record_of(self.layout(binding, &Role::Queue)?, key)).await?.is_some())
            }
            None => Ok::<_, Fault>(false),
        };
        let mut progress = Progress::default();
        if !active.head.pauses(&route.id, &binding.id) && !is_behind_a_record().await? {
            match self.try_shortcut(binding, parcel.envelope).await {
                Ok(()) => return Ok(Outcome::Delivered),
                Err(Some(fault)) => {
                    let now = bridge.clock.now();
                    let not_before = now + wait(&route.policy.backoff, 1, &fault, bridge.entropy.fraction());
                    progress = Failures::first(now).progress(&fault, not_before);
                }
                Err(None) => {}
            }
        }
        self.enqueue(binding, parcel, progress).await
    }

    async fn enqueue(&self, binding: &Binding, parcel: Parcel<'_>, progress: Progress) -> Result<Outcome, Fault> {
        let Journey { route, message, redrives, .. } = self.journey;
        let position = queue_position(&message.envelope, self.ordering_key.as_deref(), redrives);
        let id = delivery_id(&message.envelope, &route.id, &binding.id, "", redrives);
        let finish = |record| Record { id, progress, ..record };
        self.persist(binding, self.layout(binding, &Role::Queue)?, position, parcel, finish).await?;
        Ok(Outcome::Stored)
    }

    /// Waits for memory, lists the partition on the worklist, and writes the record. `finish` fills in what differs
    /// between kinds of record, such as the id.
    pub async fn persist(
        &self,
        binding: &Binding,
        layout: &Layout,
        position: Position,
        parcel: Parcel<'_>,
        finish: impl FnOnce(Record) -> Record,
    ) -> Result<Persisted, Fault> {
        let Journey { bridge, active, route, budget, .. } = self.journey;
        let memory = bridge.memory.requests.take(Holder::named(&route.id), request_size(parcel.bytes));
        let give_up_at = self.cut_off - (self.cut_off.since(bridge.clock.now()) / 2).min(MAX_STORE_WAIT * 2);
        let _memory = bridge.clock.until(give_up_at, memory).await.ok_or_else(out_of_time)?;
        let write = async {
            let record = finish(self.record(position, parcel.envelope));
            Ok(bridge.store_record(active, layout, &record, binding.swap_over, budget.deadline).await?)
        };
        Box::pin(self.in_time(write)).await
    }

    /// A record of this message, with no id yet.
    fn record(&self, position: Position, envelope: &Envelope) -> Record {
        let Journey { bridge, active, route, message, redrives, only_binding, .. } = self.journey;
        let mut processed = envelope.clone();
        let ordering_key = processed.ordering_key.take();
        let payload = Payload {
            message: message.clone(),
            processed: (processed != message.envelope).then_some(processed),
            ordering_key,
            redrives,
            pinned: route.dispatch_mode == DispatchMode::FanOut || only_binding.is_some(),
        };
        Record {
            position,
            id: String::new(),
            rank: None,
            revision: active.head.revision(),
            created_at: bridge.clock.now(),
            progress: Progress::default(),
            payload: Stored::Inline(Box::new(payload)),
        }
    }
}
