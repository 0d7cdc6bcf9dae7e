//! Where a body breaks its schema, and how.

use std::fmt::Display;

use pontoon_core::expr::TooCostly;
use pontoon_core::text::{printable, shorten};
use pontoon_core::{Fault, Reason};

/// A path can be made of the body's own names, and must leave room for the flaw.
const MAX_PATH_BYTES: usize = 256;

pub(super) struct Violation {
    /// Such as `/items/2/price`, or empty for the whole body.
    path: String,
    /// Never quotes the value.
    flaw: String,
}

impl Violation {
    pub(super) fn new(flaw: impl Display) -> Self {
        Self::at("", flaw)
    }

    pub(super) fn at(path: &str, flaw: impl Display) -> Self {
        Self { path: path.to_owned(), flaw: flaw.to_string() }
    }

    /// The same violation, seen from the container that holds it under `step`.
    pub(super) fn within(self, step: impl Display) -> Self {
        Self { path: format!("/{}{}", shorten(&step.to_string(), MAX_PATH_BYTES), self.path), ..self }
    }
}

/// This only ends the check. The budget has noted the limit, and the chain reports that in its place.
impl From<TooCostly> for Violation {
    fn from(limit: TooCostly) -> Self {
        Self::new(limit)
    }
}

impl From<Violation> for Fault {
    fn from(Violation { path, flaw }: Violation) -> Self {
        let path = if path.is_empty() { "/".into() } else { shorten(&path, MAX_PATH_BYTES) };
        Self::poison(Reason::SCHEMA_VIOLATION, printable(&format!("at {path}: {flaw}")))
    }
}
