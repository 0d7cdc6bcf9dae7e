//! The memory and SQLite stores.

mod compaction;
mod conformance;
mod damage;
mod processes;
mod scratch;
