//! The names that a route document may use, and what each stands for.

use std::collections::BTreeMap;
use std::sync::Arc;

use pontoon_core::Processor;
use pontoon_core::extension::{ProcessorType, SenderType, StoreType};
use pontoon_core::port::sender::Sender;
use pontoon_core::route::Unwrap;

/// The processor, sender and store types of one build. Registering a name again replaces it.
#[derive(Clone, Default)]
pub struct Registry {
    pub(crate) stores: BTreeMap<&'static str, Arc<dyn StoreType>>,
}

impl Registry {
    pub fn new() -> Self {
        Self::default()
    }
    pub fn with_processor(self, _kind: impl ProcessorType) -> Self {
        self
    }
    pub fn with_sender(self, _kind: impl SenderType) -> Self {
        self
    }
    pub fn with_store(mut self, kind: impl StoreType) -> Self {
        self.stores.insert(kind.name(), Arc::new(kind));
        self
    }
    pub fn with_unwrap(self, _name: &'static str, _unwrap: Arc<dyn Unwrap>) -> Self {
        self
    }
    pub fn with_payload_fetcher(self, _fetcher: Arc<dyn Fn(Vec<String>) -> Arc<dyn Processor> + Send + Sync>) -> Self {
        self
    }
    /// `wrap` gets the sender's id, its transport and the sender.
    pub fn wrap_senders(
        self,
        _wrap: impl Fn(&str, &str, Arc<dyn Sender>) -> Arc<dyn Sender> + Send + Sync + 'static,
    ) -> Self {
        self
    }
    /// `wrap` gets the processor's id, its type and the processor.
    pub fn wrap_processors(
        self,
        _wrap: impl Fn(&str, &str, Arc<dyn Processor>) -> Arc<dyn Processor> + Send + Sync + 'static,
    ) -> Self {
        self
    }
}
