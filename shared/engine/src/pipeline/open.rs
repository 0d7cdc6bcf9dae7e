//! From a message as it arrived to the envelope that its route's first processor sees.
//!
//! A whole batch is opened before any of it runs, because the ordering keys decide which messages may run side by side.
//! But a few kilobytes of gzip can expand to 16 MiB, and a batch of those would not fit in memory. So a body that has
//! grown is freed once its key is known. It is opened again when the message runs and there is memory for it.

use pontoon_core::chain::contain_panic_now;
use pontoon_core::expr::Reading;
use pontoon_core::pool::{Holder, Share};
use pontoon_core::route::Route;
use pontoon_core::{Envelope, Fault, Message, Reason, Timestamp, headers};

use crate::Bridge;
use crate::budget::out_of_time;
use crate::config::Active;

/// An opened message is kept in memory if it is at most twice its size on arrival, plus this.
const GROWTH_ALWAYS_KEPT: usize = 1024;

/// A message that its route can open.
pub(crate) enum Opened {
    Ready(Box<Envelope>),
    Grown { ordering_key: Option<String>, bytes: usize },
}

impl Opened {
    pub fn ordering_key(&self) -> Option<&String> {
        match self {
            Self::Ready(envelope) => envelope.ordering_key.as_ref(),
            Self::Grown { ordering_key, .. } => ordering_key.as_ref(),
        }
    }
}

impl Bridge {
    pub(crate) fn open(&self, active: &Active, route: &Route, message: &Message) -> Result<Opened, Fault> {
        let envelope = self.envelope_of(active, route, message)?;
        let texts = envelope.subject.iter().chain(envelope.meta.values());
        let bytes = envelope.size() + texts.map(String::len).sum::<usize>();
        let kept_up_to = 2 * message.envelope.size() + GROWTH_ALWAYS_KEPT;
        if bytes <= kept_up_to {
            return Ok(Opened::Ready(Box::new(envelope)));
        }
        if envelope.ordering_key.as_ref().is_some_and(|key| key.len() > kept_up_to) {
            return Err(Fault::poison(Reason::TOO_COSTLY, "its ordering key is larger than the message that held it"));
        }
        Ok(Opened::Grown { bytes, ordering_key: envelope.ordering_key })
    }

    /// Waits until a grown body may be in memory. It may stay there until the share is dropped.
    pub(super) async fn room_for(&self, route: &Route, bytes: usize, limit: Timestamp) -> Result<Share, Fault> {
        let share = self.memory.payloads.take(Holder::named(route.id.as_str()), bytes);
        self.clock.until(limit, share).await.ok_or_else(out_of_time)
    }

    /// The envelope of `message`, unwrapped and with its ordering key. Unless the route trusts them, the bridge's own
    /// headers are removed, since a producer could have forged them. The count of hops is always kept.
    pub(crate) fn envelope_of(&self, active: &Active, route: &Route, message: &Message) -> Result<Envelope, Fault> {
        let reading = self.new_reading(active, &route.id);
        // A part was split from a message that had been opened.
        if let Some(part) = &message.envelope.part {
            let mut envelope = message.envelope.clone();
            envelope.ordering_key.clone_from(&part.ordering_key);
            part.doubt.iter().for_each(|doubt| reading.inherit(doubt));
            envelope.start_reading(reading);
            return Ok(envelope);
        }
        let mut envelope = match &route.receiver.unwrap {
            Some(wrapper) => contain_panic_now(|| wrapper.unwrap(message.envelope.clone()))
                .map_err(|fault| if fault.reason == Reason::UNWRAP_FAILED { reading.unread(fault) } else { fault })?,
            None => message.envelope.clone(),
        };
        if !route.trust_bridge_headers {
            envelope.headers.retain(|name, _| name == headers::HOPS || !headers::is_bridge_header(name));
        }
        envelope.start_reading(reading.clone());
        let own_key = route.ordering_key.as_ref().and_then(|field| field.text(&envelope)).map(String::from);
        reading.end_step()?;
        envelope.ordering_key = own_key.or_else(|| message.ordered_group().map(String::from));
        Ok(envelope)
    }

    /// Gives `envelope` a new `Reading`, with none of its budget spent, under its route's `on_unreadable`.
    pub(crate) fn start_reading(&self, active: &Active, route: &str, envelope: &mut Envelope) -> Reading {
        let reading = self.new_reading(active, route);
        envelope.start_reading(reading.clone());
        reading
    }

    fn new_reading(&self, active: &Active, route: &str) -> Reading {
        Reading::at(self.clock.now(), active.on_unreadable(route), self.observer.clone())
    }
}
