//! Runs the real handlers against an in-memory source, stores and destinations, on a clock that
//! moves only when told to. An hour of retries takes a millisecond, and every run is the same.
//!
//! ```
//! use std::time::Duration;
//!
//! use pontoon_core::{Fault, Reason};
//! use pontoon_testkit::{Response, TestBridge};
//!
//! pontoon_testkit::run(async {
//!     let bridge = TestBridge::new(
//!         "
//!         receivers: [{ id: in, transport: sqs, options: { queue: ingress } }]
//!         senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
//!         routes: [{ id: first, receiver_id: in, bindings: [out] }]
//!         ",
//!     )
//!     .await;
//!     bridge.destinations().respond_next("out", 1, Response::Fail(Fault::retryable(Reason::UNAVAILABLE, "down")));
//!
//!     let id = bridge.push("hello");
//!     bridge.poll().await;
//!     bridge.assert_held(&[&id]);
//!
//!     bridge.run_for(Duration::from_secs(60)).await;
//!     bridge.assert_sent("out", &["hello"]);
//!     bridge.assert_dead_lettered(&[]).await;
//! });
//! ```

mod assertions;
mod bridge;
mod builder;
mod clock;
pub mod conformance;
mod destinations;
mod documents;
mod lookups;
mod source;
mod stand_in;
mod stand_in_origins;
mod stand_in_sources;
mod stores;

pub use bridge::TestBridge;
pub use builder::Builder;
pub use clock::{TestClock, run};
pub use destinations::{Attempt, Destinations, Response};
pub use documents::{MemoryDocuments, MemoryResources};
pub use lookups::{Asked, Lookups};
/// The types that [`TestBridge::handlers`] takes and gives.
#[doc(hidden)]
pub use pontoon_engine as engine;
pub use pontoon_engine::operator::Error;
pub use pontoon_engine::redrive::Entry;
pub use pontoon_engine::{Drained, Fate, Report, Settlement, Tally};
pub use source::MemorySource;
pub use stand_in::stand_in_senders;
pub use stand_in_sources::stand_in_sources;
pub use stores::{Link, Linked, StoreCall, StoreFaults, Trip};
