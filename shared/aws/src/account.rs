//! Credentials, connections and clients, which every adapter shares.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_smithy_runtime_api::client::http::{SharedHttpConnector, http_client_fn};
use parking_lot::Mutex;
use pontoon_core::Clock;
use pontoon_core::extension::SetupError;
use pontoon_core::time::SystemClock;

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
    clock: Arc<dyn Clock>,
    clients: Arc<Mutex<Clients>>,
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
        let config = config.into_builder().http_client(http_client_fn(move |_, _| pool.clone())).build();
        Self { config: Arc::new(config), clock: Arc::new(SystemClock), clients: Arc::default() }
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

    /// The URL of the queue with this ARN, found without a call.
    pub fn queue_url(&self, arn: &str) -> Option<String> {
        let queue = pontoon_core::route::QueueRef::from_arn(arn)?;
        Some(self.queues_url(&queue.region?, &queue.account?) + &queue.name)
    }

    /// What the URLs of an account's queues begin with.
    pub(crate) fn queues_url(&self, region: &str, account: &str) -> String {
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let service = self.endpoint().map_or_else(|| format!("https://sqs.{region}.{domain}"), str::to_owned);
        format!("{service}/{account}/")
    }

    pub(crate) fn endpoint(&self) -> Option<&str> {
        self.config.endpoint_url().map(|url| url.trim_end_matches('/'))
    }

    pub(crate) fn clock(&self) -> &Arc<dyn Clock> {
        &self.clock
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

/// A region becomes part of a host name, so it may hold nothing else.
fn check_region(option: &str, region: &str) -> Result<(), SetupError> {
    let legal = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    if region.contains('-') && region.bytes().all(legal) {
        return Ok(());
    }
    Err(SetupError::invalid(option, format!("{region:?} is not a region; write one like `eu-west-1`")))
}

/// The region and the resource in an ARN of `service`.
pub(crate) fn read_arn<'a>(arn: &'a str, service: &str) -> Option<(&'a str, &'a str)> {
    match arn.split(':').collect::<Vec<_>>()[..] {
        ["arn", _, named, region, account, resource] if named == service && !account.is_empty() => {
            Some((region, resource))
        }
        _ => None,
    }
}

/// The region of a resource whose ARN or URL may say `own`, given the `region` option.
pub(crate) fn choose_region(own: Option<&str>, option: Option<&str>, default: &str) -> Result<String, SetupError> {
    if let (Some(own), Some(option)) = (own, option)
        && own != option
    {
        return Err(SetupError::invalid(
            "region",
            format!("`region` is {option:?}, but the destination is in {own:?}"),
        ));
    }
    let region = own.or(option).unwrap_or(default);
    check_region(if option.is_some() { "region" } else { "" }, region)?;
    Ok(region.to_owned())
}
