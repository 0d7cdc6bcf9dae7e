//! The remaining public traits, each with its required methods alone.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use pontoon::port::config::{CompileError, Compiler, ConfigSource, Document, Resources, Secret};
use pontoon::port::outbox::OutboxStore;
use pontoon::port::sender::{Outgoing, Sender};
use pontoon::port::source::{Receipt, Source};
use pontoon::port::store::{StoreError, StoreSpec};
use pontoon::port::subscriptions::{Subscription, TopicRules};
use pontoon::testkit::{Link, StoreCall, Trip};
use pontoon::{Bytes, Clock, Envelope, Fault, Outcome, SetupError, StoreType, Timestamp, async_trait};
use pontoon_core::chain::Dispatch;
use pontoon_core::route::{Config, Unwrap};

use crate::sender::TrayType;
use crate::store::ShelfType;

pub struct Trim;

impl Unwrap for Trim {
    fn unwrap(&self, mut envelope: Envelope) -> Result<Envelope, Fault> {
        envelope.body = bytes::Bytes::copy_from_slice(envelope.body.trim_ascii());
        Ok(envelope)
    }
}

pub struct Direct(pub Arc<dyn Sender>);

#[async_trait]
impl Dispatch for Direct {
    async fn dispatch(&self, envelope: Envelope, _: Option<&str>) -> Result<Outcome, Fault> {
        self.0.send(Outgoing::new("delivery", None, envelope)).await.map(|()| Outcome::Delivered)
    }
}

/// Surroundings in which nothing changes.
#[derive(Default)]
pub struct Still {
    pub tray: TrayType,
    pub shelf: ShelfType,
}

/// Each of these traits is used as an object.
const _: fn(&Still) = |still| {
    let _: (&dyn Clock, &dyn ConfigSource, &dyn Compiler) = (still, still, still);
    let _: (&dyn Resources, &dyn Source, &dyn TopicRules, &dyn Link) = (still, still, still, still);
};

impl Clock for Still {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(1000)
    }

    fn sleep(&self, _: Duration) -> Pin<Box<dyn Future<Output = ()> + Send + 'static>> {
        Box::pin(std::future::pending())
    }
}

#[async_trait]
impl ConfigSource for Still {
    async fn read(&self) -> Result<Vec<Document>, String> {
        Ok(vec![Document { name: "routes".into(), text: String::new(), version: "1".into(), schema: None }])
    }
}

#[async_trait]
impl Compiler for Still {
    async fn compile(&self, _: &[Document]) -> Result<Config, CompileError> {
        Ok(crate::route::config(&self.tray, &self.shelf))
    }

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        self.shelf.open_outbox(spec)
    }
}

#[async_trait]
impl Resources for Still {
    async fn schema(&self, reference: &str) -> Result<Bytes, SetupError> {
        Err(SetupError::Unavailable(reference.into()))
    }

    async fn secret(&self, name: &str) -> Result<Secret, String> {
        Ok(Secret::new(name))
    }
}

#[async_trait]
impl Source for Still {
    async fn delay(&self, _: &Receipt, _: Duration) -> Result<(), String> {
        Ok(())
    }

    async fn retention(&self, _: &str) -> Option<Duration> {
        None
    }
}

#[async_trait]
impl TopicRules for Still {
    fn name(&self, subscription: &Subscription, token: &str) -> String {
        format!("{}_{token}", subscription.receiver)
    }

    async fn list(&self) -> Result<Vec<String>, String> {
        Ok(Vec::new())
    }

    async fn is_intact(&self, _: &str, _: &Subscription) -> Result<bool, String> {
        Ok(true)
    }

    async fn install(&self, _: &str, _: &Subscription) -> Result<(), String> {
        Ok(())
    }

    async fn remove(&self, _: &str) -> Result<(), String> {
        Ok(())
    }
}

#[async_trait]
impl Link for Still {
    async fn depart(&self, _: StoreCall) -> Trip {
        Trip::Normal
    }
}
