//! Calls to one service in one region.

use std::sync::Arc;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_types::SdkConfig;
use serde::de::DeserializeOwned;

use crate::{Endpoint, Error, Request, Service, runtime};

/// Makes signed calls with the credentials, region, connections, retries and timeouts of an [`SdkConfig`].
#[derive(Clone)]
pub struct Client {
    config: Arc<SdkConfig>,
    endpoint: Result<Endpoint, String>,
}

impl Client {
    /// Makes no call. If the settings allow no endpoint, each call fails and says why.
    pub fn new(config: Arc<SdkConfig>, service: &Service) -> Self {
        Self { endpoint: service.endpoint(&config), config }
    }

    pub(crate) fn at(config: Arc<SdkConfig>, endpoint: Result<Endpoint, String>) -> Self {
        Self { config, endpoint }
    }

    /// The reply, if its status is 2xx. After a timeout or a broken connection, the request may have taken effect.
    pub async fn send(&self, request: Request) -> Result<HttpResponse, Error> {
        match &self.endpoint {
            Ok(endpoint) => runtime::send(&self.config, endpoint, request).await,
            Err(flaw) => Err(Error::construction_failure(flaw.clone())),
        }
    }

    /// Like [`Self::send`], and reads the reply's JSON or XML as a `T`.
    pub async fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T, Error> {
        let format = request.format;
        let reply = self.send(request).await?;
        format.read(&reply).map_err(|flaw| Error::response_error(flaw, reply))
    }
}
