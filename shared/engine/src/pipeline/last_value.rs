//! Last values: keeping the newest message for each key, and passing it on to the subscribers.
//!
//! A `last_value` durable has two kinds of layout in the outbox. Its *values* hold the newest message for each key, and
//! are never drained. Each subscriber has a *feed*, which holds the values that it has yet to get, and is drained like
//! any backlog. Both have one position for each key, where a record of higher `Rank` replaces one of lower rank. So a
//! late redelivery cannot replace a newer value, and a slow subscriber skips to the newest.
//!
//! A message takes three steps:
//!
//! 1. Write it to the values. If a higher rank is there, the message is a duplicate and stops here, unless the route
//!    has moved to another queue and the message was sent later.
//! 2. Read the revision of the config in force from the store. If that is newer than this copy's, defer the message.
//! 3. Write it to the feed of each subscriber whose `match` selects it.
//!
//! A message that comes again after step 1 finds its own rank there, and goes on to steps 2 and 3.
//!
//! Step 2 is why a subscriber that joins misses nothing. This copy may have a config from before the subscriber joined,
//! and so not know its feed. But the subscriber joined either before or after the read in step 2:
//!
//! - If before, the read shows a newer revision, and the message comes again under the new config.
//! - If after, the value was already stored, and the subscriber's catch-up finds it. See `drainer/catch_up.rs`.

use futures::future::try_join_all;
use pontoon_core::expr::Condition;
use pontoon_core::port::outbox::{Persisted, Position, Record};
use pontoon_core::route::{Binding, Durable, Subscriber};
use pontoon_core::{Envelope, Fault, Outcome, Reason};

use super::dispatch::Dispatcher;
use super::{Journey, Parcel};
use crate::layout::{Layout, Rank, Role, file_value, key_position};

/// What one last-value durable needs from a message: the position of its key, and who gets it.
pub(super) struct Keyed<'b> {
    position: Position,
    /// The subscribers whose `match` it meets.
    takers: Vec<&'b Subscriber>,
}

/// Gives a `Keyed` for each of `bindings` that is a last-value durable, and `None` for each other. Every field that
/// they need is read here, before any write, so a message that cannot be read is stored nowhere.
pub(super) fn read<'b>(bindings: &[&'b Binding], envelope: &Envelope) -> Result<Vec<Option<Keyed<'b>>>, Fault> {
    let keyed = |binding: &'b Binding| {
        let Durable::LastValue { key } = &binding.durable else { return Ok(None) };
        envelope.reading().check_no_guess()?;
        let missing =
            || Fault::poison(Reason::MISSING_KEY, format!("the last-value durable `{}` needs `{key}`", binding.id));
        let position = key_position(&key.text(envelope).ok_or_else(missing)?);
        let takers = binding.subscribers.iter().filter(|it| Condition::all_hold(&it.conditions, envelope)).collect();
        Ok(Some(Keyed { position, takers }))
    };
    let values = bindings.iter().map(|binding| keyed(binding)).collect::<Result<Vec<_>, Fault>>()?;
    let reading = envelope.reading();
    reading.end_step()?;
    // A message that every subscriber turns down is in effect filtered out. That must not happen because a field could
    // not be read, so if there was such a doubt, it becomes the fault.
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
        parcel: Parcel<'_>,
    ) -> Result<Outcome, Fault> {
        let Journey { bridge, active, message, redrives, .. } = self.journey;
        let persist = async |layout: &Layout, rank: &Rank| {
            let finish = |record| file_value(layout, &Record { rank: Some(rank.to_string()), ..record });
            self.persist(binding, layout, keyed.position.clone(), parcel, finish).await
        };

        let (values, mut rank) =
            (self.layout(binding, &Role::Values)?, Rank::within_queue(&message.envelope, redrives));
        // A message that is outranked may still be the newer, if it came from a queue whose order sorts lower. If so,
        // it tries once more, ranked by sent time.
        while persist(values, &rank).await? == Persisted::Superseded {
            if rank.is_across_queues() || !self.in_time(self.may_be_newer_by_time(values, &keyed.position)).await? {
                return Ok(Outcome::Duplicate);
            }
            rank = Rank::across_queues(&message.envelope, redrives);
        }
        if self.in_time(async { Ok(bridge.config.stored_revision().await?) }).await? > active.head.revision() {
            bridge.config.expire().await;
            return Err(Fault::deferred(Reason::CONFIG_CHANGING, "a newer config may have other subscribers"));
        }
        let mut offers = Vec::new();
        for subscriber in &keyed.takers {
            let feed =
                self.layouts(binding).find(|feed| feed.is_current() && feed.subscriber() == Some(&subscriber.id));
            offers.extend(feed.map(|feed| persist(feed, &rank)));
        }
        try_join_all(offers).await?;
        Ok(Outcome::Stored)
    }

    /// Whether this message may be newer than the stored value that outranked it. That is so if the value is already
    /// ranked across queues, or if it came from another queue and was sent no later than this message.
    async fn may_be_newer_by_time(&self, values: &Layout, position: &Position) -> Result<bool, Fault> {
        let Journey { active, message, .. } = self.journey;
        let outbox = &*active.config.stores.outbox;
        let changed = || Fault::deferred(Reason::IN_PROGRESS, "its key's value changed while it was being read");
        let held = values.first_record(outbox, position).await?.ok_or_else(changed)?;
        match Rank::of(&held) {
            Some(rank) if rank.is_across_queues() => return Ok(true),
            Some(rank) if rank.shares_clock_with(&message.envelope) => return Ok(false),
            _ => {}
        }
        let held = outbox.load(&values.partition_of(position), &held).await?.ok_or_else(changed)?.message;
        Ok(held.source != message.source && held.envelope.sent_at <= message.envelope.sent_at)
    }
}
