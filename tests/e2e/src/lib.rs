//! What the end-to-end tests share. A helper that cannot do its job panics, which fails the test.

pub mod cli;
pub mod deployment;
pub mod emulator;
pub mod queue;
pub mod stack;
pub mod wait;
pub mod webhook;

use std::sync::LazyLock;

pub use deployment::Deployment;
pub use pontoon_runtime::{event, process};
pub use process::FunctionProcess;
pub use queue::{Outgoing, Queue};
pub use stack::{Function, Stack};
use tokio::runtime::Runtime;
pub use wait::eventually;
pub use webhook::Webhook;

/// Runs a test on the one runtime that outlives them all. Tests that share a [`Stack`] need it,
/// since a client's connections end with the runtime that opened them.
pub fn block_on<T>(test: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("a runtime"));
    RUNTIME.block_on(test)
}
