//! Sessions and webhooks that only have the real ones' names, so that a route file loads without their clients.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_config::Registry;
use pontoon_core::extension::{ReceiverType, SessionType, Setup, SetupError};
use pontoon_core::port::broker::{Broker, Connection, Publication};
use pontoon_core::port::webhook::ADDRESS_PREFIX;
use pontoon_core::route::{Intake, QueueRef};
use pontoon_core::{Fault, Reason};
use pontoon_streams::{DynamoDbStream, Kinesis};
use serde_json::Value;

use crate::stand_in::StandIn;

/// Adds the real stream receivers, and a session and a webhook that take any options and get no message by themselves.
pub fn stand_in_sources(registry: Registry) -> Registry {
    let registry = registry.with_receiver(Kinesis).with_receiver(DynamoDbStream).with_receiver(Webhooks);
    registry.with_session(Sessions, StandIn("mqtt"))
}

struct Webhooks;

#[async_trait]
impl ReceiverType for Webhooks {
    type Options = Value;

    fn name(&self) -> &'static str {
        "webhook"
    }

    async fn build(&self, _: Value, setup: Setup<'_>) -> Result<Arc<Intake>, SetupError> {
        Ok(Arc::new(Intake::queue(QueueRef::named(format!("{ADDRESS_PREFIX}/{}", setup.id)))))
    }
}

struct Sessions;

#[async_trait]
impl SessionType for Sessions {
    type Options = Value;

    fn name(&self) -> &'static str {
        "mqtt"
    }

    async fn build(&self, _: Value, setup: Setup<'_>) -> Result<Arc<dyn Broker>, SetupError> {
        Ok(Arc::new(NoBroker(setup.id.into())))
    }
}

struct NoBroker(String);

#[async_trait]
impl Broker for NoBroker {
    fn identity(&self) -> String {
        self.0.clone()
    }

    async fn connect(&self) -> Result<Box<dyn Connection>, Fault> {
        Err(Fault::retryable(Reason::UNAVAILABLE, "the test kit has no broker"))
    }

    async fn publish(&self, _: Publication) -> Result<(), Fault> {
        Ok(())
    }
}
