//! Any YAML or JSON file, read by the same rules as a route document.

use pontoon_core::port::config::{CompileError, Document};
use serde::de::DeserializeOwned;

use crate::read::{Cursor, every};
use crate::report::Report;
use crate::tree::Parser;

/// One `T` for each YAML document in `file` that is not empty, or every fault with its line.
pub fn read_file<T: DeserializeOwned>(file: &Document) -> Result<Vec<T>, CompileError> {
    let report = Report::default();
    let roots = Parser::unlimited(&report).parse(file).unwrap_or_default();
    let roots = roots.iter().map(|root| Cursor::root(&file.name, root, &report)).filter(|root| !root.is_null());
    let values = every(roots.map(|root| root.read()));
    report.error().map_or_else(|| Ok(values.unwrap_or_default()), Err)
}
