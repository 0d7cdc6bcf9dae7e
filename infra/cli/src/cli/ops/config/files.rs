//! From route files, and the schemas that they refer to, to the documents that SSM is to hold.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::Bytes;
use pontoon_core::extension::SetupError;
use pontoon_core::port::config::{Compiled, Compiler, Document, Resources, SCHEMAS_FOLDER, Secret};
use pontoon_core::route::Route;

use super::holding::Owner;
use crate::cli::documents::Reading;
use crate::cli::exit::Result;
use crate::cli::local::LocalResources;
use crate::cli::ops::deployment::Deployment;

#[derive(Clone, Debug, clap::Args)]
pub(in crate::cli::ops) struct Files {
    /// Route files, or folders of them. Together they are all that their owner has
    #[arg(required = true, value_name = "ROUTES")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    pub owner: Owner,
}

pub(in crate::cli::ops) struct Loaded {
    /// The owner's, sorted by name.
    pub documents: Vec<Document>,
    pub compiled: Compiled,
    /// Each `s3://` reference to a schema.
    pub fetched: BTreeSet<String>,
}

impl Loaded {
    pub fn routes_of(&self, owner: &Owner) -> Vec<Arc<Route>> {
        routes_of(&self.compiled, owner.name.as_deref())
    }
}

impl Files {
    /// Checks the files as the stack's functions will. Of the owner's own documents, `kept` stay beside
    /// them and `held` can supply a schema. `others` are the other owners'.
    pub async fn load(
        &self,
        deployment: &Deployment,
        mut kept: Vec<Document>,
        held: Vec<Document>,
        others: Vec<Document>,
    ) -> Result<Loaded> {
        let (files, ssm) = (self.reading.documents(&self.paths)?, deployment.ssm.of_owner(self.owner.name.as_deref()));
        let (mut documents, mut paths) = (BTreeMap::new(), Vec::new());
        for file in &files {
            let name = Path::new(&file.name).file_name().unwrap_or_default().to_string_lossy();
            let names = std::iter::once(name.to_string()).chain((2..).map(|nth| format!("{nth}/{name}")));
            let mut named = names.map(|name| ssm.document(&name, &file.text));
            let document = named.find(|one| !documents.contains_key(&one.name)).expect("the names never end");
            paths.push((format!("{}:", document.name), format!("{}:", file.name)));
            documents.insert(document.name.clone(), document);
        }
        kept.retain(|other| !documents.contains_key(&other.name));

        let routes = Vec::from_iter(kept.iter().chain(documents.values()).filter(|one| one.schema.is_none()).cloned());
        let schemas = Arc::new(Schemas {
            on_disk: Arc::new(LocalResources::beside(&files, Path::new(""))),
            in_ssm: held,
            elsewhere: deployment.resources(),
            used: Mutex::default(),
            fetched: Mutex::default(),
        });
        // A fault should name the file to open.
        let in_files = |line: &mut String| paths.iter().for_each(|(stored, file)| *line = line.replace(stored, file));
        let mut compiled = compile(deployment, schemas.clone(), others, &routes).await.map_err(|mut failure| {
            failure.details.iter_mut().chain([&mut failure.message]).for_each(in_files);
            failure
        })?;
        compiled.config.warnings.iter_mut().for_each(in_files);

        let used = std::mem::take(&mut *schemas.used.lock());
        let used = used.iter().map(|(name, text)| ssm.document(&format!("{SCHEMAS_FOLDER}{name}"), text));
        documents.extend(kept.into_iter().chain(used).map(|one| (one.name.clone(), one)));
        let fetched = std::mem::take(&mut *schemas.fetched.lock());
        Ok(Loaded { documents: documents.into_values().collect(), compiled, fetched })
    }
}

/// The others' documents come first, so that a clash is reported in `own`. Their warnings are left out.
pub(super) async fn compile(
    deployment: &Deployment,
    resources: Arc<dyn Resources>,
    others: Vec<Document>,
    own: &[Document],
) -> Result<Compiled> {
    let mut compiled = deployment.compiler(resources).compile_with_settings(&[&others, own].concat()).await?;
    let is_anothers = |warning: &String| others.iter().any(|other| warning.starts_with(&format!("{}:", other.name)));
    compiled.config.warnings.retain(|warning| !is_anothers(warning));
    Ok(compiled)
}

pub(super) fn routes_of(compiled: &Compiled, owner: Option<&str>) -> Vec<Arc<Route>> {
    let is_owned = |route: &&Arc<Route>| compiled.settings.get(&route.id).and_then(|it| it.owner.as_deref()) == owner;
    compiled.config.routes.iter().filter(is_owned).cloned().collect()
}

/// Finds each `schema_ref`, and notes the schemas that must go to SSM with the routes.
struct Schemas {
    on_disk: Arc<dyn Resources>,
    in_ssm: Vec<Document>,
    elsewhere: Arc<dyn Resources>,
    /// By name under `schemas/`.
    used: Mutex<BTreeMap<String, String>>,
    fetched: Mutex<BTreeSet<String>>,
}

#[async_trait]
impl Resources for Schemas {
    async fn schema(&self, reference: &str) -> std::result::Result<Bytes, SetupError> {
        if reference.starts_with("s3://") {
            self.fetched.lock().insert(reference.to_owned());
            return self.elsewhere.schema(reference).await;
        }
        let invalid = |flaw: &str| SetupError::invalid("schema_ref", format!("{reference:?} {flaw}"));
        let name = reference.strip_prefix(SCHEMAS_FOLDER).unwrap_or(reference);
        let is_named = |held: &&Document| held.schema.as_deref().is_some_and(|it| it == name || held.name == reference);
        let (name, content) = match (self.on_disk.schema(reference).await, self.in_ssm.iter().find(is_named)) {
            (Ok(content), _) => (name, content),
            (Err(_), Some(held)) => (held.schema.as_deref().unwrap_or(name), held.text.clone().into()),
            (Err(error), None) => return Err(error),
        };
        let binary = |_| invalid("is not text, so SSM cannot hold it; upload it to S3 and write `s3://BUCKET/KEY`");
        let text = std::str::from_utf8(&content).map_err(binary)?;
        if self.used.lock().insert(name.to_owned(), text.to_owned()).is_some_and(|earlier| earlier != text) {
            return Err(invalid(&format!(
                "and another schema would both be stored as {SCHEMAS_FOLDER}{name}; rename one"
            )));
        }
        Ok(content)
    }

    async fn secret(&self, name: &str) -> std::result::Result<Secret, String> {
        self.elsewhere.secret(name).await
    }
}
