//! The small languages of a route file: fields, conditions and templates.
//!
//! Bodies are read as raw JSON text and never through floats, so numbers keep their digits without
//! serde_json's `arbitrary_precision`, which would leak into every crate of the workspace.

mod condition;
mod field;
mod json;
mod path;
mod path_syntax;
mod template;
mod top_level;
mod tree;

pub use condition::{Condition, Operator};
pub use field::{Field, Value};
pub use json::{Json, decimal, members, parse_body};
pub use path::JsonPath;
pub use template::{Address, Template};
pub(crate) use top_level::TopLevel;
pub use top_level::{Member, list_members};
pub use tree::parse_tree;
