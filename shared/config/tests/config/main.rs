//! Route documents as people write them, compiled with every built-in type.

mod faults;
mod limits;
mod reference;
mod schema;
mod spellings;
mod stores;
mod support;
