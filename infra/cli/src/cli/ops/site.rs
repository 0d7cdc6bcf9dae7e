//! Where a command acts: on a deployed stack, or on the stores of a local run.

use std::path::PathBuf;
use std::sync::Arc;

use pontoon_core::port::config::{Document, Resources};
use pontoon_engine::Bridge;
use pontoon_engine::redrive::Request;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::deployment::{Deployment, StackOptions, deadline, documents_in_force};
use super::output::Target;
use crate::cli::Extend;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::local::{self, PREVIEW_STATE};

#[derive(Clone, Debug, clap::Args)]
pub(super) struct SiteOptions {
    #[command(flatten)]
    stack: StackOptions,
    /// Act on the stores of a `pontoon run` [default: .pontoon, if no stack is named]
    #[arg(long, global = true, value_name = "FOLDER")]
    state: Option<PathBuf>,
}

pub(super) enum Site {
    Deployed(Box<Deployment>),
    /// With the folder of its state.
    Local(Box<Bridge>, PathBuf),
}

impl SiteOptions {
    pub async fn open(&self, extend: Extend) -> Result<Site> {
        let state = match (&self.state, &self.stack.stack) {
            (Some(state), _) => state.clone(),
            (None, Some(_)) => return Ok(Site::Deployed(self.stack.connect(extend).await?.into())),
            (None, None) => PREVIEW_STATE.into(),
        };
        let hint = "Name a stack with --stack NAME, or a run's folder with --state FOLDER.";
        let bridge = local::attach(&state, extend).await.map_err(|failure| match failure.exit {
            Exit::Usage => failure.with_details([hint.into()]),
            _ => failure,
        })?;
        Ok(Site::Local(bridge.into(), state))
    }
}

impl Site {
    pub fn target(&self) -> Target {
        match self {
            Self::Deployed(deployment) => deployment.target(),
            Self::Local(_, state) => Target::Local { state: state.display().to_string() },
        }
    }

    pub fn bridge(&self) -> &Bridge {
        match self {
            Self::Deployed(deployment) => &deployment.bridge,
            Self::Local(bridge, _) => bridge,
        }
    }

    /// The documents of the config in force, of every owner.
    pub async fn documents(&self) -> Result<Vec<Document>> {
        documents_in_force(self.bridge()).await
    }

    pub fn resources(&self) -> Result<Arc<dyn Resources>> {
        match self {
            Self::Deployed(deployment) => Ok(deployment.resources()),
            Self::Local(_, state) => Ok(Arc::new(local::resources(state)?)),
        }
    }

    /// A stack's own function answers, so that a redrive runs its code under its role.
    pub async fn ask<Reply: DeserializeOwned>(&self, request: &Request) -> Result<Reply> {
        let reply = match self {
            Self::Deployed(deployment) => deployment.invoke_redrive(request).await?,
            Self::Local(bridge, _) => json!(bridge.redrive(request, deadline()).await?.0),
        };
        serde_json::from_value(reply).map_err(|error| Failure::unavailable(format!("an unreadable reply: {error}")))
    }
}
