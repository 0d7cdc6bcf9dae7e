//! Credentials that are fetched once for all who wait, and can be fetched before they are needed.
//!
//! The SDK has a cache of its own, but only a call through the SDK can fill or read it.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use aws_credential_types::Credentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider, future};
use aws_sdk_sts::operation::assume_role::AssumeRoleError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use pontoon_core::text::with_causes;
use pontoon_core::{Clock, Fault, Reason, Timestamp};

use crate::cache::{Cache, kept_if_ok};
use crate::faults;

/// They are fetched again after this long, or halfway to their expiry if that is sooner.
const LIFETIME: Duration = Duration::from_mins(15);

/// Clones share them.
#[derive(Clone)]
pub(crate) struct CachedCredentials {
    provider: Option<SharedCredentialsProvider>,
    clock: Arc<dyn Clock>,
    cache: Arc<Cache<Result<Credentials, Fault>>>,
}

impl CachedCredentials {
    pub fn new(provider: Option<SharedCredentialsProvider>, clock: &Arc<dyn Clock>) -> Self {
        Self { provider, clock: clock.clone(), cache: Arc::new(Cache::new(clock.clone())) }
    }

    pub async fn get(&self) -> Result<Credentials, Fault> {
        let renew = async |_| {
            let fetched = self.fetch().await;
            let expiry = fetched.as_ref().ok().and_then(|it| it.expiry()?.duration_since(UNIX_EPOCH).ok());
            let left = expiry.map(|expiry| (Timestamp::default() + expiry).since(self.clock.now()));
            kept_if_ok(fetched, left.map_or(LIFETIME, |left| LIFETIME.min(left / 2)))
        };
        self.cache.get("", renew).await
    }

    async fn fetch(&self) -> Result<Credentials, Fault> {
        let none = || Fault::retryable(Reason::MISCONFIGURED, "there are no AWS credentials");
        self.provider.as_ref().ok_or_else(none)?.provide_credentials().await.map_err(|error| {
            match faults::cause::<AssumeRoleError>(&error) {
                Some(it) => faults::blameless(faults::of_reply("sts:AssumeRole", None, it.code(), it.message())),
                None => Fault::retryable(Reason::UNAVAILABLE, with_causes(&error)),
            }
        })
    }
}

/// The fault travels as the error's cause, where [`faults::of_call`] finds it.
impl ProvideCredentials for CachedCredentials {
    fn provide_credentials<'a>(&'a self) -> future::ProvideCredentials<'a>
    where
        Self: 'a,
    {
        future::ProvideCredentials::new(async { self.get().await.map_err(CredentialsError::provider_error) })
    }
}

impl fmt::Debug for CachedCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("CachedCredentials")
    }
}
