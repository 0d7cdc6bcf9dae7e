//! Keeping the newest message for each key, and offering it to the subscribers.
//!
//! A subscriber that joins misses nothing. The value is written first, and the stored config's
//! revision is read after. Either that read shows the new subscriber, and the message comes again
//! under the new config, or the value was written before it joined, and the drainer's catch-up
//! finds it.

use std::borrow::Cow;

use futures::future::try_join_all;
use pontoon_core::expr::{Condition, Field};
use pontoon_core::port::outbox::{Persisted, Record};
use pontoon_core::route::Binding;
use pontoon_core::{Envelope, Fault, Outcome, Reason};

use super::Journey;
use super::dispatch::Dispatcher;
use crate::layout::{Layout, Role, file_value, value_position, value_rank};

pub(super) fn key_of<'e>(binding: &Binding, key: &Field, envelope: &'e Envelope) -> Result<Cow<'e, str>, Fault> {
    let missing =
        || Fault::poison(Reason::MISSING_KEY, format!("the last-value durable `{}` needs `{key}`", binding.id));
    key.text(envelope).ok_or_else(missing)
}

impl Dispatcher<'_> {
    pub(super) async fn keep_value(
        &self,
        binding: &Binding,
        key: &Field,
        envelope: &Envelope,
    ) -> Result<Outcome, Fault> {
        let Journey { bridge, active, message, redrives, .. } = self.journey;
        let position = value_position(&key_of(binding, key, envelope)?);
        let value = Record { rank: Some(value_rank(&message.envelope, redrives)), ..self.record(position, envelope) };
        let persist = async |layout: &Layout| {
            let (partition, record) = (layout.partition_of(&value.position), file_value(layout, &value));
            active.config.stores.outbox.persist(&partition, &record, binding.swap_over).await
        };

        if persist(self.layout(binding, &Role::Values)?).await? == Persisted::Superseded {
            return Ok(Outcome::Duplicate);
        }
        if bridge.config.stored_revision().await? > active.head.revision() {
            bridge.config.expire().await;
            return Err(Fault::deferred(Reason::CONFIG_CHANGING, "a newer config may have other subscribers"));
        }
        let mut offers = Vec::new();
        for subscriber in &binding.subscribers {
            if Condition::all_hold(&subscriber.conditions, envelope) {
                let feed =
                    self.layouts(binding).find(|feed| feed.is_current() && feed.subscriber() == Some(&subscriber.id));
                offers.extend(feed.map(persist));
            }
        }
        try_join_all(offers).await?;
        Ok(Outcome::Stored)
    }
}
