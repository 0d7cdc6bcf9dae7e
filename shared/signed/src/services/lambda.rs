//! Lambda: a function's settings, its triggers, and invoking it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use aws_types::SdkConfig;
use bytes::Bytes;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Client, Error, Hosts, Request, Service, escape};

pub const SERVICE: Service = Service::new("Lambda", "lambda", Hosts::Regional);

#[derive(Clone)]
pub struct Lambda(Client);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct Function {
    /// The ARN of its execution role.
    pub role: Option<String>,
    /// In seconds.
    pub timeout: Option<u64>,
    environment: Option<Environment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Environment {
    variables: Option<HashMap<String, String>>,
}

/// A trigger. Lambda writes `null` for much of what is not set.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct EventSourceMapping {
    #[serde(rename = "UUID")]
    pub uuid: Option<String>,
    pub event_source_arn: Option<String>,
    pub state: Option<String>,
    pub maximum_batching_window_in_seconds: Option<u64>,
    /// Only a stream's trigger has this and the next. -1 is no limit.
    pub maximum_retry_attempts: Option<i64>,
    pub starting_position: Option<String>,
    destination_config: Option<DestinationConfig>,
    function_response_types: Option<Vec<String>>,
    filter_criteria: Option<FilterCriteria>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DestinationConfig {
    on_failure: Option<OnFailure>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct OnFailure {
    destination: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct FilterCriteria {
    filters: Option<Vec<IgnoredAny>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    event_source_mappings: Option<Vec<EventSourceMapping>>,
    next_marker: Option<String>,
}

/// What a function answered. Lambda's own status is 200 even if the function failed.
#[non_exhaustive]
pub struct Invoked {
    pub payload: Bytes,
    /// Set if the function failed, and then `payload` describes the error.
    pub function_error: Option<String>,
}

impl Function {
    pub fn variable(&self, name: &str) -> Option<&String> {
        self.environment.as_ref()?.variables.as_ref()?.get(name)
    }
}

impl EventSourceMapping {
    pub fn reports_batch_item_failures(&self) -> bool {
        self.function_response_types.iter().flatten().any(|kind| kind == "ReportBatchItemFailures")
    }

    /// The ARN of where Lambda puts what it gives up on.
    pub fn on_failure(&self) -> Option<&str> {
        self.destination_config.as_ref()?.on_failure.as_ref()?.destination.as_deref().filter(|arn| !arn.is_empty())
    }

    pub fn has_filter(&self) -> bool {
        self.filter_criteria.iter().flat_map(|criteria| &criteria.filters).any(|filters| !filters.is_empty())
    }
}

impl Lambda {
    pub fn new(config: Arc<SdkConfig>) -> Self {
        Self(Client::new(config, &SERVICE))
    }

    pub async fn get_function_configuration(&self, function: &str) -> Result<Function, Error> {
        self.0.call(Request::rest("GET", format!("/2015-03-31/functions/{}/configuration", escape(function)))).await
    }

    /// From all pages.
    pub async fn list_event_source_mappings(&self, function: &str) -> Result<Vec<EventSourceMapping>, Error> {
        let (mut mappings, mut marker) = (Vec::new(), None::<String>);
        loop {
            let from = marker.as_ref().map(|marker| format!("&Marker={}", escape(marker))).unwrap_or_default();
            let path = format!("/2015-03-31/event-source-mappings?FunctionName={}{from}", escape(function));
            let page: Page = self.0.call(Request::rest("GET", path)).await?;
            mappings.extend(page.event_source_mappings.into_iter().flatten());
            // A marker that is repeated would list the same page for ever.
            marker = page.next_marker.filter(|next| !next.is_empty() && Some(next) != marker.as_ref());
            if marker.is_none() {
                return Ok(mappings);
            }
        }
    }

    /// Waits up to `timeout` for the function. It is tried once: a retry could run beside the first invocation.
    pub async fn invoke(&self, function: &str, payload: Bytes, timeout: Duration) -> Result<Invoked, Error> {
        self.invoke_with(function, payload, &[], timeout).await
    }

    /// Like [`Self::invoke`]. `headers` may give `x-amz-client-context` and `x-amzn-trace-id`.
    pub async fn invoke_with(
        &self,
        function: &str,
        payload: Bytes,
        headers: &[(&str, &str)],
        timeout: Duration,
    ) -> Result<Invoked, Error> {
        let request = Request::rest("POST", format!("/2015-03-31/functions/{}/invocations", escape(function)));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(name, *value));
        let request = request.header("content-type", "application/octet-stream").body(payload);
        let reply = self.0.send(request.once().timeout(timeout)).await?;
        Ok(Invoked {
            payload: Bytes::copy_from_slice(reply.body().bytes().unwrap_or_default()),
            function_error: reply.headers().get("x-amz-function-error").map(String::from),
        })
    }
}
