//! Keeping a message behind the records that an earlier config stored for its key.
//!
//! After an edit of `partitions` or `ordering_key`, a key's older records may be in another partition or under another
//! key, where the drainer would not keep them ahead of new ones. So the message is deferred until they are gone.

use pontoon_core::expr::Field;
use pontoon_core::port::outbox::Record;
use pontoon_core::route::{Binding, Route};
use pontoon_core::{Envelope, Fault, Message, Reason};

use super::dispatch::Dispatcher;
use crate::Bridge;
use crate::config::Active;
use crate::layout::{Layout, Role, key_position};

/// The key that a message would have had under an earlier `ordering_key`.
pub(crate) struct EarlierKey {
    pub key: String,
    /// The revision that replaced that `ordering_key`. Only records of lower revisions were stored under it.
    pub replaced_in: u64,
}

impl Bridge {
    pub(super) fn earlier_keys(
        &self,
        active: &Active,
        route: &Route,
        message: &Message,
        opened: &Envelope,
    ) -> Vec<EarlierKey> {
        let former = active.head.history.former_keys().filter(|former| former.route == route.id);
        let keys = former.filter_map(|former| {
            // Use a separate `Reading`. If the former field cannot be read, that must not make the message a dead
            // letter, since the route no longer uses the field.
            let mut envelope = opened.clone();
            self.start_reading(active, &route.id, &mut envelope);
            let field = former.field.as_ref().and_then(|field| field.parse::<Field>().ok());
            let own = field.and_then(|field| field.text(&envelope).map(String::from));
            let key = own.or_else(|| message.ordered_group().map(String::from))?;
            Some(EarlierKey { key, replaced_in: former.replaced_in })
        });
        keys.collect()
    }

    /// Like `earlier_keys`, for a message that has not been opened.
    pub(crate) fn earlier_keys_of(&self, active: &Active, route: &Route, message: &Message) -> Vec<EarlierKey> {
        if active.head.history.former_keys().all(|former| former.route != route.id) {
            return Vec::new();
        }
        self.earlier_keys(active, route, message, &self.envelope_to_search(active, route, message))
    }
}

impl Dispatcher<'_> {
    /// Defers the message if an earlier config stored records that must go before it.
    pub async fn check_former_records(&self, binding: &Binding) -> Result<(), Fault> {
        let Some(key) = &self.ordering_key else { return Ok(()) };
        let wait = |detail| Err(Fault::deferred(Reason::CONFIG_CHANGING, detail));
        let queues: Vec<_> = self.layouts(binding).filter(|layout| layout.role == Role::Queue).collect();
        for layout in queues {
            if !layout.is_current() && self.first_record_of(layout, key).await?.is_some() {
                return wait("its key still has records in the former layout");
            }
            for earlier in self.earlier_keys.iter().filter(|earlier| earlier.key != *key) {
                if self
                    .first_record_of(layout, &earlier.key)
                    .await?
                    .is_some_and(|head| head.revision < earlier.replaced_in)
                {
                    return wait("records that the former `ordering_key` puts before it are still in the outbox");
                }
            }
        }
        Ok(())
    }

    /// The first record that `layout` holds of the ordering key `key`.
    pub async fn first_record_of(&self, layout: &Layout, key: &str) -> Result<Option<Record>, Fault> {
        Ok(layout.first_record(&*self.journey.active.outbox(layout)?, &key_position(key)).await?)
    }
}
