//! Pontoon as a library: add a processor, sender or store type of your own, and build the three
//! Lambda functions and the command line with it.
//!
//! Each entry point takes a function that is given the built-in [`Registry`] and may add to it.
//! `docs/extending.md` walks through a whole example.

pub use pontoon_config::Registry;
pub use pontoon_core::extension::{ProcessorType, Reach, SenderType, Setup, SetupError, StoreType};
pub use pontoon_core::{
    Bytes, Class, Clock, Context, Envelope, Fault, Header, Headers, Message, Next, Outcome, Period, Processor, Reason,
    Timestamp, async_trait, batch, expr, port,
};
pub use pontoon_lambda::{drainer, ingress, redrive};
#[cfg(feature = "testkit")]
pub use pontoon_testkit as testkit;
pub use {serde, serde_json};

#[cfg(feature = "cli")]
pub use crate::command::cli;

/// Adds a build's own types to the built-in ones.
#[cfg(feature = "cli")]
type Extend = fn(Registry) -> Registry;

#[cfg(feature = "cli")]
mod cases;
#[cfg(feature = "cli")]
mod check;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "cli")]
mod documents;
#[cfg(feature = "cli")]
mod exit;
#[cfg(feature = "cli")]
mod explain;
#[cfg(feature = "cli")]
mod files;
#[cfg(feature = "cli")]
mod graph;
#[cfg(feature = "cli")]
mod init;
#[cfg(feature = "cli")]
mod input;
#[cfg(feature = "cli")]
mod local;
#[cfg(feature = "cli")]
mod needs;
#[cfg(feature = "cli")]
mod ops;
#[cfg(feature = "cli")]
mod run;
#[cfg(feature = "cli")]
mod terminal;
