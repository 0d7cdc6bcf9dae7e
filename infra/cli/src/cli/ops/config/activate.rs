//! Writing one owner's documents, and seeing them come into force.

use std::time::Duration;

use pontoon_aws::{Parameters, SsmDocuments, token_by};
use pontoon_core::port::config::Document;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Entropy};
use pontoon_engine::operator::Synced;

use super::difference::same;
use super::holding::owner_at_fault;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::ops::deployment::{Deployment, caller, deadline};
use crate::cli::ops::output::progress;
use crate::cli::terminal::warn;

/// A function's look can be throttled, or can read SSM before a write shows there.
const LOOKS: u32 = 5;
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);

pub(in crate::cli::ops) struct Activated {
    pub revision: u64,
    pub rules: Synced,
}

pub(in crate::cli::ops) async fn write(
    deployment: &Deployment,
    ssm: &SsmDocuments,
    found: &Parameters,
    documents: &[Document],
) -> Result<()> {
    let mut token = Entropy::from_os().token();
    match caller(&deployment.aws).await {
        Ok(author) => token = token_by(&author, &token),
        Err(failure) => warn(format!("the history will not say who made this change: {}", failure.message)),
    }
    let bar = progress("writing", 0);
    let advance = |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    ssm.apply(found, documents, &token, advance).await.map_err(|error| {
        let standing = "Either the old config or the new one is in force, whole. Run the command again.";
        Failure::unavailable(error).with_details([standing.into()])
    })
}

/// Sees `documents` come into force as all that `owner` has, and brings the topic rules in line.
pub(in crate::cli::ops) async fn activate(
    deployment: &Deployment,
    owner: Option<&str>,
    documents: &[Document],
) -> Result<Activated> {
    let revision = await_revision(deployment, owner, documents).await?;
    let rules = deployment.settings.iot_rules(&deployment.aws);
    let rules = deployment.bridge.sync_subscriptions(&rules, deadline()).await.map_err(|error| {
        let standing = format!("Revision {revision} is in force, and the drainer tries its topic rules every minute.");
        Failure::from(error).with_details([standing])
    })?;
    Ok(Activated { revision, rules })
}

/// It waits for what was written and not for what SSM lists, since a listing can lag behind a write.
async fn await_revision(deployment: &Deployment, owner: Option<&str>, documents: &[Document]) -> Result<u64> {
    let mut looks = 0;
    let (looked, status) = loop {
        let looked = deployment.look().await;
        let status = deployment.bridge.config_status().await?;
        if let Some(newest) = status.revisions.first() {
            let mut in_force = deployment.bridge.documents(newest.revision).await?;
            in_force.retain(|document| document.owner() == owner);
            if same(&in_force, documents) {
                return Ok(newest.revision);
            }
        }
        // A refusal may be of earlier documents, until the last look has had its chance to clear it.
        looks += 1;
        if looks == LOOKS {
            break (looked, status);
        }
        SystemClock.sleep(BETWEEN_LOOKS).await;
    };
    let listed = deployment.ssm.of_owner(owner).parameters().await.map_err(Failure::unavailable)?.documents();
    let is_ours = |error: &String| owner_at_fault(error) == owner;
    Err(match status.refused.filter(|refused| refused.errors.iter().any(is_ours)) {
        _ if !same(&listed, documents) => Failure::unavailable(
            "the documents are written and not in force: either SSM does not list them yet, or another change came after",
        )
        .with_details(["`pontoon config history` shows what is in force.".into()]),
        Some(refused) => Exit::Failed
            .because("SSM holds the documents, but the functions refuse them and keep their last good config")
            .with_details(refused.errors),
        None => Failure::unavailable("SSM holds the documents, but no function has taken them up yet")
            .with_details(looked.err().map(|failure| failure.message)),
    })
}
