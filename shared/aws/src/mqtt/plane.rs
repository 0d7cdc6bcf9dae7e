//! Finding the account's own data plane. The SDK's default host is not known to work everywhere.

use std::time::Duration;

use aws_sdk_iotdataplane::Client;
use pontoon_core::extension::SetupError;
use pontoon_core::{Fault, endpoint};

use crate::cache::{Cache, kept_if_ok};
use crate::{Aws, SignedClient};

const BROKER_PORTS: [u16; 2] = [1883, 8883];
const BROKER_ADVICE: &str = "`endpoint` names an MQTT broker, but the `mqtt` sender publishes to AWS IoT Core over \
    HTTPS; leave `endpoint` out, or write the account's data host, like `PREFIX-ats.iot.REGION.amazonaws.com`";

pub(super) struct DataPlanes {
    aws: Aws,
    clients: Cache<Result<Client, Fault>>,
}

impl DataPlanes {
    pub(super) fn new(aws: &Aws) -> Self {
        Self { aws: aws.clone(), clients: Cache::new(aws.clock().clone()) }
    }

    pub(super) async fn client(&self, region: &str, endpoint: Option<&str>) -> Result<Client, Fault> {
        let key = format!("{region} {}", endpoint.unwrap_or_default());
        self.clients.get(&key, async |_| kept_if_ok(self.connect(region, endpoint).await, Duration::MAX)).await
    }

    async fn connect(&self, region: &str, endpoint: Option<&str>) -> Result<Client, Fault> {
        let control_plane = SignedClient::iot(&self.aws, region);
        let url = given_or_own(endpoint.or(self.aws.endpoint()), control_plane.iot_data_host()).await?;
        let config = aws_sdk_iotdataplane::config::Builder::from(&*self.aws.settings(Some(region)));
        Ok(Client::from_conf(config.endpoint_url(url).build()))
    }
}

async fn given_or_own(
    given: Option<&str>,
    own_host: impl Future<Output = Result<String, Fault>>,
) -> Result<String, Fault> {
    match given {
        Some(url) => Ok(url.to_owned()),
        None => Ok(format!("https://{}", own_host.await?)),
    }
}

/// Reads the `endpoint` option, which is a host or a URL.
pub(super) fn endpoint_url(text: &str) -> Result<String, SetupError> {
    let invalid = |message: &str| SetupError::invalid("endpoint", message);
    let (scheme, rest) = text.split_once("://").unwrap_or(("https", text));
    if matches!(scheme.to_ascii_lowercase().as_str(), "tcp" | "mqtt" | "mqtts" | "ssl" | "tls" | "ws" | "wss") {
        return Err(invalid(BROKER_ADVICE));
    }
    let url = endpoint::parse(&format!("{scheme}://{rest}")).map_err(|flaw| invalid(&format!("`endpoint` {flaw}")))?;
    if url.port().is_some_and(|port| BROKER_PORTS.contains(&port)) {
        return Err(invalid(BROKER_ADVICE));
    }
    if url.path() != "/" || url.query().is_some() {
        return Err(invalid("`endpoint` is a host, with no path or query"));
    }
    Ok(url.origin().ascii_serialization())
}

/// The region in a data host of AWS's own, which requests to it must be signed for.
pub(super) fn region_of(url: &str) -> Option<&str> {
    let (_, rest) = url.split_once(".iot.")?;
    rest.split_once(".amazonaws.").map(|(region, _)| region)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn with_no_endpoint_the_accounts_own_host_is_used_and_never_the_sdks_default() {
        let own = async { Ok("a-ats.iot.eu-west-1.amazonaws.com".into()) };
        assert_eq!(
            given_or_own(None, own).now_or_never(),
            Some(Ok("https://a-ats.iot.eu-west-1.amazonaws.com".into()))
        );
        assert_eq!(
            given_or_own(Some("https://b"), std::future::pending()).now_or_never(),
            Some(Ok("https://b".into()))
        );
    }
}
