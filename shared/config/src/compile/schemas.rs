//! Schemas that came with the route documents.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::Bytes;
use pontoon_core::extension::SetupError;
use pontoon_core::port::config::{Document, Resources, SCHEMAS_FOLDER, Secret};

/// What each owner's entries can refer to. Two owners may each have a schema of the same name.
pub(super) struct Schemas {
    by_owner: Vec<(Option<String>, Arc<dyn Resources>)>,
    platform: Arc<dyn Resources>,
}

/// Answers from the same read as the routes, so that a route and its schema change together.
struct DocumentSchemas {
    schemas: HashMap<String, Bytes>,
    is_owned: bool,
    platform: Arc<dyn Resources>,
}

impl Schemas {
    pub fn before(platform: &Arc<dyn Resources>, documents: &[Document]) -> Self {
        let mut by_owner = HashMap::<_, HashMap<_, _>>::new();
        for document in documents {
            let schemas = by_owner.entry(document.owner().map(String::from)).or_default();
            let Some(name) = &document.schema else { continue };
            let content = Bytes::from(document.text.clone());
            let references = [name.clone(), format!("{SCHEMAS_FOLDER}{name}"), document.name.clone()];
            schemas.extend(references.map(|reference| (reference, content.clone())));
        }
        let resources = |(owner, schemas): (Option<String>, _)| {
            let own = DocumentSchemas { schemas, is_owned: owner.is_some(), platform: platform.clone() };
            (owner, Arc::new(own) as _)
        };
        Self { by_owner: by_owner.into_iter().map(resources).collect(), platform: platform.clone() }
    }

    pub fn of(&self, owner: Option<&str>) -> &Arc<dyn Resources> {
        self.by_owner.iter().find(|(of, _)| of.as_deref() == owner).map_or(&self.platform, |(_, own)| own)
    }
}

#[async_trait]
impl Resources for DocumentSchemas {
    async fn schema(&self, reference: &str) -> Result<Bytes, SetupError> {
        match self.schemas.get(reference) {
            Some(content) => Ok(content.clone()),
            // No config can be built without its schemas, so losing this one would stop every owner's routes.
            None if self.is_owned && reference.starts_with("s3://") => Err(SetupError::invalid(
                "schema_ref",
                "an owner's schema cannot be in S3; put the file beside the routes, and `config apply` stores it with them",
            )),
            None => self.platform.schema(reference).await,
        }
    }

    async fn secret(&self, name: &str) -> Result<Secret, String> {
        self.platform.secret(name).await
    }
}
