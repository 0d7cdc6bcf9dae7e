//! The archive: each message as it arrived, and what became of it.
//!
//! ```text
//! handlers ─ note ─► journal ─► packs ─ gather ─► segments ◄─ playback ─ replay
//!                   (memory)   (queue)     └────► indexes  ◄─ search ─── find
//! ```
//!
//! | Word | Meaning |
//! |---|---|
//! | Entry | One line of history: a message, some of its events, or both |
//! | Pack | The entries that one copy writes at once, compressed |
//! | Segment | An object with one route's entries, for messages that were sent in one *slot* of ten minutes |
//! | Block | About 64 KB of a segment, which can be read by itself |
//! | Index | Sorted pointers, from the hash of an id or a key to a block. It is stored in *shards*. |
//! | Catalog | The item that lists a route's current indexes |
//!
//! 1. A handler notes each outcome in its copy's `journal`, and writes the journal as packs before it acknowledges a
//!    message, finishes a record or removes a dead letter.
//! 2. One copy at a time runs `gather`, which sorts packs into segments, writes an index of those, and adds that to the
//!    catalog. Only then does it let the packs go. The drainer gathers on its schedule, and so does each reader.
//! 3. `merge` joins small indexes into large ones, so that a search reads few. `expiry` deletes what is too old.
//!
//! Any step can be repeated after a kill, so an entry may be stored several times. Readers merge the copies.

mod catalog;
mod entry;
mod expiry;
mod gather;
mod index;
mod journal;
mod merge;
mod pack;
mod playback;
mod scribe;
mod search;
mod segment;
mod shelf;
mod upkeep;

pub use entry::{Actor, Event, Outcome};
pub(crate) use entry::{Entry, Keys};
pub(crate) use expiry::Retentions;
pub(crate) use journal::Journal;
pub(crate) use playback::{Choice, Playback, Position};
pub(crate) use scribe::Scribe;
pub(crate) use search::{Allowance, Sought, Story};
pub(crate) use segment::{BLOCKS_AT_ONCE, Block};
pub(crate) use shelf::Shelf;
