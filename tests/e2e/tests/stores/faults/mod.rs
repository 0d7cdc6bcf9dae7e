//! The DynamoDB stores under what AWS does and the emulator does not.

mod lost_replies;
mod outages;
mod partial_replies;
mod refusals;

use pontoon_core::Message;
use pontoon_core::port::outbox::{MAX_PAGE, OutboxStore, Record};
use pontoon_testkit::conformance::samples::{message, record};

use crate::proxy::Trouble;

/// Values of `swap_over`.
pub const INLINE: Option<usize> = None;
pub const SWAPPED: Option<usize> = Some(0);

/// A refusal that the SDK does not retry.
pub const DENIED: Trouble = Trouble::Refuse(403, "AccessDenied");

/// A record of the partition `p`.
pub fn small(index: usize) -> Record {
    record("p", &format!("{index:03}/1"), message("m", "x"))
}

/// A last value of the partition `p`.
pub fn value(rank: u8) -> Record {
    Record { rank: Some(rank.to_string()), ..small(0) }
}

/// Too large for an item.
pub fn large_message() -> Message {
    message("m", "x".repeat(410_000))
}

pub async fn read(outbox: &dyn OutboxStore) -> Vec<Record> {
    outbox.read("p", None, MAX_PAGE).await.unwrap().records
}

/// Persists `count` records, and returns them as they are read.
pub async fn fill(outbox: &dyn OutboxStore, count: usize, swap_over: Option<usize>) -> Vec<Record> {
    for index in 0..count {
        outbox.persist("p", &small(index), swap_over).await.unwrap();
    }
    read(outbox).await
}
