//! The count of a held message's failures, which ingress keeps and `trace` reads.

use pontoon_core::Timestamp;
use pontoon_core::digest::digest;
use pontoon_core::port::state::Key;
use serde::{Deserialize, Serialize};

use crate::verdict::Failures;

/// The failures of a message that is held in its source. It is written only when the message fails.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attempts {
    pub route: String,
    pub failures: Failures,
    pub last_at: Timestamp,
    pub last_error: String,
    /// Where it last failed, if a binding had been chosen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binding: Option<String>,
}

pub(crate) fn attempts_key(message_id: &str) -> Key {
    Key::alone(format!("attempts/{}", digest([message_id])))
}
