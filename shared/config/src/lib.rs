//! Turns route documents into a validated [`Config`](pontoon_core::route::Config).
//!
//! Text becomes a tree that remembers its lines (`tree`), variables are filled in (`vars`), values
//! are read out as leniently as is unambiguous (`read`), and references are resolved and rules
//! checked (`compile`). No stage stops at a fault: all of them go into one `report`, with a warning
//! for each of the `slips` that load. `keys` lists what a document may say, and `schema` tells editors the same.

mod compile;
mod file;
mod gobridge;
mod keys;
mod limits;
mod platform;
mod read;
mod receiver_types;
mod registry;
mod report;
mod schema;
mod setting;
mod slips;
mod tree;
mod vars;

pub use compile::RouteCompiler;
pub use file::read_file;
pub use platform::Platform;
pub use read::OneOrMore;
pub use registry::{PayloadFetcher, Registry};
pub use setting::{SecretName, Setting};
pub use vars::Given;
