//! The names that a route document may use, and what each stands for.

mod types;

use std::collections::BTreeMap;
use std::sync::Arc;

use pontoon_core::access::{Grant, Presence};
use pontoon_core::extension::{ProcessorType, ReceiverType, SenderType, SessionType, StoreType};
use pontoon_core::port::broker::Broker;
use pontoon_core::port::lookup::Answers;
use pontoon_core::port::sender::Sender;
use pontoon_core::port::source::Records;
use pontoon_core::route::{Intake, Stack, Unwrap};
use pontoon_core::{Processor, Timestamp};

pub(crate) use self::types::Types;
use crate::receiver_types::{Mqtt, Sqs};

/// The transport, and the unwrap that opens its messages.
pub(crate) const MQTT: &str = "mqtt";

/// Makes the processor that fetches large payloads, from the names of the buckets that it may read.
pub type PayloadFetcher = Arc<dyn Fn(Vec<String>) -> Arc<dyn Processor> + Send + Sync>;

/// The types of one build. Registering a name again replaces it.
#[derive(Clone)]
pub struct Registry {
    pub(crate) sessions: Types<dyn Broker>,
    pub(crate) receivers: Types<Intake>,
    pub(crate) processors: Types<dyn Processor>,
    pub(crate) senders: Types<dyn Sender>,
    pub(crate) stores: BTreeMap<&'static str, RegisteredStore>,
    pub(crate) unwraps: BTreeMap<&'static str, Arc<dyn Unwrap>>,
    pub(crate) payload_fetcher: Option<PayloadFetcher>,
    pub(crate) answers: Option<Arc<dyn Answers>>,
}

impl Default for Registry {
    fn default() -> Self {
        let (sessions, receivers, processors, senders, stores, unwraps) = Default::default();
        let mut empty =
            Self { sessions, receivers, processors, senders, stores, unwraps, payload_fetcher: None, answers: None };
        empty.receivers.in_session.insert(MQTT, Arc::new(Mqtt));
        empty.with_receiver(Sqs).with_receiver(Mqtt)
    }
}

impl Registry {
    /// A registry that knows only the `sqs` and `mqtt` receivers.
    pub fn new() -> Self {
        Self::default()
    }

    #[must_use]
    pub fn with_receiver(mut self, kind: impl ReceiverType) -> Self {
        self.receivers.builders.insert(kind.name(), Arc::new(kind));
        self
    }

    /// Adds a session type. `sender` builds the senders of that `transport` which have a `session_id`.
    #[must_use]
    pub fn with_session(mut self, kind: impl SessionType, sender: impl SenderType) -> Self {
        self.sessions.builders.insert(kind.name(), Arc::new(kind));
        self.senders.in_session.insert(sender.name(), Arc::new(sender));
        self
    }

    /// The records of a Lambda event, if a receiver type knows its kind.
    pub fn read_event<'a>(&self, json: &'a str, now: Timestamp) -> Option<Records<'a>> {
        self.receivers.builders.values().find_map(|builder| builder.read_event(json, now))
    }

    #[must_use]
    pub fn with_processor(mut self, kind: impl ProcessorType) -> Self {
        self.processors.builders.insert(kind.name(), Arc::new(kind));
        self
    }

    #[must_use]
    pub fn with_sender(mut self, kind: impl SenderType) -> Self {
        self.senders.builders.insert(kind.name(), Arc::new(kind));
        self
    }

    #[must_use]
    pub fn with_store(mut self, kind: impl StoreType) -> Self {
        let kind: Arc<dyn StoreType> = Arc::new(kind);
        self.stores.insert(kind.name(), RegisteredStore { bare: kind.clone(), wrapped: kind });
        self
    }

    /// Adds a value for a receiver's `unwrap`. The one named `mqtt` opens every `mqtt` receiver's
    /// messages, and a document cannot name it.
    #[must_use]
    pub fn with_unwrap(mut self, name: &'static str, unwrap: Arc<dyn Unwrap>) -> Self {
        self.unwraps.insert(name, unwrap);
        self
    }

    /// Sets what a receiver's `payload_buckets` puts outermost in its route.
    #[must_use]
    pub fn with_payload_fetcher(self, fetcher: PayloadFetcher) -> Self {
        Self { payload_fetcher: Some(fetcher), ..self }
    }

    /// Has every look-up ask `answers`, and make no call.
    #[must_use]
    pub fn with_answers(self, answers: Arc<dyn Answers>) -> Self {
        Self { answers: Some(answers), ..self }
    }

    /// Routes use what `wrap` makes of each sender's id, its transport and the sender. Addresses are
    /// checked with the sender itself. A later wrapper goes around an earlier one.
    #[must_use]
    pub fn wrap_senders(
        mut self,
        wrap: impl Fn(&str, &str, Arc<dyn Sender>) -> Arc<dyn Sender> + Send + Sync + 'static,
    ) -> Self {
        self.senders.wraps.push(Arc::new(wrap));
        self
    }

    /// Like [`Self::wrap_senders`], with each processor's id and type.
    #[must_use]
    pub fn wrap_processors(
        mut self,
        wrap: impl Fn(&str, &str, Arc<dyn Processor>) -> Arc<dyn Processor> + Send + Sync + 'static,
    ) -> Self {
        self.processors.wraps.push(Arc::new(wrap));
        self
    }

    /// The values of a receiver's `unwrap`.
    pub(crate) fn nameable_unwraps(&self) -> Vec<&'static str> {
        self.unwraps.keys().copied().filter(|name| *name != MQTT).collect()
    }

    /// Replaces each store type that is registered so far with what `wrap` makes of it.
    #[must_use]
    pub fn wrap_stores(mut self, wrap: impl Fn(Arc<dyn StoreType>) -> Arc<dyn StoreType>) -> Self {
        self.stores.values_mut().for_each(|store| store.wrapped = wrap(store.wrapped.clone()));
        self
    }

    /// What the first type that knows the kind of `resource` finds out about it.
    pub async fn probe(&self, resource: &Grant, stack: &Stack) -> Option<Presence> {
        match self.senders.probe(resource, stack).await {
            None => self.processors.probe(resource, stack).await,
            found => found,
        }
    }
}

#[derive(Clone)]
pub(crate) struct RegisteredStore {
    /// As it was registered, to be asked for its options and grants.
    pub bare: Arc<dyn StoreType>,
    /// What opens the stores.
    pub wrapped: Arc<dyn StoreType>,
}
