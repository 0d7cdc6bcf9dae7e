//! `pontoon config`: the route documents in SSM, and the revisions that have been in force.

mod change;
mod files;

use std::path::PathBuf;

pub(super) use change::{activate, write};
use pontoon_core::port::config::Compiler;
use serde_json::json;

use self::change::{Change, same};
use super::deployment::Deployment;
use super::output::Format;
use crate::exit::{Exit, Failure, Result};
use crate::terminal::note;

#[derive(Clone, Debug, clap::Subcommand)]
pub(super) enum Action {
    /// Check route files, and put them in force in one step
    Apply {
        #[command(flatten)]
        files: Files,
        #[command(flatten)]
        consent: Consent,
    },
    /// Show what `apply` would change, and exit with 1 if that is anything
    Diff(Files),
    /// Print the documents that SSM holds
    Show {
        /// Print this revision's documents instead
        #[arg(long, value_name = "NUMBER")]
        revision: Option<u64>,
    },
    /// List the revisions that can be rolled back to
    History,
    /// Put an earlier revision's documents in force again
    Rollback {
        /// [default: the newest that differs from what SSM holds]
        revision: Option<u64>,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Clone, Debug, clap::Args)]
pub(super) struct Files {
    /// Route files, or folders of them. Together they are the whole config
    #[arg(required = true, value_name = "ROUTES")]
    paths: Vec<PathBuf>,
    /// Join the files with the parameters that something else wrote, and leave those in place
    #[arg(long)]
    keep_others: bool,
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub(super) struct Consent {
    /// Remove parameters that something else wrote without asking
    #[arg(long, short)]
    yes: bool,
}

impl Action {
    pub async fn run(self, deployment: &Deployment, format: Format) -> Result {
        match self {
            Self::Apply { files, consent } => files.change(deployment).await?.make(consent, format).await,
            Self::Diff(files) => files.change(deployment).await?.show(format),
            Self::Show { revision } => show(deployment, revision, format).await,
            Self::History => history(deployment, format).await,
            Self::Rollback { revision, consent } => rollback(deployment, revision).await?.make(consent, format).await,
        }
    }
}

async fn show(deployment: &Deployment, revision: Option<u64>, format: Format) -> Result {
    let documents = match revision {
        Some(revision) => deployment.bridge.documents(revision).await?,
        None => {
            let found = deployment.ssm.parameters().await.map_err(Failure::unavailable)?;
            found.applied.as_ref().map_err(|damage| Exit::Failed.because(damage))?;
            if deployment.bridge.config_status().await?.refused.is_some() {
                note("The functions have refused these documents; `pontoon status` says why.");
            }
            found.documents()
        }
    };
    if documents.is_empty() {
        note(format!("There are no documents under {}.", deployment.settings.config_path));
    }
    let shown: Vec<_> = documents.iter().map(|one| json!({ "name": one.name, "text": one.text })).collect();
    // One YAML stream, which `apply` takes back.
    format.print(&json!({ "documents": shown }), |page| {
        for document in &documents {
            page.line(format!("--- # {}", document.name));
            let margin = if document.schema.is_some() { "# " } else { "" };
            page.block(margin, document.text.trim_start_matches('\u{feff}'));
        }
    })?;
    Ok(Exit::Done)
}

async fn history(deployment: &Deployment, format: Format) -> Result {
    let status = deployment.bridge.config_status().await?;
    format.print(&status, |page| {
        super::status::write_config(&status, page);
        let rows = status.revisions.iter().map(|kept| [kept.revision.to_string(), kept.activated_at.clone()]);
        page.table(["REVISION", "ACTIVATED"], rows);
    })?;
    Ok(Exit::Done)
}

async fn rollback(deployment: &Deployment, revision: Option<u64>) -> Result<Change<'_>> {
    let found = deployment.ssm.parameters().await.map_err(Failure::unavailable)?;
    let held = found.documents();
    let kept = deployment.bridge.config_status().await?.revisions;
    let candidates = revision.map_or_else(|| kept.iter().map(|kept| kept.revision).collect(), |named| vec![named]);
    for candidate in candidates {
        let documents = deployment.bridge.documents(candidate).await?;
        if revision.is_some() || !(documents.is_empty() || same(&documents, &held)) {
            note(format!("Rolling back to the documents of revision {candidate}."));
            let config = deployment.compiler(deployment.resources()).compile(&documents).await?;
            return Ok(Change { deployment, found, documents, config });
        }
    }
    Err(Exit::Failed.because("no revision that is kept differs from what SSM holds"))
}
