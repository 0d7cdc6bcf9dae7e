//! A checked set of documents on its way into force.

use std::collections::BTreeSet;
use std::time::Duration;

use pontoon_aws::Parameters;
use pontoon_core::port::config::Document;
use pontoon_core::route::Config;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Entropy};
use pontoon_engine::operator::Synced;
use serde::Serialize;
use serde_json::json;

use super::Consent;
use crate::exit::{Exit, Failure, Result};
use crate::ops::deployment::{Deployment, deadline};
use crate::ops::needs::Needs;
use crate::ops::output::{Format, confirm, progress};
use crate::terminal::note;

/// A function's look can be throttled, or can read SSM before a write shows there.
const LOOKS: u32 = 5;
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

pub(super) struct Change<'a> {
    pub deployment: &'a Deployment,
    pub found: Parameters,
    /// Sorted by name.
    pub documents: Vec<Document>,
    pub config: Config,
}

#[derive(Serialize)]
struct Difference {
    name: String,
    /// `added`, `changed` or `removed`.
    change: &'static str,
    diff: String,
}

#[derive(Serialize)]
pub(in crate::ops) struct Activated {
    pub revision: u64,
    pub rules: Synced,
}

pub(super) fn same(ours: &[Document], theirs: &[Document]) -> bool {
    ours.iter().map(|one| (&one.name, &one.text)).eq(theirs.iter().map(|one| (&one.name, &one.text)))
}

fn text_of<'a>(documents: &'a [Document], name: &str) -> Option<&'a str> {
    documents.iter().find(|document| document.name == name).map(|document| document.text.as_str())
}

impl Change<'_> {
    fn differences(&self) -> Vec<Difference> {
        let held = self.found.documents();
        let names: BTreeSet<_> = held.iter().chain(&self.documents).map(|document| &document.name).collect();
        let compare = |name: &String| {
            let (old, new) = (text_of(&held, name), text_of(&self.documents, name));
            let change = match (old, new) {
                _ if old == new => return None,
                (None, _) => "added",
                (_, None) => "removed",
                _ => "changed",
            };
            let diff = similar::TextDiff::from_lines(old.unwrap_or_default(), new.unwrap_or_default());
            Some(Difference { name: name.clone(), change, diff: diff.unified_diff().to_string() })
        };
        names.into_iter().filter_map(compare).collect()
    }

    fn warn(&self) {
        let warnings = self.found.applied.as_ref().err().into_iter().chain(&self.config.warnings);
        warnings.for_each(|warning| note(format!("warning: {warning}")));
    }

    pub fn show(&self, format: Format) -> Result {
        self.warn();
        let (differences, needs) = (self.differences(), Needs::of(&self.config, self.deployment));
        format.print(&json!({ "documents": differences, "needs": needs }), |page| {
            for Difference { name, change, diff } in &differences {
                page.line(format!("{change} {name}"));
                page.block("", diff);
            }
            if differences.is_empty() {
                page.line("SSM already holds these documents.");
            }
            needs.write(page);
        })?;
        Ok(Exit::failed_if(!differences.is_empty()))
    }

    /// With nothing to write it still does the rest, so that running it again finishes a killed run.
    pub async fn make(&self, consent: Consent, format: Format) -> Result {
        self.warn();
        let doomed = self.found.plain.iter().filter(|one| text_of(&self.documents, &one.name) != Some(&one.text));
        let doomed: Vec<_> = doomed.map(|document| document.name.as_str()).collect();
        if !doomed.is_empty() && !consent.yes {
            let question = format!("Pontoon did not write {}. Remove it from SSM?", doomed.join(", "));
            confirm(question, "pass --yes to remove it, or apply with --keep-others to keep it")?;
        }
        let differences = self.differences();
        if differences.is_empty() && self.found.applied.is_ok() {
            self.deployment.ssm.tidy().await.map_err(Failure::unavailable)?;
        } else {
            write(self.deployment, &self.found, &self.documents).await?;
        }
        let Activated { revision, rules } = activate(self.deployment).await?;

        let needs = Needs::of(&self.config, self.deployment);
        let result = json!({ "revision": revision, "documents": differences, "rules": rules, "needs": needs });
        format.print(&result, |page| {
            differences.iter().for_each(|Difference { name, change, .. }| page.line(format!("{change} {name}")));
            for (done, subscriptions) in [("installed", &rules.installed), ("removed", &rules.removed)] {
                for one in subscriptions {
                    page.line(format!("{done} the topic rule for {} of the receiver {}", one.filter, one.receiver));
                }
            }
            let ttl = self.deployment.settings.config_ttl.as_secs();
            page.line(format!("Revision {revision} is in force. Running functions take it up within {ttl} s."));
            needs.write(page);
        })?;
        Ok(Exit::Done)
    }
}

pub(in crate::ops) async fn write(deployment: &Deployment, found: &Parameters, documents: &[Document]) -> Result<()> {
    let (bar, token) = (progress("writing", 0), Entropy::from_os().token());
    let advance = |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    deployment.ssm.apply(found, documents, &token, advance).await.map_err(|error| {
        let standing = "Either the old config or the new one is in force, whole. Run the command again.";
        Failure::unavailable(error).with_details([standing.into()])
    })
}

/// Sees what SSM holds come into force, and brings the topic rules in line with it.
pub(in crate::ops) async fn activate(deployment: &Deployment) -> Result<Activated> {
    let revision = await_revision(deployment).await?;
    let rules = deployment.settings.iot_rules(&deployment.aws);
    let rules = deployment.bridge.sync_subscriptions(&rules, deadline()).await.map_err(|error| {
        let standing = format!("Revision {revision} is in force, and the drainer tries its topic rules every minute.");
        Failure::from(error).with_details([standing])
    })?;
    Ok(Activated { revision, rules })
}

async fn await_revision(deployment: &Deployment) -> Result<u64> {
    let mut looks = 0;
    loop {
        let held = deployment.ssm.parameters().await.map_err(Failure::unavailable)?.documents();
        let looked = deployment.look().await;
        let status = deployment.bridge.config_status().await?;
        if let Some(newest) = status.revisions.first()
            && same(&deployment.bridge.documents(newest.revision).await?, &held)
        {
            return Ok(newest.revision);
        }
        // A refusal may be of earlier documents, until the last look has had its chance to clear it.
        looks += 1;
        if looks < LOOKS {
            SystemClock.sleep(BETWEEN_LOOKS).await;
            continue;
        }
        return Err(match status.refused {
            Some(refused) => Exit::Failed
                .because("SSM holds the documents, but the functions refuse them and keep their last good config")
                .with_details(refused.errors),
            None => Failure::unavailable("SSM holds the documents, but no function has taken them up yet")
                .with_details(looked.err().map(|failure| failure.message)),
        });
    }
}
