//! The memory budget: what a process may keep in memory beyond its event, whatever the number of bindings, partitions
//! and payloads.
//!
//! It has four pools. Work that needs several takes them in one order (pages, parked, payloads, requests), so two
//! pieces of work can never each hold what the other waits for.

use std::sync::Arc;

use pontoon_core::pool::Pool;
use pontoon_core::{Clock, Envelope};

const PAGE_BYTES: usize = 24 << 20;
const PARKED_BYTES: usize = 8 << 20;
const PAYLOAD_BYTES: usize = 24 << 20;
/// Smaller than the others, since a request is copied about four times on its way to the wire.
const REQUEST_BYTES: usize = 16 << 20;

pub(crate) struct Memory {
    /// Records that were read from the outbox.
    pub pages: Pool,
    /// Parked messages that were fetched from S3. They have yet to be unpacked, so they cannot count as `payloads`.
    pub parked: Pool,
    /// Bodies that were fetched from S3 or unpacked.
    pub payloads: Pool,
    /// Sends, look-ups and outbox writes that are in flight. A send's holder in this pool is its address.
    pub requests: Pool,
}

impl Memory {
    pub fn new(clock: &Arc<dyn Clock>) -> Self {
        let pool = |capacity| Pool::new(capacity, capacity / 4, clock.clone());
        Self {
            pages: pool(PAGE_BYTES),
            parked: pool(PARKED_BYTES),
            payloads: pool(PAYLOAD_BYTES),
            requests: pool(REQUEST_BYTES),
        }
    }
}

/// About the size of `envelope` in a stored record, where JSON's escapes make some bytes longer.
pub(crate) fn stored_size(envelope: &Envelope) -> usize {
    let growth = |byte: &u8| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 1,
        ..b' ' => 5,
        _ => 0,
    };
    envelope.size() + envelope.body.iter().map(growth).sum::<usize>()
}
