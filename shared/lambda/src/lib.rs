//! Runs the handlers on AWS Lambda.
//!
//! Each entry point takes a function that may add processors, senders and stores to the built-in
//! ones, so a function's whole `main` is:
//!
//! ```text
//! fn main() -> std::process::ExitCode {
//!     pontoon_lambda::ingress(|registry| registry)
//! }
//! ```

mod built_in;
mod drainer;
mod function;
mod ingress;
mod logs;
mod metrics;
mod redrive;
mod settings;
mod sqs_event;
mod webhook_event;
mod wiring;

pub use built_in::built_in;
pub use drainer::drainer;
pub use ingress::ingress;
pub use pontoon_config::Registry;
pub use redrive::redrive;
pub use settings::{Rules, Settings, SettingsError};
pub use sqs_event::{NotAnEvent, read_sqs_event};
pub use webhook_event::{Posted, Rejection, read_webhook_event};
pub use wiring::{compiler, parts};
