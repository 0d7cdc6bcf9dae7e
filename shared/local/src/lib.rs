//! Stores that need no server: [`Memory`] for tests and simulations.

mod memory;
mod rules;

pub use memory::{Memory, MemoryDeadLetters, MemoryOutbox, MemoryState};
