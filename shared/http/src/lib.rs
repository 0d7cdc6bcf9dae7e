//! The HTTP sender, look-ups over HTTP, and the `webhook` receiver.

mod auth;
mod clients;
mod endpoint;
mod headers;
mod oauth2;
mod origin;
mod redaction;
mod reply;
mod sender;
mod signature;
mod target;
mod webhook;

use std::sync::Arc;

pub use origin::HttpOrigins;
use pontoon_config::Registry;
use pontoon_core::time::SystemClock;
pub use sender::HttpTransport;
pub use webhook::WebhookTransport;

/// Adds the `http` sender. For `auth: { type: sigv4 }`, register an [`HttpTransport`] that has signers.
pub fn register(registry: Registry) -> Registry {
    registry.with_sender(HttpTransport::new(Arc::new(SystemClock)))
}
