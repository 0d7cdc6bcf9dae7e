//! `pontoon config history`: what each revision changed, and who applied it.

use pontoon_aws::author_of;
use pontoon_core::port::config::{Document, owner_of};
use pontoon_engine::Bridge;
use pontoon_engine::operator::{Refused, RevisionStatus};
use serde::Serialize;

use super::difference::{Difference, differences};
use super::holding::Owner;
use crate::cli::exit::{Exit, Result};
use crate::cli::ops::deployment::Deployment;
use crate::cli::ops::output::{Format, Page, or_dash};
use crate::cli::ops::status::write_config;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "history")]
pub(in crate::cli::ops) struct Options {
    #[command(flatten)]
    owner: Owner,
    /// The most revisions to list
    #[arg(long, default_value_t = 20, value_name = "COUNT")]
    limit: usize,
    /// Print the lines that changed too
    #[arg(long, short)]
    patch: bool,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    revision: RevisionStatus,
    /// Null if the revision before it is not kept.
    changes: Option<Vec<Changed>>,
}

#[derive(Serialize)]
struct Changed {
    #[serde(flatten)]
    difference: Difference,
    owner: Option<String>,
    /// The ARN of whoever ran `apply` or `rollback`. Null for an edit by hand, or by an earlier release.
    by: Option<String>,
}

#[derive(Serialize)]
pub(in crate::cli::ops) struct History {
    revisions: Vec<Entry>,
    truncated: bool,
    refused: Option<Refused>,
}

/// The newest `limit` revisions in which `owner` changed something.
pub(in crate::cli::ops) async fn history(bridge: &Bridge, owner: &Owner, limit: usize) -> Result<History> {
    let (refused, revisions) = (bridge.config_status().await?.refused, bridge.revisions().await?);
    let (mut entries, mut after) = (Vec::new(), None);
    for (place, revision) in revisions.iter().enumerate() {
        if entries.len() == limit {
            return Ok(History { revisions: entries, truncated: true, refused });
        }
        let documents = match after.take() {
            Some(documents) => documents,
            None => bridge.documents(revision.revision).await?,
        };
        let before = match revisions.get(place + 1).filter(|earlier| earlier.revision + 1 == revision.revision) {
            Some(earlier) => Some(bridge.documents(earlier.revision).await?),
            None => (revision.revision == 1).then(Vec::new),
        };
        let changes = before.as_ref().map(|before| changes(owner, before, &documents));
        if owner.name.is_none() || changes.as_ref().is_some_and(|changes| !changes.is_empty()) {
            entries.push(Entry { revision: revision.clone(), changes });
        }
        after = before;
    }
    Ok(History { revisions: entries, truncated: false, refused })
}

fn changes(selected: &Owner, before: &[Document], after: &[Document]) -> Vec<Changed> {
    let attribute = |difference: Difference| {
        let owner = owner_of(&difference.name).map(String::from);
        // A removal was made by whoever wrote its owner's other documents anew.
        let is_witness = |it: &&Document| match difference.change {
            "removed" => it.owner() == owner.as_deref() && !before.contains(it),
            _ => it.name == difference.name && before.iter().all(|old| old.version != it.version),
        };
        let by = after.iter().filter(is_witness).find_map(author_of);
        selected.selects(owner.as_deref()).then_some(Changed { difference, owner, by })
    };
    let mut all = differences(before, after);
    // A repair puts back the text that stayed in force, so only the version shows that it was made.
    let changed: Vec<_> = all.iter().map(|difference| owner_of(&difference.name).map(String::from)).collect();
    let is_rewritten = |it: &&Document| !before.contains(it) && !changed.contains(&it.owner().map(String::from));
    let rewrite = |it: &Document| Difference { name: it.name.clone(), change: "rewrote", diff: String::new() };
    all.extend(after.iter().filter(is_rewritten).map(rewrite));
    all.into_iter().filter_map(attribute).collect()
}

impl Options {
    pub(super) async fn run(self, deployment: &Deployment, format: &Format) -> Result {
        let (status, history) =
            (deployment.bridge.config_status().await?, history(&deployment.bridge, &self.owner, self.limit).await?);
        if history.revisions.is_empty() {
            self.owner.check(&deployment.documents().await?)?;
        }
        format.print(&history, |page| {
            write_config(&status, page);
            self.write(&history.revisions, &deployment.settings.config_path, page);
            if history.truncated {
                page.line("--limit lists earlier revisions.");
            }
        })?;
        Ok(Exit::Done)
    }

    fn write(&self, entries: &[Entry], config_path: &str, page: &mut Page) {
        let mut rows = Vec::new();
        for Entry { revision, changes } in entries {
            let row =
                |owner, by, change| [revision.revision.to_string(), revision.activated_at.clone(), owner, by, change];
            rows.extend(changes.iter().flatten().map(|Changed { difference, owner, by }| {
                let name =
                    difference.name.strip_prefix(config_path).unwrap_or(&difference.name).trim_start_matches('/');
                row(or_dash(owner.as_ref()), or_dash(by.as_ref()), format!("{} {name}", difference.change))
            }));
            if changes.is_none() {
                rows.push(row("-".into(), "-".into(), "the revision before it is not kept".into()));
            }
        }
        page.table(["REVISION", "ACTIVATED", "OWNER", "BY", "CHANGE"], rows);
        for Entry { revision, changes } in entries.iter().filter(|_| self.patch) {
            for Changed { difference: Difference { name, change, diff }, .. } in changes.iter().flatten() {
                page.gap();
                page.line(format!("Revision {} {change} {name}", revision.revision));
                page.block("", diff);
            }
        }
    }
}
