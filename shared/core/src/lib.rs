//! Pontoon's vocabulary and ports. Nothing here calls AWS, reads the system clock or does I/O
//! unasked, so the same code runs on Lambda, on a laptop and inside the simulator.

pub mod access;
pub mod batch;
pub mod chain;
pub mod content;
pub mod digest;
pub mod endpoint;
pub mod envelope;
pub mod expr;
pub mod extension;
pub mod fault;
pub mod fencing;
pub mod forwarding;
pub mod headers;
pub mod json_schema;
pub mod meta;
pub mod mqtt;
mod offset;
pub mod part;
pub mod period;
pub mod pool;
pub mod port;
pub mod route;
mod setup_error;
mod size;
mod stored_as;
pub mod text;
pub mod time;

pub use async_trait::async_trait;
pub use bytes::Bytes;
pub use chain::{Context, Next, Outcome, Processor};
pub use envelope::{Envelope, Message};
pub use fault::{Class, Fault, Reason};
pub use headers::{Header, Headers};
pub use offset::Offset;
pub use period::Period;
pub use size::Size;
pub use time::{Clock, Entropy, Timestamp};
