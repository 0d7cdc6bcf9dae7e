//! Trying a dead letter against the config in force, as `pontoon explain` would. Nothing is sent or stored.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::Bytes;
use pontoon_core::extension::SetupError;
use pontoon_core::port::config::{Resources, Secret};
use pontoon_engine::redrive::Entry;

use crate::cli::exit::{Failure, Result};
use crate::cli::explain::{Told, Trial};
use crate::cli::input::dead_letter;
use crate::cli::local::RouteFiles;
use crate::cli::ops::site::Site;
use crate::cli::{Extend, on_paused_time};

pub(super) async fn run(site: &Site, mut entry: Entry, body: Option<String>, extend: Extend) -> Result<Told> {
    let mut routes = RouteFiles::new(site.documents().await?);
    routes.platform.resources = Arc::new(Fetched { from: site.resources()?, schemas: Mutex::default() });
    routes.compile(extend).await?;
    entry.message.body = body.or(entry.message.body);
    let piece = dead_letter(entry)?;
    let trial = Trial { routes, addressing: <_>::default(), answers: <_>::default() };
    let told =
        tokio::task::spawn_blocking(move || on_paused_time(async move || trial.run(|_| Ok(piece), extend).await));
    told.await.map_err(Failure::unavailable)?
}

/// Keeps the schemas that a first compile fetches, since a trial's own runtime cannot reach the network.
struct Fetched {
    from: Arc<dyn Resources>,
    schemas: Mutex<BTreeMap<String, Bytes>>,
}

#[async_trait]
impl Resources for Fetched {
    async fn schema(&self, reference: &str) -> Result<Bytes, SetupError> {
        if let Some(content) = self.schemas.lock().get(reference) {
            return Ok(content.clone());
        }
        let content = self.from.schema(reference).await?;
        self.schemas.lock().insert(reference.into(), content.clone());
        Ok(content)
    }

    async fn secret(&self, _: &str) -> Result<Secret, String> {
        Err("a trial reads no secret".into())
    }
}
