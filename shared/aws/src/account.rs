//! Credentials, connections and clients, which every adapter shares.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::provider::SharedCredentialsProvider;
use aws_smithy_runtime_api::client::http::{HttpConnector, SharedHttpConnector, http_client_fn};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::byte_stream::ByteStream;
use parking_lot::Mutex;
use pontoon_core::Clock;
use pontoon_core::time::SystemClock;

use crate::credentials::CachedCredentials;
use crate::pool::{CONNECT_TIMEOUT, Pool};

/// Short enough that a connection which died while the function was frozen leaves time for another.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);
const OPERATION_TIMEOUT: Duration = Duration::from_secs(25);

/// The SDK's usual settings, with a limit on every call. A call that is meant to take longer than
/// ten seconds, such as a long poll, must override the timeouts.
pub async fn sdk_config(profile: Option<&str>, region: Option<&str>) -> SdkConfig {
    let timeouts = TimeoutConfig::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .operation_attempt_timeout(ATTEMPT_TIMEOUT)
        .operation_timeout(OPERATION_TIMEOUT);
    // The timeouts already end a stalled call, and watching each body's throughput as well costs time.
    let mut loader = (aws_config::defaults(BehaviorVersion::latest()).timeout_config(timeouts.build()))
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
    if let Some(profile) = profile {
        loader = loader.profile_name(profile);
    }
    if let Some(region) = region {
        loader = loader.region(Region::new(region.to_owned()));
    }
    loader.load().await
}

/// A handle on AWS. Clones share their clients, which are made on first use.
#[derive(Clone)]
pub struct Aws {
    config: Arc<SdkConfig>,
    pool: SharedHttpConnector,
    clock: Arc<dyn Clock>,
    /// The credentials of the role that it calls as, if it has one.
    assumed: Option<CachedCredentials>,
    clients: Arc<Mutex<Clients>>,
    /// Kept so that a role's credentials outlive a change of config.
    variants: Arc<Mutex<HashMap<Variant, Aws>>>,
}

/// How one sender's calls differ from the process's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    pub role_arn: Option<String>,
    pub external_id: Option<String>,
    pub is_tried_once: bool,
}

/// By the client's type and its region.
type Clients = HashMap<(TypeId, Option<String>), Box<dyn Any + Send>>;

impl Aws {
    pub fn new(config: SdkConfig) -> Self {
        Self::with_pool(config, Pool::Online(OnceLock::new()))
    }

    /// For checks and previews: it loads nothing, and every call fails before it reaches the network.
    pub fn offline() -> Self {
        Self::with_pool(SdkConfig::builder().behavior_version(BehaviorVersion::latest()).build(), Pool::Offline)
    }

    fn with_pool(config: SdkConfig, pool: Pool) -> Self {
        let pool = SharedHttpConnector::new(pool);
        let shared = pool.clone();
        let config = config.into_builder().http_client(http_client_fn(move |_, _| shared.clone())).build();
        Self {
            config: Arc::new(config),
            pool,
            clock: Arc::new(SystemClock),
            assumed: None,
            clients: Arc::default(),
            variants: Arc::default(),
        }
    }

    /// Times caches and pacing by `clock`.
    #[must_use]
    pub fn with_clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock, ..self }
    }

    /// Clients made from this share the handle's connections.
    pub fn sdk_config(&self) -> &SdkConfig {
        &self.config
    }

    /// Leaves a connection to the region's SQS in the pool, so that the first call need not wait for one. The request
    /// is unsigned, and any answer will do. If none comes, that first call connects for itself.
    pub async fn connect_to_sqs(self) {
        let ping = async {
            let url = crate::sqs::SERVICE.endpoint(&self.config).ok()?.url;
            let reply = self.pool.call(HttpRequest::get(format!("{url}/ping")).ok()?).await.ok()?;
            // A connection goes back to the pool once its reply has been read.
            ByteStream::new(reply.into_body()).collect().await.ok()
        };
        self.clock.until(self.clock.now() + ATTEMPT_TIMEOUT, ping).await;
    }

    pub(crate) fn endpoint(&self) -> Option<&str> {
        self.config.endpoint_url().map(|url| url.trim_end_matches('/'))
    }

    pub(crate) fn clock(&self) -> &Arc<dyn Clock> {
        &self.clock
    }

    /// A handle on the same connections, whose calls are made as `variant` says. `session` is what CloudTrail calls
    /// the user of a role. The role is assumed by the first call.
    pub(crate) async fn variant(&self, variant: Variant, session: &str) -> Self {
        if variant == Variant::default() {
            return self.clone();
        }
        if let Some(known) = self.variants.lock().get(&variant) {
            return known.clone();
        }
        let (mut config, mut assumed) = (self.config.to_builder(), None);
        if variant.is_tried_once {
            config = config.retry_config(RetryConfig::disabled());
        }
        // An offline handle has no credentials to assume a role with.
        if let Some(role) = variant.role_arn.as_ref().filter(|_| self.config.credentials_provider().is_some()) {
            let own = self.config.to_builder().time_source(self.config.time_source().unwrap_or_default()).build();
            let provider = AssumeRoleProvider::builder(role).session_name(session).configure(&own);
            let provider = variant.external_id.iter().fold(provider, |provider, id| provider.external_id(id));
            let cached =
                CachedCredentials::new(Some(SharedCredentialsProvider::new(provider.build().await)), &self.clock);
            config = config.credentials_provider(SharedCredentialsProvider::new(cached.clone()));
            assumed = Some(cached);
        }
        let (config, pool, clock) = (Arc::new(config.build()), self.pool.clone(), self.clock.clone());
        let new = Self { config, pool, clock, assumed, clients: Arc::default(), variants: Arc::default() };
        self.variants.lock().entry(variant).or_insert(new).clone()
    }

    /// What it signs with.
    pub(crate) fn credentials(&self) -> CachedCredentials {
        self.assumed.clone().unwrap_or_else(|| CachedCredentials::new(self.config.credentials_provider(), &self.clock))
    }

    /// The one client of its type for `region`, or for the handle's own.
    pub(crate) fn client<C: Clone + Send + 'static>(&self, region: Option<&str>, make: fn(&SdkConfig) -> C) -> C {
        let region = region.or(self.config.region().map(Region::as_ref));
        let mut clients = self.clients.lock();
        let client = clients
            .entry((TypeId::of::<C>(), region.map(str::to_owned)))
            .or_insert_with(|| Box::new(make(&self.config_in(region))));
        client.downcast_ref::<C>().expect("clients are filed by type").clone()
    }

    /// What a `pontoon_signed` client is made from, for `region` or for the handle's own.
    pub fn settings(&self, region: Option<&str>) -> Arc<SdkConfig> {
        self.client(region, |config| Arc::new(config.clone()))
    }

    fn config_in(&self, region: Option<&str>) -> SdkConfig {
        self.config.to_builder().region(region.map(|region| Region::new(region.to_owned()))).build()
    }
}
