//! Turns route documents into a validated [`Config`](pontoon_core::route::Config).
#![allow(dead_code)]

mod platform;
mod registry;

use std::sync::Arc;

pub use platform::Platform;
use pontoon_core::port::config::{CompileError, Compiler, Document};
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::route::Config;
pub use registry::Registry;

/// Compiles route documents for one platform.
pub struct RouteCompiler {
    registry: Registry,
    platform: Platform,
}

impl RouteCompiler {
    pub fn new(registry: Registry, platform: Platform) -> Self {
        Self { registry, platform }
    }
}

#[async_trait::async_trait]
impl Compiler for RouteCompiler {
    async fn compile(&self, _documents: &[Document]) -> Result<Config, CompileError> {
        Err(CompileError::Unavailable("this build cannot read route documents".into()))
    }

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        let kind = self.registry.stores.get(spec.kind.as_str());
        kind.ok_or_else(|| StoreError::Broken(format!("unknown store type {:?}", spec.kind)))?.open_outbox(spec)
    }
}
