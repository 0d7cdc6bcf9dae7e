//! Parameter Store, where the operator keeps routes, schemas and secrets.

mod documents;
mod resources;

pub use documents::SsmDocuments;
pub use resources::AwsResources;

const SCHEMAS: &str = "schemas/";
const SECRETS: &str = "secrets/";

/// `config_path` with exactly one closing slash.
fn folder(config_path: &str) -> String {
    format!("{}/", config_path.trim_end_matches('/'))
}
