//! Schemas and secrets, with no Parameter Store.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::Bytes;
use pontoon_core::extension::SetupError;
use pontoon_core::port::config::{Document, Resources, SCHEMAS_FOLDER, Secret};

use crate::cli::files;

/// Schemas from beside the route files, and secrets from the environment.
pub(crate) struct LocalResources {
    folders: Vec<PathBuf>,
    /// Reads `s3://` references, if AWS may be called.
    s3: Option<Arc<dyn Resources>>,
}

impl LocalResources {
    /// For `documents` that were read from files, whose relative names start at `base`.
    pub fn beside(documents: &[Document], base: &Path) -> Self {
        let folder = |document: &Document| base.join(&document.name).parent().map(Path::to_owned);
        let mut folders: Vec<_> = documents.iter().filter_map(folder).collect();
        folders.dedup();
        Self { folders, s3: None }
    }

    pub fn with_s3(self, s3: Arc<dyn Resources>) -> Self {
        Self { s3: Some(s3), ..self }
    }

    /// The file that `reference` means. A route file's folder plays the part of the config path, so
    /// a reference works unchanged once deployed.
    pub fn schema_file(&self, reference: &str) -> Option<PathBuf> {
        let name = match reference.strip_prefix("s3://") {
            Some(object) => object.rsplit('/').next()?,
            None => reference,
        };
        let places = |folder: &PathBuf| [folder.join(SCHEMAS_FOLDER).join(name), folder.join(name)];
        self.folders.iter().flat_map(places).find(|path| path.is_file())
    }
}

#[async_trait]
impl Resources for LocalResources {
    async fn schema(&self, reference: &str) -> Result<Bytes, SetupError> {
        let invalid = |flaw: String| SetupError::invalid("schema_ref", flaw);
        let missing = match (reference.starts_with("s3://"), &self.s3) {
            (true, Some(s3)) => return s3.schema(reference).await,
            (true, None) => {
                "is not fetched offline; put a copy with the same file name in `schemas/` beside the routes"
            }
            (false, _) => "is not a file beside the routes, nor in `schemas/` there",
        };
        let path = self.schema_file(reference).ok_or_else(|| invalid(format!("{reference:?} {missing}")))?;
        files::read_text(&path).map(Bytes::from).map_err(|error| invalid(format!("{error:#}")))
    }

    async fn secret(&self, name: &str) -> Result<Secret, String> {
        let name = name.to_ascii_uppercase().replace(|character: char| !character.is_ascii_alphanumeric(), "_");
        let variable = format!("PONTOON_SECRET_{name}");
        std::env::var(&variable).map(Secret::new).map_err(|_| format!("{variable} is not set, or is not text"))
    }
}
