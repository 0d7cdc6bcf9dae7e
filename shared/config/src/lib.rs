//! Turns route documents into a validated [`Config`](pontoon_core::route::Config).
//!
//! Text becomes a tree that remembers its lines (`tree`), values are read out of that as leniently
//! as is unambiguous (`read`), and references are resolved and rules checked (`compile`). No stage
//! stops at a fault: all of them go into one `report`. `schema` describes the same format to editors.

mod compile;
mod gobridge;
mod limits;
mod platform;
mod read;
mod registry;
mod report;
mod schema;
mod tree;

pub use compile::RouteCompiler;
pub use platform::Platform;
pub use registry::{PayloadFetcher, Registry};
