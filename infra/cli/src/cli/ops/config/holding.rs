//! One owner's share of a stack's documents.

use pontoon_aws::{Parameters, SsmDocuments};
use pontoon_core::port::config::{Document, owner_of};
use pontoon_core::text::unknown;

use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::ops::deployment::Deployment;
use crate::cli::terminal::warn;

const MAX_OWNER_BYTES: usize = 64;

#[derive(Clone, Debug, clap::Args)]
pub(in crate::cli::ops) struct Owner {
    /// Act on this owner's documents alone
    #[arg(long = "owner", value_name = "NAME", value_parser = name)]
    pub name: Option<String>,
}

/// It becomes one level of a parameter's name.
fn name(text: &str) -> Result<String, String> {
    let is_name = text.len() <= MAX_OWNER_BYTES
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
    let rule = || format!("write 1 to {MAX_OWNER_BYTES} of `A-Z a-z 0-9 _ . -`, beginning with a letter or digit");
    is_name.then(|| text.into()).ok_or_else(rule)
}

impl Owner {
    /// For the commands that only read, which without `--owner` show everyone's documents.
    pub(super) fn selects(&self, owner: Option<&str>) -> bool {
        self.name.is_none() || self.name.as_deref() == owner
    }

    /// Fails, naming the nearest, if the owner has none of `documents`.
    pub(super) fn check<'d>(&self, documents: impl IntoIterator<Item = &'d Document>) -> Result<()> {
        let known: Vec<_> = documents.into_iter().filter_map(Document::owner).collect();
        let absent = self.name.as_deref().filter(|name| !known.contains(name));
        absent.map_or(Ok(()), |name| Err(Exit::Usage.because(unknown("owner", name, known))))
    }
}

/// The owner of the document that a refusal's line begins with.
pub(in crate::cli::ops) fn owner_at_fault(error: &str) -> Option<&str> {
    owner_of(error.split(':').next()?)
}

pub(super) struct Holding<'a> {
    pub deployment: &'a Deployment,
    pub owner: Option<&'a str>,
    /// Acts on this owner's parameters.
    pub ssm: SsmDocuments,
    pub found: Parameters,
    /// Every owner's.
    pub in_force: Vec<Document>,
}

impl<'a> Holding<'a> {
    pub async fn read(deployment: &'a Deployment, owner: &'a Owner) -> Result<Self> {
        let owner = owner.name.as_deref();
        if owner.is_some() && !deployment.knows_owners() {
            return Err(Exit::Usage.because("the stack's release knows no owners; deploy this one first"));
        }
        let ssm = deployment.ssm.of_owner(owner);
        let found = ssm.parameters().await.map_err(Failure::unavailable)?;
        // A new apply is the cure for a stored config that is damaged, so that must not stop it.
        let in_force = deployment.documents().await.unwrap_or_else(|failure| {
            warn(format!("could not read the config in force: {}", failure.message));
            Vec::new()
        });
        let mut holding = Self { deployment, owner, ssm, found, in_force };
        holding.found.follow(&holding.own(holding.in_force.clone()));
        Ok(holding)
    }

    pub fn own(&self, mut documents: Vec<Document>) -> Vec<Document> {
        documents.retain(|document| document.owner() == self.owner);
        documents
    }

    /// The others' documents as they are in force. What they have in SSM may be faulty.
    pub fn others(&self) -> Vec<Document> {
        self.in_force.iter().filter(|document| document.owner() != self.owner).cloned().collect()
    }
}
