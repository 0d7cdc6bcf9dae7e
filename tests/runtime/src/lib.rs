//! Runs a function's real binary as Lambda does, for the end-to-end tests and the benchmark.

pub mod costly;
pub mod event;
pub mod orders;
pub mod process;
mod runtime_api;
pub mod stream_events;
