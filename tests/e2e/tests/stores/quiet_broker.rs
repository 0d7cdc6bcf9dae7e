//! A session that gets no message. A real broker's port is part of its session's name, so it would not fit a sample.

use std::future::pending;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::Fault;
use pontoon_core::extension::{SessionType, Setup, SetupError};
use pontoon_core::port::broker::{Broker, Connection, Filter, Publication};
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub struct QuietBroker {
    pub unsubscribed: Arc<Mutex<Vec<String>>>,
    /// Told when a connection begins to wait for messages.
    pub idle: Arc<Notify>,
}

#[async_trait]
impl SessionType for QuietBroker {
    type Options = serde_json::Value;

    fn name(&self) -> &'static str {
        "mqtt"
    }

    async fn build(&self, _: Self::Options, _: Setup<'_>) -> Result<Arc<dyn Broker>, SetupError> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Broker for QuietBroker {
    fn identity(&self) -> String {
        "localhost:1883/bridge".into()
    }

    async fn connect(&self) -> Result<Box<dyn Connection>, Fault> {
        Ok(Box::new(self.clone()))
    }

    async fn publish(&self, _: Publication) -> Result<(), Fault> {
        unreachable!("no sample has a sender on a session")
    }
}

#[async_trait]
impl Connection for QuietBroker {
    fn is_resumed(&self) -> bool {
        true
    }

    async fn subscribe(&mut self, _: &[Filter]) -> Result<Vec<(String, String)>, Fault> {
        Ok(Vec::new())
    }

    async fn unsubscribe(&mut self, filters: &[String]) -> Result<Vec<(String, String)>, Fault> {
        self.unsubscribed.lock().extend_from_slice(filters);
        Ok(Vec::new())
    }

    async fn receive(&mut self) -> Result<Vec<Publication>, Fault> {
        self.idle.notify_one();
        pending().await
    }

    async fn acknowledge(&mut self, _: usize) -> Result<(), Fault> {
        unreachable!("it gives no message")
    }

    async fn keep_alive(&mut self) -> Fault {
        pending().await
    }

    async fn close(self: Box<Self>) {}
}
