//! A checked set of documents on its way into force.

use std::io::IsTerminal;

use pontoon_core::port::config::{Compiled, Document};
use serde_json::json;

use super::activate::{Activated, activate, write};
use super::difference::{Difference, differences, same, text_of};
use super::files::routes_of;
use super::holding::Holding;
use super::removals::{Effects, effects};
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::ops::doctor::{secrets, sources};
use crate::cli::ops::findings::Findings;
use crate::cli::ops::needs::Needs;
use crate::cli::ops::output::{Format, confirm};
use crate::cli::terminal::warn;

#[derive(Clone, Copy, Debug, clap::Args)]
pub(in crate::cli::ops) struct Consent {
    /// Do not ask before removing what is in use, or parameters that something else wrote
    #[arg(long, short)]
    yes: bool,
}

pub(super) struct Change<'a> {
    pub holding: Holding<'a>,
    /// All that the owner is to have, sorted by name.
    pub documents: Vec<Document>,
    /// Made of those and the other owners'.
    pub compiled: Compiled,
    /// Whether the command line says that others use the stack too.
    pub is_shared: bool,
}

/// What a person should know before the change is made.
struct Review {
    /// What it removes that has messages or is getting them.
    removals: Vec<String>,
    findings: Findings,
}

impl Change<'_> {
    async fn review(&self) -> Review {
        let Holding { deployment, owner, found, .. } = &self.holding;
        found.applied.as_ref().err().into_iter().chain(&self.compiled.config.warnings).for_each(warn);
        let (routes, mut findings) = (routes_of(&self.compiled, *owner), Findings::default());
        sources::check_triggers(deployment, &routes, &mut findings).await;
        secrets::check(deployment, &routes, &self.compiled, &mut findings).await;
        findings.soften();
        findings.note();
        let Effects { removals, delays } = effects(deployment, &self.compiled.config).await;
        removals.iter().chain(&delays).for_each(warn);
        Review { removals, findings }
    }

    async fn needs(&self) -> Needs {
        Needs::of(&routes_of(&self.compiled, self.holding.owner), &self.compiled, self.holding.deployment).await
    }

    pub async fn show(&self, format: &Format) -> Result {
        let Review { removals, findings } = self.review().await;
        let (differences, needs) = (differences(&self.holding.found.documents(), &self.documents), self.needs().await);
        let result = json!({
            "documents": differences,
            "needs": needs,
            "removals": removals,
            "findings": findings,
            "asks": !removals.is_empty() || !self.strays().is_empty(),
        });
        format.print(&result, |page| {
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

    /// The parameters that something else wrote, and that the change removes.
    fn strays(&self) -> Vec<&str> {
        let plain = self.holding.found.plain.iter();
        let doomed = plain.filter(|one| text_of(&self.documents, &one.name) != Some(&one.text));
        doomed.map(|document| document.name.as_str()).collect()
    }

    fn ask(&self, removals: &[String]) -> Result<()> {
        let doomed = self.strays();
        if !doomed.is_empty() {
            let question = format!("Pontoon did not write {}. Remove it from SSM?", doomed.join(", "));
            confirm(question, "pass --yes to remove it, or apply with --keep-others to keep it")?;
        }
        let otherwise = "pass --yes if the removal is meant, or give each team an --owner if the routes are another's";
        match removals {
            [] => Ok(()),
            _ if std::io::stdin().is_terminal() => confirm("Remove them?", otherwise),
            _ if self.is_shared => Err(Exit::Failed.because(format!("nothing was changed; {otherwise}"))),
            // Released scripts rely on this going ahead.
            _ => Ok(()),
        }
    }

    /// With nothing to write it still does the rest, so that running it again finishes a killed run.
    pub async fn make(&self, consent: Consent, format: &Format) -> Result {
        let Holding { deployment, owner, ssm, found, in_force } = &self.holding;
        let Review { removals, findings } = self.review().await;
        if !consent.yes {
            self.ask(&removals)?;
        }
        let differences = differences(&found.documents(), &self.documents);
        if differences.is_empty() && found.applied.is_ok() && same(&self.holding.own(in_force.clone()), &self.documents)
        {
            ssm.tidy().await.map_err(Failure::unavailable)?;
        } else {
            write(deployment, ssm, found, &self.documents).await?;
        }
        let Activated { revision, rules } = activate(deployment, *owner, &self.documents).await?;

        let needs = self.needs().await;
        let result = json!({
            "revision": revision,
            "documents": differences,
            "rules": rules,
            "needs": needs,
            "removals": removals,
            "findings": findings,
        });
        format.print(&result, |page| {
            differences.iter().for_each(|Difference { name, change, .. }| page.line(format!("{change} {name}")));
            for (done, subscriptions) in [("installed", &rules.installed), ("removed", &rules.removed)] {
                for one in subscriptions {
                    page.line(format!("{done} the topic rule for {} of the receiver {}", one.filter, one.receiver));
                }
            }
            let ttl = deployment.settings.config_ttl.as_secs();
            page.line(format!("Revision {revision} is in force. Running functions take it up within {ttl} s."));
            needs.write(page);
        })?;
        Ok(Exit::Done)
    }
}
