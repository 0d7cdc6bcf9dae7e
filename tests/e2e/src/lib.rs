//! What the end-to-end tests share. A helper that cannot do its job panics, which fails the test.

pub mod browser;
pub mod cli;
pub mod console;
pub mod deployment;
pub mod emulator;
pub mod http;
pub mod mosquitto;
pub mod objects;
pub mod partner;
pub mod paths;
pub mod queue;
pub mod server;
pub mod stack;
pub mod wait;
pub mod webhook;

pub use deployment::Deployment;
pub use pontoon_runtime::{event, orders, process, stream_events};
pub use process::FunctionProcess;
pub use queue::{Outgoing, Queue};
pub use stack::{Function, Stack};
pub use wait::eventually;
pub use webhook::Webhook;
