//! Keeping the newest message for each key, and offering it to the subscribers.
//!
//! A subscriber that joins misses nothing. The value is written first, and the stored config's
//! revision is read after. Either that read shows the new subscriber, and the message comes again
//! under the new config, or the value was written before it joined, and the drainer's catch-up
//! finds it.

use futures::future::try_join_all;
use pontoon_core::expr::Condition;
use pontoon_core::port::outbox::{Persisted, Position, Record};
use pontoon_core::route::{Binding, Durable, Subscriber};
use pontoon_core::{Envelope, Fault, Outcome, Reason};

use super::Journey;
use super::dispatch::Dispatcher;
use crate::layout::{
    Layout, Role, are_ordered_by_sent_time, file_value, is_ranked_across_queues, value_position, value_rank,
    value_rank_across_queues,
};

/// What a last-value durable makes of a message.
pub(super) struct Keyed<'b> {
    position: Position,
    /// The subscribers whose `match` it meets.
    takers: Vec<&'b Subscriber>,
}

/// One for each of `bindings` that is a last-value durable. All of the message that they need is read
/// here, before any write, so that one which cannot be read has gone nowhere.
pub(super) fn read<'b>(bindings: &[&'b Binding], envelope: &Envelope) -> Result<Vec<Option<Keyed<'b>>>, Fault> {
    let keyed = |binding: &'b Binding| {
        let Durable::LastValue { key } = &binding.durable else { return Ok(None) };
        envelope.reading().check_no_guess()?;
        let missing =
            || Fault::poison(Reason::MISSING_KEY, format!("the last-value durable `{}` needs `{key}`", binding.id));
        let position = value_position(&key.text(envelope).ok_or_else(missing)?);
        let takers = binding.subscribers.iter().filter(|it| Condition::all_hold(&it.conditions, envelope)).collect();
        Ok(Some(Keyed { position, takers }))
    };
    let values = bindings.iter().map(|binding| keyed(binding)).collect::<Result<Vec<_>, Fault>>()?;
    let reading = envelope.reading();
    reading.end_step()?;
    // A message that every subscriber turns down is as good as filtered out.
    let is_turned_down = |(binding, value): (&&Binding, &Option<Keyed<'_>>)| {
        !binding.subscribers.is_empty() && value.as_ref().is_some_and(|value| value.takers.is_empty())
    };
    reading.doubt().filter(|_| bindings.iter().zip(&values).all(is_turned_down)).map_or(Ok(values), Err)
}

impl Dispatcher<'_> {
    pub(super) async fn keep_value(
        &self,
        binding: &Binding,
        keyed: &Keyed<'_>,
        envelope: &Envelope,
    ) -> Result<Outcome, Fault> {
        let Journey { bridge, active, message, redrives, .. } = self.journey;
        let position = keyed.position.clone();
        let mut value =
            Record { rank: Some(value_rank(&message.envelope, redrives)), ..self.record(position, envelope) };
        let persist = async |layout: &Layout, value: &Record| {
            let (partition, record) = (layout.partition_of(&value.position), file_value(layout, value));
            active.config.stores.outbox.persist(&partition, &record, binding.swap_over).await
        };

        let values = self.layout(binding, &Role::Values)?;
        while persist(values, &value).await? == Persisted::Superseded {
            if is_ranked_across_queues(&value) || !self.may_be_newer_by_time(values, &value.position).await? {
                return Ok(Outcome::Duplicate);
            }
            value.rank = Some(value_rank_across_queues(&message.envelope, redrives));
        }
        if bridge.config.stored_revision().await? > active.head.revision() {
            bridge.config.expire().await;
            return Err(Fault::deferred(Reason::CONFIG_CHANGING, "a newer config may have other subscribers"));
        }
        let mut offers = Vec::new();
        for subscriber in &keyed.takers {
            let feed =
                self.layouts(binding).find(|feed| feed.is_current() && feed.subscriber() == Some(&subscriber.id));
            offers.extend(feed.map(|feed| persist(feed, &value)));
        }
        try_join_all(offers).await?;
        Ok(Outcome::Stored)
    }

    /// Whether the value that outranked this message may owe that to the queue that it came from.
    async fn may_be_newer_by_time(&self, values: &Layout, position: &Position) -> Result<bool, Fault> {
        let Journey { active, message, .. } = self.journey;
        let outbox = &*active.config.stores.outbox;
        let changed = || Fault::deferred(Reason::IN_PROGRESS, "its key's value changed while it was being read");
        let held = values.head(outbox, position).await?.ok_or_else(changed)?;
        if is_ranked_across_queues(&held) {
            return Ok(true);
        }
        if are_ordered_by_sent_time(&held, &message.envelope) {
            return Ok(false);
        }
        let held = outbox.load(&values.partition_of(position), &held).await?.ok_or_else(changed)?.message;
        Ok(held.source != message.source && held.envelope.sent_at <= message.envelope.sent_at)
    }
}
