//! Senders that only have the real ones' names, so that a route file loads without the AWS SDK.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_config::Registry;
use pontoon_core::Fault;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::port::sender::{Outgoing, Sender, preview_body};
use serde_json::{Value, json};

/// Adds each built-in transport as a sender that takes any options and accepts any message.
pub fn stand_in_senders(registry: Registry) -> Registry {
    // The list is generated from the real registry: see `docs/contributing.md`.
    include_str!("transports.txt")
        .lines()
        .fold(registry, |registry, transport| registry.with_sender(StandIn(transport)))
}

#[derive(Clone, Copy)]
pub(crate) struct StandIn(pub &'static str);

#[async_trait]
impl SenderType for StandIn {
    type Options = Value;

    fn name(&self) -> &'static str {
        self.0
    }

    async fn build(&self, _: Value, _: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        Ok(Arc::new(*self))
    }
}

#[async_trait]
impl Sender for StandIn {
    async fn send(&self, _: Outgoing) -> Result<(), Fault> {
        Ok(())
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let (key, body) = preview_body(&outgoing.envelope.body);
        Ok(json!({ key: body }))
    }
}
