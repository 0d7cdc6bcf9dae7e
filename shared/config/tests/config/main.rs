//! Route documents as people write them, compiled with every built-in type.

mod defaults;
mod faults;
mod limits;
#[path = "../../../core/tests/expr/mutation.rs"]
mod mutation;
mod own_types;
mod reference;
mod schema;
mod sender_limits;
mod slips;
mod sources;
mod spellings;
mod stores;
mod support;
mod vars;
