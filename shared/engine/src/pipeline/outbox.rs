//! Handing a message to the outbox, for each of its bindings.

use std::time::Duration;

use futures::future::join_all;
use pontoon_core::port::outbox::{Payload, Position, Progress, Record};
use pontoon_core::port::store::Stored;
use pontoon_core::route::{Binding, DispatchMode, Durable};
use pontoon_core::{Class, Envelope, Fault, Outcome, Reason};

use super::dispatch::Dispatcher;
use super::{Journey, last_value};
use crate::layout::{Layout, Role, queue_position};
use crate::send::delivery_id;
use crate::verdict::{Failures, wait};

/// For each step at the outbox.
const MAX_STORE_WAIT: Duration = Duration::from_secs(5);

impl<'a> Dispatcher<'a> {
    /// A slow store of ours is not the message's fault, so it must end as a deferral before the
    /// chain's own timeout can count it as a failure.
    pub async fn in_time<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let (clock, now) = (&self.journey.bridge.clock, self.journey.bridge.clock.now());
        let limit = now + (self.cut_off.since(now) / 2).min(MAX_STORE_WAIT);
        let late = || Err(Fault::deferred(Reason::STORE_UNAVAILABLE, "the outbox did not answer in time"));
        clock.until(limit, work).await.unwrap_or_else(late)
    }

    /// Every check comes before any write, so that a message that must wait has gone nowhere yet.
    pub async fn store(&self, bindings: &[&Binding], envelope: &Envelope) -> Result<Outcome, Fault> {
        self.journey.check_confirmed()?;
        let values = last_value::read(bindings, envelope)?;
        let queued = bindings.iter().zip(&values).filter(|(_, value)| value.is_none());
        let checks = join_all(queued.map(|(binding, _)| self.admit(binding)).collect::<Vec<_>>());
        self.in_time(async { checks.await.into_iter().collect::<Result<(), _>>() }).await?;

        let writes = bindings.iter().zip(&values).map(|(binding, value)| async move {
            match (value, &binding.durable) {
                (Some(value), _) => self.in_time(self.keep_value(binding, value, envelope)).await,
                (_, Durable::Standard { prefetch: false }) => self.send_or_enqueue(binding, envelope).await,
                _ => self.enqueue(binding, envelope, Progress::default()).await,
            }
        });
        let outcomes = join_all(writes).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        let summary = [Outcome::Stored, Outcome::Delivered].into_iter().find(|outcome| outcomes.contains(outcome));
        Ok(summary.unwrap_or(Outcome::Duplicate))
    }

    async fn admit(&self, binding: &Binding) -> Result<(), Fault> {
        let Journey { bridge, active, route, .. } = self.journey;
        self.check_former_layouts(binding).await?;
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

    fn position(&self) -> Position {
        queue_position(&self.journey.message.envelope, self.ordering_key.as_deref(), self.journey.redrives)
    }

    /// Whether `layout` holds a record of this message's ordering key.
    async fn holds_key(&self, layout: &Layout) -> Result<bool, Fault> {
        if self.ordering_key.is_none() {
            return Ok(false);
        }
        Ok(layout.head(&*self.journey.active.outbox(layout)?, &self.position()).await?.is_some())
    }

    pub async fn check_former_layouts(&self, binding: &Binding) -> Result<(), Fault> {
        let former: Vec<_> =
            self.layouts(binding).filter(|layout| !layout.is_current() && layout.role == Role::Queue).collect();
        for layout in former {
            if self.holds_key(layout).await? {
                return Err(Fault::deferred(Reason::CONFIG_CHANGING, "its key still has records in the former layout"));
            }
        }
        Ok(())
    }

    /// Whatever the direct send's fault, the drainer is the one to judge it: the other bindings may
    /// already have the message, so it must not go back to the source.
    async fn send_or_enqueue(&self, binding: &Binding, envelope: &Envelope) -> Result<Outcome, Fault> {
        let Journey { bridge, active, route, budget, .. } = self.journey;
        let mut progress = Progress::default();
        if !active.head.pauses(&route.id, &binding.id)
            && !self.in_time(self.holds_key(self.layout(binding, &Role::Queue)?)).await?
            && let Some(subscriber) = binding.subscribers.first()
        {
            match bridge.send(self.delivery(), &binding.id, subscriber, envelope.clone(), budget).await {
                Ok(()) => return Ok(Outcome::Delivered),
                Err(fault) if fault.class == Class::Retryable => {
                    let now = bridge.clock.now();
                    let not_before = now + wait(&route.policy.backoff, 1, &fault, bridge.entropy.fraction());
                    progress = Failures::one_more(None, now).progress(&fault, not_before);
                }
                Err(_) => {}
            }
        }
        self.enqueue(binding, envelope, progress).await
    }

    async fn enqueue(&self, binding: &Binding, envelope: &Envelope, progress: Progress) -> Result<Outcome, Fault> {
        let Journey { active, route, message, redrives, .. } = self.journey;
        let id = delivery_id(&message.envelope.id, &route.id, &binding.id, "", redrives);
        let record = Record { id, progress, ..self.record(self.position(), envelope) };
        let partition = self.layout(binding, &Role::Queue)?.partition_of(&record.position);
        let outbox = &active.config.stores.outbox;
        self.in_time(async { Ok(outbox.persist(&partition, &record, binding.swap_over).await?) }).await?;
        Ok(Outcome::Stored)
    }

    /// A record of this message, with no id yet.
    pub fn record(&self, position: Position, envelope: &Envelope) -> Record {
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
