//! The one connection pool behind every AWS call.

use std::sync::OnceLock;
use std::time::Duration;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture, HttpConnectorSettings};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_runtime_api::client::result::ConnectorError;

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Left alone, each SDK client parses the root certificates and keeps connections of its own.
#[derive(Debug)]
pub(crate) enum Pool {
    /// Set up by the first request.
    Online(OnceLock<Connector>),
    Offline,
}

impl HttpConnector for Pool {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        match self {
            Self::Online(connector) => connector.get_or_init(connect).call(request),
            Self::Offline => HttpConnectorFuture::ready(Err(ConnectorError::user("this run is offline".into()))),
        }
    }
}

fn connect() -> Connector {
    Connector::builder()
        .connector_settings(HttpConnectorSettings::builder().connect_timeout(CONNECT_TIMEOUT).build())
        .proxy_config(ProxyConfig::from_env())
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .build()
}
