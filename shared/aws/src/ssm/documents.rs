//! Reading every parameter under the config path.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use pontoon_core::port::config::{ConfigSource, Document, Found, OWNERS_FOLDER, SCHEMAS_FOLDER};
use pontoon_signed::services::ssm::{Parameter, Ssm};

use super::generation::{Generation, Value, Values};
use super::{SECRETS_FOLDER, folder};
use crate::{Aws, faults};

/// Ten times what the largest account's parameters fill. It ends a listing that goes in circles.
const MAX_PAGES: usize = 100_000;

/// The route documents and schemas under one path.
///
/// As a [`ConfigSource`] it reads those of every owner. Its own methods act on one owner's, which
/// are those that have none until [`Self::of_owner`] says otherwise.
#[derive(Clone)]
pub struct SsmDocuments {
    pub(super) aws: Aws,
    /// The config path, with its closing slash.
    root: String,
    pub(super) owner: Option<String>,
}

/// What one listing held.
#[derive(Default)]
pub(super) struct Listing {
    /// Each owner's parameters, by their names below its folder, or why they cannot be used.
    pub owners: BTreeMap<Option<String>, Result<Values, String>>,
    /// The names of the SecureStrings under `secrets/`.
    secrets: BTreeSet<String>,
}

impl SsmDocuments {
    pub fn new(aws: &Aws, config_path: impl AsRef<str>) -> Self {
        Self { aws: aws.clone(), root: folder(config_path.as_ref()), owner: None }
    }

    /// The same path, acting on the documents of `owner`.
    #[must_use]
    pub fn of_owner(&self, owner: Option<&str>) -> Self {
        Self { owner: owner.map(Into::into), ..self.clone() }
    }

    /// What a reader makes of `text` under `name`, below the owner's folder.
    pub fn document(&self, name: &str, text: &str) -> Document {
        Document { schema: name.strip_prefix(SCHEMAS_FOLDER).map(Into::into), ..Document::new(self.name(name), text) }
    }

    /// The full name of the parameter behind `{ secret: NAME }`.
    pub fn secret_parameter(&self, name: &str) -> String {
        format!("{}{SECRETS_FOLDER}{name}", self.root)
    }

    /// The names that `{ secret: NAME }` can have. Nothing is decrypted.
    pub async fn secrets(&self) -> Result<BTreeSet<String>, String> {
        Ok(self.list().await?.secrets)
    }

    pub(super) fn name(&self, below: &str) -> String {
        match &self.owner {
            Some(owner) => format!("{}{OWNERS_FOLDER}{owner}/{below}", self.root),
            None => format!("{}{below}", self.root),
        }
    }

    fn file(&self, parameter: Parameter, listing: &mut Listing) -> Result<(), String> {
        let (is_secure, modified) = (parameter.is_secure(), parameter.modified_millis().unwrap_or_default());
        let name = parameter.name.ok_or("SSM listed a parameter with no name")?;
        let below = name.strip_prefix(&self.root).unwrap_or(&name);
        if let Some(secret) = below.strip_prefix(SECRETS_FOLDER) {
            listing.secrets.extend(is_secure.then(|| secret.to_owned()));
            return Ok(());
        }
        let owned = below.strip_prefix(OWNERS_FOLDER).and_then(|rest| rest.split_once('/'));
        let (owner, below) = owned.map_or((None, below), |(owner, below)| (Some(owner.to_owned()), below));
        let values = listing.owners.entry(owner).or_insert_with(|| Ok(Values::new()));
        // Decrypting it is no cure: documents are copied, in the clear, into the last good config.
        if is_secure {
            let secrets = self.secret_parameter("");
            *values = Err(format!("{name} is a SecureString; store it as a String, and keep secrets under {secrets}"));
        } else if let Ok(values) = values {
            // A parameter that is deleted and made again starts over at version 1, so the date counts too.
            let version = format!("{}@{modified}", parameter.version);
            let text = parameter.value.ok_or_else(|| format!("SSM listed {name} with no value"))?;
            // By name, because a write during the listing can show one parameter on two pages.
            values.insert(below.to_owned(), Value { text, version });
        }
        Ok(())
    }

    pub(super) fn ssm(&self) -> Ssm {
        Ssm::new(self.aws.settings(None))
    }

    pub(super) async fn list(&self) -> Result<Listing, String> {
        let path = Some(self.root.trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or("/");
        let (mut listing, mut token) = (Listing::default(), None::<String>);
        for _ in 0..MAX_PAGES {
            let page = self.ssm().get_parameters_by_path(path, token.as_deref()).await;
            let page = page.map_err(|error| faults::of_call("ssm:GetParametersByPath", &error).detail)?;
            for parameter in page.parameters.unwrap_or_default() {
                self.file(parameter, &mut listing)?;
            }
            token = page.next_token.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(listing);
            }
        }
        Err(format!("the listing of {path} did not end"))
    }
}

#[async_trait]
impl ConfigSource for SsmDocuments {
    async fn read(&self) -> Result<Vec<Document>, String> {
        let Found { documents, unreadable, .. } = self.read_by_owner().await?;
        unreadable.into_values().next().map_or(Ok(documents), Err)
    }

    async fn read_by_owner(&self) -> Result<Found, String> {
        let mut found = Found::default();
        for (owner, values) in self.list().await?.owners {
            let parameters = values.map(|values| self.of_owner(owner.as_deref()).sort(values));
            match parameters.and_then(|it| it.applied.as_ref().map(|_| it.documents()).map_err(String::clone)) {
                Ok(documents) => found.documents.extend(documents),
                Err(cause) => drop(found.unreadable.insert(owner, cause)),
            }
        }
        found.documents.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(found)
    }

    fn is_older(&self, listed: &[Document], known: &[Document]) -> bool {
        let generation = |documents: &[Document]| documents.iter().find_map(|it| Generation::of(&it.version));
        generation(listed).zip(generation(known)).is_some_and(|(listed, known)| listed < known)
    }
}
