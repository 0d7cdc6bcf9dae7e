//! Senders that show what they would send, and send nothing.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_config::RouteCompiler;
use pontoon_core::Fault;
use pontoon_core::port::config::{CompileError, Compiled, Compiler, Document};
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::sender::{Outgoing, Sender};
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::route::Config;
use serde::Serialize;
use serde_json::{Map, Value};

/// One line of `pontoon run`'s output.
#[derive(Serialize)]
pub(crate) struct Preview<'a> {
    pub route: &'a str,
    pub binding: &'a str,
    pub sender: &'a str,
    pub message_id: &'a str,
    /// In the transport's own terms.
    #[serde(flatten)]
    pub request: Map<String, Value>,
}

/// Where previews go. `Ok` counts as delivery.
pub(crate) type Show = Arc<dyn Fn(Preview<'_>) -> Result<(), Fault> + Send + Sync>;

/// Compiles configs whose every send goes to `show`.
pub(super) struct Previewing {
    pub compiler: RouteCompiler,
    pub show: Show,
}

#[async_trait]
impl Compiler for Previewing {
    async fn compile(&self, documents: &[Document]) -> Result<Config, CompileError> {
        Ok(self.compile_with_settings(documents).await?.config)
    }

    async fn compile_with_settings(&self, documents: &[Document]) -> Result<Compiled, CompileError> {
        let mut compiled = self.compiler.compile_with_settings(documents).await?;
        for route in compiled.config.routes.iter_mut().map(Arc::make_mut) {
            for binding in &mut route.bindings {
                for subscriber in &mut binding.subscribers {
                    subscriber.sender = Arc::new(Previewer {
                        route: route.id.clone(),
                        binding: binding.id.clone(),
                        sender_id: subscriber.sender_id.clone(),
                        sender: subscriber.sender.clone(),
                        show: self.show.clone(),
                    });
                }
            }
        }
        Ok(compiled)
    }

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        self.compiler.open_outbox(spec)
    }
}

struct Previewer {
    route: String,
    binding: String,
    sender_id: String,
    sender: Arc<dyn Sender>,
    show: Show,
}

#[async_trait]
impl Sender for Previewer {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        let own_keys = ["route", "binding", "sender", "message_id"];
        let request = match self.preview(&outgoing)? {
            Value::Object(keys) if !own_keys.iter().any(|key| keys.contains_key(*key)) => keys,
            other => Map::from_iter([("request".to_owned(), other)]),
        };
        let Self { route, binding, sender_id: sender, .. } = self;
        (self.show)(Preview { route, binding, sender, message_id: &outgoing.envelope.id, request })
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        self.sender.preview(outgoing)
    }
}
