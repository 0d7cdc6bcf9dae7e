//! A session on an MQTT broker, which receivers and senders share.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::port::broker::{Broker, Filter};

#[derive(Clone)]
#[non_exhaustive]
pub struct Session {
    pub id: String,
    pub mode: SessionMode,
    pub broker: Arc<dyn Broker>,
    /// Those of all its receivers that a route reads.
    pub filters: Vec<Filter>,
}

impl Session {
    pub fn new(id: impl Into<String>, mode: SessionMode, broker: Arc<dyn Broker>) -> Self {
        Self { id: id.into(), mode, broker, filters: Vec::new() }
    }

    /// The source of its messages.
    pub fn address(&self) -> String {
        format!("mqtt:{}", self.id)
    }
}

/// What the broker keeps while the bridge is away, and who may connect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SessionMode {
    #[default]
    Persistent,
    Exclusive,
    Ephemeral,
}
