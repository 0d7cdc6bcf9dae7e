//! The way to a store, where calls can be slowed, refused, repeated or left unanswered.

mod faults;
mod linked;
mod linked_archive;

use async_trait::async_trait;
pub use faults::StoreFaults;
pub use linked::Linked;
use pontoon_core::port::store::StoreError;

/// A method of a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
#[non_exhaustive]
pub enum StoreCall {
    ReadState,
    WriteState,
    Persist,
    ReadOutbox,
    Claim,
    Reschedule,
    Finish,
    PutDeadLetter,
    ReadDeadLetters,
    RemoveDeadLetter,
    /// These three are on the archive's queue.
    SendPack,
    ReceivePacks,
    AcknowledgePacks,
    PutArchive,
    GetArchive,
    ListArchive,
    DeleteArchive,
}

impl StoreCall {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;
}

/// What becomes of one call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Trip {
    Normal,
    /// It never reaches the store.
    Refused(StoreError),
    /// It takes effect, and the caller is told that it failed.
    ReplyLost,
    /// It takes effect, the reply is lost, and the SDK sends it again.
    Repeated,
    /// It never reaches the store, and never ends.
    Hangs,
}

/// Decides each call's [`Trip`].
#[async_trait]
pub trait Link: Send + Sync {
    /// Runs before the call reaches the store, and may take time.
    async fn depart(&self, call: StoreCall) -> Trip;

    /// Runs after the store has acted, and may take time.
    async fn come_back(&self) {}

    /// Is told how many records each page of the outbox held.
    fn read_records(&self, _count: usize) {}
}
