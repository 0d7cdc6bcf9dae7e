//! A request to the function URL, and what it takes to become a webhook's message.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use pontoon_aws::WebhookQueue;
use pontoon_core::port::config::Compiled;
use pontoon_core::port::webhook::{ADDRESS_PREFIX, Request, Webhook};
use pontoon_core::{Message, Timestamp};
use serde::Deserialize;

/// Lambda's payload format 2.0.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    raw_path: String,
    request_context: Context,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
    is_base64_encoded: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Context {
    http: Http,
    time_epoch: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Http {
    method: String,
}

/// A request that has not been checked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Posted {
    /// The source that its message would have.
    pub address: String,
    pub request: Request,
    method: String,
    is_readable: bool,
}

/// The answer to a request that is stored nowhere.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
#[non_exhaustive]
pub struct Rejection {
    pub status: u16,
    pub reason: String,
}

impl Rejection {
    pub fn new(status: u16, reason: impl ToString) -> Self {
        Self { status, reason: reason.to_string() }
    }
}

/// Nothing unless `json` is a function URL's event. A signature's age counts to when Lambda got the request, or else to
/// `now`.
pub fn read_webhook_event(json: &str, now: Timestamp) -> Option<Posted> {
    let Event { raw_path, request_context, headers, body, is_base64_encoded } = serde_json::from_str(json).ok()?;
    let body = body.unwrap_or_default();
    let body = if is_base64_encoded == Some(true) { BASE64_STANDARD.decode(body).ok() } else { Some(body.into()) };
    let (is_readable, received_at) = (body.is_some(), request_context.time_epoch.unwrap_or(now));
    Some(Posted {
        address: format!("{ADDRESS_PREFIX}/{}", raw_path.trim_matches('/')),
        request: Request::new(headers.unwrap_or_default(), body.unwrap_or_default().into(), received_at),
        method: request_context.http.method,
        is_readable,
    })
}

impl Posted {
    /// Refuses what no webhook would take.
    pub fn check_form(&self) -> Result<(), Rejection> {
        let limit = WebhookQueue::MAX_BODY_BYTES;
        match self {
            _ if self.method != "POST" => Err(Rejection::new(405, "a webhook takes only POST")),
            _ if !self.is_readable => Err(Rejection::new(400, "the body is not base64, as its event says")),
            _ if self.request.body.len() > limit => {
                Err(Rejection::new(413, format!("the body is over {} KiB", limit >> 10)))
            }
            _ => Ok(()),
        }
    }

    /// The webhook that it is for, which has yet to verify it.
    pub fn webhook<'c>(&self, compiled: &'c Compiled) -> Result<&'c dyn Webhook, Rejection> {
        let webhook = compiled.webhooks.get(&self.address).map(|webhook| &**webhook);
        webhook.ok_or_else(|| Rejection::new(404, "no webhook has this path"))
    }

    pub fn message(&self, webhook: &dyn Webhook) -> Message {
        Message { source: self.address.clone(), envelope: webhook.envelope(&self.request) }
    }
}
