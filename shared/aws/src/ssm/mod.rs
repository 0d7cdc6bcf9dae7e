//! Parameter Store, where the operator keeps routes, schemas and secrets.

mod apply;
mod author;
mod documents;
mod generation;
mod resources;

pub use apply::Parameters;
pub use author::{author_of, token_by};
pub use documents::SsmDocuments;
pub use resources::AwsResources;

const SECRETS_FOLDER: &str = "secrets/";

/// `config_path` with exactly one closing slash.
fn folder(config_path: &str) -> String {
    format!("{}/", config_path.trim_end_matches('/'))
}
