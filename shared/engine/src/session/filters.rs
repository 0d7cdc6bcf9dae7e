//! Keeps a session's subscriptions in line with its receivers.
//!
//! A broker cannot be asked what a session has subscribed to. So the `managed_subscriptions` store lists each filter,
//! exactly as it was written. A filter is listed before it is subscribed to, and stays listed until the broker has
//! confirmed that it is gone. So a holder that is killed at any point leaves no filter that the next does not know of.

use std::collections::BTreeSet;

use pontoon_core::digest::digest;
use pontoon_core::port::broker::Connection;
use pontoon_core::port::state::{Change, Key, Seen, State};
use pontoon_core::route::SessionMode;
use pontoon_core::{Fault, Reason};

use super::Shift;

type Listed = BTreeSet<String>;

impl Shift<'_> {
    fn list(&self) -> (State, Key) {
        let key = Key::new("sessions", digest([self.session.broker.identity()]));
        (self.bridge.subscription_store(self.active), key)
    }

    /// Whether there is anything to receive or to unsubscribe. A session that only sends needs no holder.
    pub(super) async fn is_needed(&self) -> Result<bool, Fault> {
        let (store, key) = self.list();
        Ok(!self.session.filters.is_empty() || store.get::<Listed>(&key).await?.value.is_some())
    }

    pub(super) async fn subscribe(&self, connection: &mut dyn Connection) -> Result<(), Fault> {
        let ((store, key), session) = (self.list(), self.session);
        // An ephemeral session ends with its connection, and its filters with it.
        let lasting = session.filters.iter().filter(|_| session.mode != SessionMode::Ephemeral);
        let wanted = Listed::from_iter(lasting.map(|filter| filter.topic.clone()));
        let mut seen = store.get::<Listed>(&key).await?;
        if seen.value.is_some() && session.mode != SessionMode::Ephemeral && !connection.is_resumed() {
            tracing::error!(session = session.id, "the broker no longer had the session, so what it held is lost");
        }
        edit(&store, &key, &mut seen, |listed| listed | &wanted).await?;

        let mut refused = connection.subscribe(&session.filters).await?;
        let is_unwanted = |topic: &&String| session.filters.iter().all(|filter| filter.topic != **topic);
        let unwanted = Vec::from_iter(seen.value.iter().flatten().filter(is_unwanted).cloned());
        if self.active.confirmed {
            let kept = connection.unsubscribe(&unwanted).await?;
            let left = &wanted | &kept.iter().map(|(filter, _)| filter.clone()).collect();
            edit(&store, &key, &mut seen, |listed| listed & &left).await?;
            refused.extend(kept);
        }

        self.note_recovery().await;
        // The other filters' messages still flow.
        for (filter, reason) in refused {
            tracing::error!(session = session.id, filter, reason, "the broker refused to change a subscription");
            let detail = format!("the broker refused to change its subscription to {filter:?}: {reason}");
            self.note_trouble(Fault::retryable(Reason::MISCONFIGURED, detail)).await;
        }
        Ok(())
    }
}

async fn edit(
    store: &State,
    key: &Key,
    seen: &mut Seen<Listed>,
    edited: impl Fn(&Listed) -> Listed,
) -> Result<(), Fault> {
    let decide = |listed: Option<&Listed>| {
        let old = listed.cloned().unwrap_or_default();
        let change = match edited(&old) {
            new if new == old => Change::Keep,
            new if new.is_empty() => Change::Delete,
            new => Change::Put(new),
        };
        (change, ())
    };
    Ok(store.update(key, seen, decide).await?)
}
