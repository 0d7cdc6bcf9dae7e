//! One request, before it is addressed and signed.

use std::time::Duration;

use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use bytes::Bytes;
use serde::Serialize;

use crate::protocol::{Form, Format};

const USER_AGENT: &str = concat!("pontoon/", env!("CARGO_PKG_VERSION"));

/// A request in one of AWS's protocols.
#[derive(Clone)]
#[must_use]
pub struct Request {
    method: String,
    path: String,
    headers: Vec<(String, String)>,
    body: Bytes,
    pub(crate) manner: Manner,
}

/// How a request is sent, and how its reply is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Manner {
    pub format: Format,
    pub is_retried: bool,
    pub is_streamed: bool,
    pub timeout: Option<Duration>,
}

impl Request {
    /// For a service that speaks `awsJson1_1`. `target` is like `AWSEvents.PutEvents`.
    pub fn json(target: &str, input: &impl Serialize) -> Self {
        let body = serde_json::to_vec(input).expect("a request is JSON");
        let request = Self::new("POST", "/", Format::Json).body(body);
        request.header("content-type", "application/x-amz-json-1.1").header("x-amz-target", target)
    }

    /// Like [`Self::json`], for a service that speaks `awsJson1_0`.
    pub fn json_1_0(target: &str, input: &impl Serialize) -> Self {
        Self::json(target, input).header("content-type", "application/x-amz-json-1.0")
    }

    /// For a service that speaks `awsQuery`, and so answers in XML.
    pub fn query(form: Form) -> Self {
        let request = Self::new("POST", "/", Format::Xml).body(form.into_text());
        request.header("content-type", "application/x-www-form-urlencoded")
    }

    /// For a service that speaks `restJson1`. `path` may have a query, and is already [escaped](crate::escape).
    pub fn rest(method: &str, path: impl Into<String>) -> Self {
        Self::new(method, path, Format::Json)
    }

    pub(crate) fn new(method: &str, path: impl Into<String>, format: Format) -> Self {
        Self {
            method: method.into(),
            path: path.into(),
            headers: vec![("user-agent".into(), USER_AGENT.into())],
            body: Bytes::new(),
            manner: Manner { format, is_retried: true, is_streamed: false, timeout: None },
        }
    }

    /// A later value for the same name replaces an earlier one.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Turns retries off, for a call that must not run twice or whose caller does its own retrying.
    pub fn once(self) -> Self {
        Self { manner: Manner { is_retried: false, ..self.manner }, ..self }
    }

    /// Waits this long for the reply, in place of the config's timeouts.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { manner: Manner { timeout: Some(timeout), ..self.manner }, ..self }
    }

    /// Leaves the body of a successful reply unread.
    pub(crate) fn streamed(self) -> Self {
        Self { manner: Manner { is_streamed: true, ..self.manner }, ..self }
    }

    pub(crate) fn to_http(&self) -> Result<HttpRequest, BoxError> {
        let mut request = HttpRequest::new(self.body.clone().into());
        request.set_method(&self.method)?;
        request.set_uri(self.path.as_str())?;
        for (name, value) in &self.headers {
            request.headers_mut().try_insert(name.clone(), value.clone())?;
        }
        if !matches!(self.method.as_str(), "GET" | "DELETE") {
            request.headers_mut().insert("content-length", self.body.len().to_string());
        }
        Ok(request)
    }
}
