//! The small languages of a route file: fields, conditions, templates, jq and event patterns.
//!
//! Everything that reads a message goes through its [`Reading`], which notes what could not be read
//! and holds the [`Budget`] that all readers spend from.
//!
//! Bodies are read as raw JSON text and never through floats, so numbers keep their digits without
//! serde_json's `arbitrary_precision`, which would leak into every crate of the workspace.

mod budget;
mod condition;
mod damage;
mod field;
mod index;
mod instant;
mod jq;
mod json;
mod node;
mod path;
mod pattern;
mod reading;
mod regex;
mod template;
mod top_level;
mod tree;
mod written;

pub use budget::{Budget, Held, TooCostly, output_limit};
pub use condition::{Condition, Operator, Tested, pattern_slip, threshold_slip};
pub use damage::describe_damage;
pub use field::{Field, Value};
pub use index::Index;
pub use instant::instant;
pub use jq::{Jq, Raw};
pub use json::{decimal, members, parse_body, without_bom};
pub use node::{Kind, Node};
pub use path::JsonPath;
pub use pattern::Pattern;
pub use reading::{Doubt, Observer, OnUnreadable, Reading};
pub use regex::Regex;
pub use template::{Address, Template, missing_key};
pub(crate) use top_level::TopLevel;
pub use top_level::{Member, list_members, list_members_within};
pub use tree::parse_tree;
pub use written::Json;
