//! Which adapter stands behind each port in a deployed stack.

use std::sync::Arc;
use std::time::Duration;

use pontoon_aws::{Aws, AwsResources, SsmDocuments};
use pontoon_config::{Platform, Registry, RouteCompiler};
use pontoon_core::extension::{Reach, StoreType};
use pontoon_core::port::config::Resources;
use pontoon_core::port::dead_letters::DeadLetterStore;
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Entropy, Period};
use pontoon_dynamodb::DynamoDb;
use pontoon_engine::Parts;

use crate::Settings;

/// Covers the skew between two drainers' clocks.
const CLAIM_MARGIN: Duration = Duration::from_secs(5);

/// The parts of a bridge on the stack in `settings`. `extend` is given the built-in registry.
///
/// No client is made and nothing is called until a handler needs it.
pub fn parts(settings: &Settings, aws: &Aws, extend: impl FnOnce(Registry) -> Registry) -> Parts {
    let clock: Arc<dyn Clock> = Arc::new(SystemClock);
    let state = tables(settings, aws).open_state(&default_store(settings));
    let state = state.expect("opening a table makes no call, so it cannot fail");
    let resources = Arc::new(AwsResources::new(aws, &settings.config_path, clock.clone()));
    let compiler = Arc::new(compiler(settings, aws, resources, extend));

    let mut parts = Parts::new(clock, Arc::new(Entropy::from_os()), state, compiler);
    parts.documents = Some(Arc::new(SsmDocuments::new(aws, &settings.config_path)));
    parts.config_ttl = settings.config_ttl;
    parts.clustered = true;
    parts
}

/// Compiles routes as the stack's functions do, but with schemas and secrets from `resources`.
pub fn compiler(
    settings: &Settings,
    aws: &Aws,
    resources: Arc<dyn Resources>,
    extend: impl FnOnce(Registry) -> Registry,
) -> RouteCompiler {
    let registry = Registry::new()
        .with_store(tables(settings, aws))
        .with_store(LocalOnly("memory", Reach::Process))
        .with_store(LocalOnly("sqlite", Reach::Machine));
    let registry = pontoon_http::register(pontoon_aws::register(pontoon_processors::register(registry), aws));
    let platform = Platform::new(settings.stack.clone(), default_store(settings), resources).clustered();
    RouteCompiler::new(extend(registry), platform)
}

fn tables(settings: &Settings, aws: &Aws) -> DynamoDb {
    DynamoDb::new(aws.sdk_config(), settings.tables.clone(), Arc::new(SystemClock))
}

fn default_store(settings: &Settings) -> StoreSpec {
    let mut spec = StoreSpec::new("dynamodb");
    spec.stale_claim_duration = Period(settings.drainer_timeout.saturating_add(CLAIM_MARGIN));
    spec
}

/// A store type that is known by name alone, so that a config which asks for it is told why Lambda
/// cannot use it, and the functions need not link it.
struct LocalOnly(&'static str, Reach);

impl LocalOnly {
    fn refusal(&self) -> StoreError {
        StoreError::Broken(format!("a {} store cannot be used on Lambda", self.0))
    }
}

impl StoreType for LocalOnly {
    fn name(&self) -> &'static str {
        self.0
    }

    fn reach(&self) -> Reach {
        self.1
    }

    fn open_state(&self, _: &StoreSpec) -> Result<Arc<dyn StateStore>, StoreError> {
        Err(self.refusal())
    }

    fn open_outbox(&self, _: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        Err(self.refusal())
    }

    fn open_dead_letters(&self, _: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>, StoreError> {
        Err(self.refusal())
    }
}
