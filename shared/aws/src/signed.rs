//! Calls to IoT Core's control plane, whose refusals the caller reads for itself.

use bytes::Bytes;
use pontoon_core::{Fault, Reason};
use pontoon_signed::services::{IOT, iam};
use pontoon_signed::{Client, Error, Request};

use crate::{Aws, faults};

/// Makes signed requests to one service, over the connections of an [`Aws`]. Each is tried once.
#[derive(Clone)]
pub struct SignedClient(Client);

/// A service's answer, which may be a refusal.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SignedReply {
    pub status: u16,
    /// A JSON service's name for the error, such as `ResourceNotFoundException`.
    pub code: Option<String>,
    pub body: Bytes,
}

impl SignedClient {
    /// IoT Core's control plane.
    pub fn iot(aws: &Aws, region: &str) -> Self {
        Self(Client::new(aws.settings(Some(region)), &IOT))
    }

    /// IAM, which has one endpoint for each partition.
    #[deprecated = "use `pontoon_signed::services::iam`"]
    pub fn iam(aws: &Aws, partition: &str) -> Self {
        Self(Client::new(aws.settings(Some(iam::region_in(partition))), &iam::SERVICE))
    }

    /// `path` begins with a slash, may have a query, and is already percent-encoded. An error
    /// means that no answer came, so the request may or may not have taken effect.
    pub async fn request(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl Into<Bytes>,
    ) -> Result<SignedReply, Fault> {
        let request = Request::rest(method, path).body(body).once();
        let request = headers.iter().fold(request, |request, (name, value)| request.header(name, *value));
        let (code, reply) = match self.0.send(request).await {
            Ok(reply) => (None, reply),
            Err(Error::ServiceError(refusal)) => (refusal.err().code().map(String::from), refusal.into_raw()),
            Err(error) => return Err(faults::of_call(&format!("{method} {path}"), &error)),
        };
        let body = Bytes::copy_from_slice(reply.body().bytes().unwrap_or_default());
        Ok(SignedReply { status: reply.status().as_u16(), code, body })
    }

    /// The host of the account's IoT data plane, asked of a client made by [`Self::iot`].
    pub async fn iot_data_host(&self) -> Result<String, Fault> {
        const ACTION: &str = "iot:DescribeEndpoint";
        let reply = self.request("GET", "/endpoint?endpointType=iot%3AData-ATS", &[], "").await?;
        json_text(&reply.success(ACTION)?, "endpointAddress")
            .ok_or_else(|| Fault::retryable(Reason::UNAVAILABLE, format!("{ACTION}: the reply holds no address")))
    }
}

impl SignedReply {
    /// The body of a 2xx reply, or else a retryable fault that names `action`.
    pub fn success(self, action: &str) -> Result<Bytes, Fault> {
        if (200..300).contains(&self.status) {
            return Ok(self.body);
        }
        let message = json_text(&self.body, "message").unwrap_or_else(|| String::from_utf8_lossy(&self.body).into());
        Err(faults::blameless(faults::of_reply(action, Some(self.status), self.code.as_deref(), Some(&message))))
    }
}

fn json_text(body: &[u8], key: &str) -> Option<String> {
    Some(serde_json::from_slice::<serde_json::Value>(body).ok()?.get(key)?.as_str()?.to_owned())
}
