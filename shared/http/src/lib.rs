//! The HTTP sender.

mod clients;
mod headers;
mod reply;
mod sender;
mod setting;
mod signature;
mod target;

use std::sync::Arc;

use pontoon_config::Registry;
use pontoon_core::time::SystemClock;
pub use sender::HttpTransport;

/// Adds the `http` sender.
pub fn register(registry: Registry) -> Registry {
    registry.with_sender(HttpTransport::new(Arc::new(SystemClock)))
}
