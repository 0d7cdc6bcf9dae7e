//! Stores that need no server: [`Sqlite`] for one machine, and [`Memory`] for tests and simulations.

mod memory;
mod rules;
mod sqlite;

pub use memory::{Memory, MemoryDeadLetters, MemoryOutbox, MemoryState};
pub use sqlite::Sqlite;
