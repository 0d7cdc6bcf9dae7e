//! Which adapter stands behind each port in a deployed stack.

use std::sync::Arc;
use std::time::Duration;

use pontoon_aws::{Aws, AwsResources, SqsTransport, SsmDocuments};
use pontoon_config::{Platform, Registry, RouteCompiler};
use pontoon_core::extension::StoreType;
use pontoon_core::port::config::Resources;
use pontoon_core::port::store::StoreSpec;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Entropy, Period};
use pontoon_dynamodb::DynamoDb;
use pontoon_engine::Parts;

use crate::{Settings, built_in};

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
    let sqs = SqsTransport::new(aws).with_webhook_queue(settings.webhook_queue_name());
    let registry = built_in(aws, settings.tables.clone()).with_store(tables(settings, aws)).with_sender(sqs);
    let platform = Platform::new(settings.stack.clone(), default_store(settings), resources).clustered();
    RouteCompiler::new(extend(registry), platform)
}

fn tables(settings: &Settings, aws: &Aws) -> DynamoDb {
    DynamoDb::new(aws.sdk_config(), settings.tables.clone(), Arc::new(SystemClock))
        .with_archive_queue(settings.archive_queue.clone())
}

fn default_store(settings: &Settings) -> StoreSpec {
    let mut spec = StoreSpec::new("dynamodb");
    spec.stale_claim_duration = Period(settings.drainer_timeout.saturating_add(CLAIM_MARGIN));
    spec
}
