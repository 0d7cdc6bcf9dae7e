//! `pontoon config`: the route documents in SSM, and the revisions that have been in force.

mod activate;
mod change;
mod difference;
mod files;
mod history;
mod holding;
mod removals;

pub(super) use activate::{activate, write};
pub(super) use files::{Files, Loaded};
pub(super) use history::history;
pub(super) use holding::{Owner, owner_at_fault};
use pontoon_core::port::config::{ConfigSource, Document};
use serde_json::json;

use self::change::{Change, Consent};
use self::difference::same;
use self::holding::Holding;
use super::deployment::Deployment;
use super::output::Format;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::terminal::note;

#[derive(Clone, Debug, clap::Subcommand)]
pub(super) enum Action {
    /// Check route files, and put them in force in one step
    Apply {
        #[command(flatten)]
        proposal: Proposal,
        #[command(flatten)]
        consent: Consent,
    },
    /// Show what `apply` would change, and exit with 1 if that is anything
    Diff(Proposal),
    /// Print the documents that SSM holds
    Show {
        /// Print this revision's documents instead
        #[arg(long, value_name = "NUMBER")]
        revision: Option<u64>,
        #[command(flatten)]
        owner: Owner,
    },
    /// Show who changed what, newest first
    History(history::Options),
    /// Put an earlier revision's documents in force again
    Rollback {
        /// [default: the newest that differs from what SSM holds]
        revision: Option<u64>,
        #[command(flatten)]
        owner: Owner,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Clone, Debug, clap::Args)]
pub(super) struct Proposal {
    #[command(flatten)]
    files: Files,
    /// Join the files with the parameters that something else wrote, and leave those in place
    #[arg(long)]
    keep_others: bool,
}

impl Action {
    pub async fn run(self, deployment: &Deployment, format: &Format) -> Result {
        match self {
            Self::Apply { proposal, consent } => proposal.change(deployment).await?.make(consent, format).await,
            Self::Diff(proposal) => proposal.change(deployment).await?.show(format).await,
            Self::Show { revision, owner } => show(deployment, revision, &owner, format).await,
            Self::History(options) => options.run(deployment, format).await,
            Self::Rollback { revision, owner, consent } => {
                rollback(deployment, revision, &owner).await?.make(consent, format).await
            }
        }
    }
}

impl Proposal {
    async fn change<'a>(&'a self, deployment: &'a Deployment) -> Result<Change<'a>> {
        let holding = Holding::read(deployment, &self.files.owner).await?;
        let kept = holding.found.plain.iter().filter(|other| self.keep_others || other.schema.is_some());
        let Loaded { documents, compiled, .. } =
            self.files.load(deployment, kept.cloned().collect(), holding.found.documents(), holding.others()).await?;
        let is_shared = self.keep_others || holding.owner.is_some();
        Ok(Change { holding, documents, compiled, is_shared })
    }
}

async fn show(deployment: &Deployment, revision: Option<u64>, owner: &Owner, format: &Format) -> Result {
    let all = match revision {
        Some(revision) => deployment.bridge.documents(revision).await?,
        None => {
            let found = deployment.ssm.read_by_owner().await.map_err(Failure::unavailable)?;
            if let Some((_, damage)) = found.unreadable.iter().find(|(of, _)| owner.selects(of.as_deref())) {
                return Err(Exit::Failed.because(damage));
            }
            found.documents
        }
    };
    if owner.check(&all).is_err() {
        // An owner whose parameters were deleted still has routes in force.
        owner.check(all.iter().chain(&deployment.documents().await?))?;
    }
    let selected = |all: Vec<Document>| Vec::from_iter(all.into_iter().filter(|it| owner.selects(it.owner())));
    let documents = selected(all);
    if revision.is_none()
        && deployment.bridge.config_status().await?.refused.is_some()
        && !same(&documents, &selected(deployment.documents().await?))
    {
        note("These documents are not the ones in force; `pontoon status` says why, and --revision shows those.");
    }
    if documents.is_empty() {
        let whose = owner.name.as_ref().map(|name| format!(" of `{name}`")).unwrap_or_default();
        note(format!("There are no documents{whose} under {}.", deployment.settings.config_path));
    }
    let shown = documents.iter().map(|one| json!({ "name": one.name, "owner": one.owner(), "text": one.text }));
    // One YAML stream. If it is one owner's, `apply` takes it back.
    format.print(&json!({ "documents": Vec::from_iter(shown) }), |page| {
        for document in &documents {
            page.line(format!("--- # {}", document.name));
            let margin = if document.schema.is_some() { "# " } else { "" };
            page.block(margin, document.text.trim_start_matches('\u{feff}'));
        }
    })?;
    Ok(Exit::Done)
}

async fn rollback<'a>(deployment: &'a Deployment, revision: Option<u64>, owner: &'a Owner) -> Result<Change<'a>> {
    let holding = Holding::read(deployment, owner).await?;
    let held = holding.found.documents();
    let candidates = match revision {
        Some(named) => vec![named],
        None => deployment.bridge.revisions().await?.iter().map(|kept| kept.revision).collect(),
    };
    for candidate in candidates {
        let documents = holding.own(deployment.bridge.documents(candidate).await?);
        if !documents.is_empty() && (revision.is_some() || !same(&documents, &held)) {
            note(format!("Rolling back to the documents of revision {candidate}."));
            let compiled = files::compile(deployment, deployment.resources(), holding.others(), &documents).await?;
            return Ok(Change { is_shared: holding.owner.is_some(), holding, documents, compiled });
        }
    }
    owner.check(holding.in_force.iter().chain(&held))?;
    let whose = holding.owner.map_or("without an owner".into(), |owner| format!("of `{owner}`"));
    Err(Exit::Failed.because(match revision {
        Some(revision) => format!("revision {revision} has no documents {whose}"),
        None => format!("no revision that is kept differs from what SSM holds {whose}"),
    }))
}
