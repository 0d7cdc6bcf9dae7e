//! Calls to one service in one region.

use std::sync::Arc;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_types::SdkConfig;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::request::Manner;
use crate::runtime::{self, Runtime};
use crate::{Endpoint, Error, Request, Service};

/// Makes signed calls with the credentials, region, connections, retries and timeouts of an [`SdkConfig`].
#[derive(Clone)]
pub struct Client {
    config: Arc<SdkConfig>,
    endpoint: Result<Endpoint, String>,
    /// Setting a runtime up costs a good part of a call, and a client's calls are mostly alike. So the last one is kept.
    last_runtime: Arc<Mutex<Option<Prepared>>>,
}

type Prepared = (Manner, Arc<Runtime>);

impl Client {
    /// Makes no call. If the settings allow no endpoint, each call fails and says why.
    pub fn new(config: Arc<SdkConfig>, service: &Service) -> Self {
        let endpoint = service.endpoint(&config);
        Self::at(config, endpoint)
    }

    pub(crate) fn at(config: Arc<SdkConfig>, endpoint: Result<Endpoint, String>) -> Self {
        Self { config, endpoint, last_runtime: Arc::default() }
    }

    /// The reply, if its status is 2xx. After a timeout or a broken connection, the request may have taken effect.
    pub async fn send(&self, request: Request) -> Result<HttpResponse, Error> {
        let runtime = self.runtime(request.manner).map_err(Error::construction_failure)?;
        let request = request.to_http().map_err(Error::construction_failure)?;
        // Boxed, so that every message's future does not carry the size of the runtime's.
        Box::pin(runtime.invoke(request)).await
    }

    fn runtime(&self, manner: Manner) -> Result<Arc<Runtime>, String> {
        let endpoint = self.endpoint.as_ref()?;
        self.config.credentials_provider().ok_or("there are no AWS credentials")?;
        let mut last = self.last_runtime.lock();
        last.take_if(|(made_for, _)| *made_for != manner);
        Ok(last.get_or_insert_with(|| (manner, Arc::new(runtime::new(&self.config, endpoint, manner)))).1.clone())
    }

    /// Like [`Self::send`], and reads the reply's JSON or XML as a `T`.
    pub async fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T, Error> {
        let format = request.manner.format;
        let reply = self.send(request).await?;
        format.read(&reply).map_err(|flaw| Error::response_error(flaw, reply))
    }
}
