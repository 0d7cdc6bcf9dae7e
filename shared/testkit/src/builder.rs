//! Putting a [`TestBridge`] together.

use std::sync::Arc;
use std::time::Duration;

use pontoon_config::{Platform, Registry, RouteCompiler};
use pontoon_core::expr::Observer;
use pontoon_core::extension::{Reach, StoreType};
use pontoon_core::port::archive::ArchiveStore;
use pontoon_core::port::config::{Compiler, ConfigSource, Document, Resources};
use pontoon_core::port::dead_letters::DeadLetterStore;
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::route::Stack;
use pontoon_core::{Clock, Entropy};
use pontoon_engine::Parts;
use pontoon_local::{Memory, MemoryState};

use crate::bridge::Surroundings;
use crate::stand_in_origins::with_lookup;
use crate::{
    Destinations, Linked, Lookups, MemoryDocuments, MemoryResources, MemorySource, StoreFaults, TestBridge, TestClock,
    stand_in_senders, stand_in_sources,
};

/// The name of the document that [`Builder::routes`] and [`TestBridge::set_routes`] write.
pub(crate) const ROUTES: &str = "routes";

/// The settings of a [`TestBridge`].
#[must_use]
pub struct Builder {
    registry: Registry,
    documents: MemoryDocuments,
    resources: Arc<dyn Resources>,
    seed: u64,
    timeout: Duration,
    config_ttl: Duration,
    clustered: bool,
    observer: Option<Observer>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            registry: stand_in_sources(stand_in_senders(with_lookup(pontoon_processors::register(Registry::new())))),
            documents: MemoryDocuments::default(),
            resources: Arc::new(MemoryResources::default()),
            seed: 0,
            timeout: Duration::from_secs(60),
            config_ttl: Duration::ZERO,
            clustered: false,
            observer: None,
        }
    }
}

impl Builder {
    /// Sets the one route document.
    pub fn routes(self, text: &str) -> Self {
        self.document(Document::new(ROUTES, text))
    }

    /// Adds a document.
    pub fn document(self, document: Document) -> Self {
        self.documents.put(document);
        self
    }

    /// Changes the registry, which starts with the built-in processors, [`stand_in_senders`] and
    /// [`stand_in_sources`]. A real sender checks its options and previews each message, but never sends.
    pub fn registry(self, extend: impl FnOnce(Registry) -> Registry) -> Self {
        Self { registry: extend(self.registry), ..self }
    }

    pub fn resources(self, resources: Arc<dyn Resources>) -> Self {
        Self { resources, ..self }
    }

    /// Seeds ids and jitter.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// How long each invocation has. The default is a minute.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Behaves as one of many copies that each cache the config for `config_ttl`, as on Lambda.
    pub fn clustered(self, config_ttl: Duration) -> Self {
        Self { config_ttl, clustered: true, ..self }
    }

    /// Tells `observer` of each condition that is tested on a message.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Fails with the config's errors, one a line.
    pub async fn build(self) -> Result<TestBridge, String> {
        let bridge = self.unloaded();
        let Surroundings { parts, documents, .. } = bridge.surroundings();
        parts.compiler.compile(&documents.read().await?).await.map_err(|error| error.to_string())?;
        bridge.reload().await?;
        Ok(bridge)
    }

    /// A bridge that has not yet looked at its documents, which may be missing or wrong.
    pub fn unloaded(self) -> TestBridge {
        let clock: Arc<dyn Clock> = Arc::new(TestClock::new());
        let (destinations, stores) = (Destinations::new(clock.clone()), Arc::new(StoreFaults::default()));
        let (intercepting, lookups) = (destinations.clone(), Lookups::default());
        let registry = self.registry.with_answers(Arc::new(lookups.clone()));
        let mut registry = registry.wrap_senders(move |id, _, sender| intercepting.intercept(id, sender));
        for (name, reach) in [("memory", Reach::Process), ("sqlite", Reach::Machine), ("dynamodb", Reach::Cluster)] {
            let posing = Posing { name, reach, memory: Memory::new(clock.clone()) };
            registry = registry.with_store(Linked::new(Arc::new(posing), stores.clone()));
        }
        let platform = Platform::new(Stack::offline(), StoreSpec::new("dynamodb"), self.resources);
        let compiler: Arc<dyn Compiler> = Arc::new(RouteCompiler::new(registry, platform));
        let state = Linked::new(Arc::new(MemoryState::new(clock.clone())), stores.clone());
        let documents = Arc::new(self.documents);

        let mut parts = Parts::new(clock.clone(), Arc::new(Entropy::seeded(self.seed)), Arc::new(state), compiler);
        parts.documents = Some(documents.clone());
        (parts.config_ttl, parts.clustered, parts.observer) = (self.config_ttl, self.clustered, self.observer);
        let (source, timeout) = (MemorySource::new(clock), self.timeout);
        let (messages, queues) = Default::default();
        TestBridge::within(Arc::new(Surroundings {
            parts,
            timeout,
            source,
            destinations,
            lookups,
            stores,
            documents,
            messages,
            queues,
        }))
    }
}

/// Memory under a real backend's name, so that a route file's `stores` loads as it is.
struct Posing {
    name: &'static str,
    reach: Reach,
    memory: Memory,
}

impl StoreType for Posing {
    fn name(&self) -> &'static str {
        self.name
    }

    fn reach(&self) -> Reach {
        self.reach
    }

    fn open_state(&self, spec: &StoreSpec) -> Result<Arc<dyn StateStore>, StoreError> {
        self.memory.open_state(spec)
    }

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        self.memory.open_outbox(spec)
    }

    fn open_dead_letters(&self, spec: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>, StoreError> {
        self.memory.open_dead_letters(spec)
    }

    fn open_archive(&self, spec: &StoreSpec) -> Result<Arc<dyn ArchiveStore>, StoreError> {
        self.memory.open_archive(spec)
    }
}
