//! Numbers of bytes as people type them.

use serde::{Deserialize, Serialize};

/// A number of bytes. A route file may write it as `65536`, `64KiB` or `1MB`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename = "$pontoon::Size")]
pub struct Size(usize);

impl Size {
    /// The name under which a deserializer is asked for a size, and so knows to accept a unit.
    #[doc(hidden)]
    pub const NEWTYPE_NAME: &str = "$pontoon::Size";

    pub const fn new(bytes: usize) -> Self {
        Self(bytes)
    }

    pub const fn bytes(self) -> usize {
        self.0
    }
}
