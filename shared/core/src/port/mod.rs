//! What the handlers need from the outside world.
//!
//! Two rules hold for every port. A call that returns `Ok` has taken durable effect. A call that
//! fails, or whose future is dropped, may or may not have, so every call is safe to repeat.

pub mod archive;
pub mod broker;
pub mod config;
pub mod dead_letters;
pub mod lookup;
pub mod outbox;
pub mod sender;
pub mod sigv4;
pub mod source;
pub mod state;
pub mod store;
pub mod subscriptions;
pub mod webhook;
