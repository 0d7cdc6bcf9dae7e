//! Where routes come from, and how they become a [`Config`].

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::outbox::OutboxStore;
use super::source::Acknowledgement;
use super::store::{StoreError, StoreSpec};
use super::webhook::Webhook;
use crate::access::Grant;
use crate::chain::Processor;
use crate::route::{Archive, Config, RouteSettings, SenderLimits, Session};
use crate::setup_error::SetupError;

/// The folder, below the config path, that holds schemas. What is in it is not a route document.
pub const SCHEMAS_FOLDER: &str = "schemas/";
/// The folder, below the config path, that holds one folder for each owner. Each is laid out like the config path
/// itself.
pub const OWNERS_FOLDER: &str = "_owners/";

/// The owner of the document called `name`. The documents that have no owner are treated together, as one more owner's.
pub fn owner_of(name: &str) -> Option<&str> {
    let mut folders = name.rsplit_once('/')?.0.split('/');
    folders.find(|folder| OWNERS_FOLDER.strip_suffix('/') == Some(folder))?;
    folders.next()
}

/// One parameter or file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    /// What an error calls it: the parameter's full name or the file's path.
    pub name: String,
    pub text: String,
    /// Changes on every write, even of the same text.
    pub version: String,
    /// Set on a parameter under `schemas/`, to its name below that. It is then not a route document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
}

impl Document {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), version: String::new(), schema: None }
    }

    pub fn owner(&self) -> Option<&str> {
        owner_of(&self.name)
    }
}

/// What one read of a [`ConfigSource`] gave.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found {
    /// Sorted by name. It holds either all of an owner's documents or none of them.
    pub documents: Vec<Document>,
    /// For each owner whose documents could not be read, why.
    pub unreadable: BTreeMap<Option<String>, String>,
}

/// The operator's documents. Reading changes nothing, so a call may be repeated or dropped at any point. After an error
/// or a timeout, the last good config stays in force.
#[async_trait]
pub trait ConfigSource: Send + Sync {
    /// All documents, sorted by name, or an error. It must never give only some of them, and never a secret.
    async fn read(&self) -> Result<Vec<Document>, String>;

    /// Like `read`, and what the handlers call. Override it if the source can fail to read one owner's documents and
    /// still read the others'.
    async fn read_by_owner(&self) -> Result<Found, String> {
        Ok(Found { documents: self.read().await?, ..Found::default() })
    }

    /// Whether one owner's `listed` documents were written before the `known` ones. Override it if the source's reads
    /// can lag behind its writes, so that a late listing does not undo a change.
    fn is_older(&self, _listed: &[Document], _known: &[Document]) -> bool {
        false
    }
}

/// Why documents did not become a config.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CompileError {
    /// They are wrong. Each line names a document, a line and a rule.
    #[error("{}", .0.join("\n"))]
    Refused(Vec<String>),
    /// They may be right, but a part is missing or unreadable for now.
    #[error("{0}")]
    Unavailable(String),
}

/// A config, with what [`Config`] itself has no place for.
#[derive(Clone)]
#[non_exhaustive]
pub struct Compiled {
    pub config: Config,
    /// By the route's id. A route that is left out has the defaults.
    pub settings: HashMap<String, RouteSettings>,
    /// Where each role's store is.
    pub stores: Vec<StoreSpec>,
    /// What those stores need from IAM.
    pub store_grants: Vec<Grant>,
    /// By the sender's id. A sender that is left out has none.
    pub sender_limits: HashMap<String, SenderLimits>,
    /// The bindings' own processors, by the route's id and then the binding's. One that is left out has none.
    pub binding_processors: HashMap<String, HashMap<String, Vec<Arc<dyn Processor>>>>,
    /// Nothing if no route needs one and the store type has none.
    pub archive: Option<Archive>,
    pub sessions: Vec<Session>,
    /// By the address of their messages.
    pub webhooks: HashMap<String, Arc<dyn Webhook>>,
}

impl Compiled {
    /// Whether the route's source only moves a checkpoint, so that a message which must wait is parked in the outbox.
    pub fn parks(&self, route: &str) -> bool {
        self.settings.get(route).is_some_and(|settings| settings.acknowledgement == Acknowledgement::Checkpoint)
    }

    /// The processors of one of a route's bindings.
    pub fn processors_of(&self, route: &str, binding: &str) -> &[Arc<dyn Processor>] {
        self.binding_processors.get(route).and_then(|bindings| bindings.get(binding)).map_or(&[], Vec::as_slice)
    }
}

impl From<Config> for Compiled {
    fn from(config: Config) -> Self {
        Self {
            config,
            settings: HashMap::new(),
            stores: Vec::new(),
            store_grants: Vec::new(),
            sender_limits: HashMap::new(),
            binding_processors: HashMap::new(),
            archive: None,
            sessions: Vec::new(),
            webhooks: HashMap::new(),
        }
    }
}

/// Builds configs, and the stores that they name.
#[async_trait]
pub trait Compiler: Send + Sync {
    async fn compile(&self, documents: &[Document]) -> Result<Config, CompileError>;

    /// Like `compile`, and what the handlers call. A compiler that wraps another must forward this too, or the routes'
    /// settings, the senders' limits and the bindings' processors are lost.
    async fn compile_with_settings(&self, documents: &[Document]) -> Result<Compiled, CompileError> {
        self.compile(documents).await.map(Compiled::from)
    }

    /// Opens an outbox that an earlier config wrote to, so that its backlog can be drained.
    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError>;
}

/// What a config refers to by name.
#[async_trait]
pub trait Resources: Send + Sync {
    /// The content behind a `schema_ref`.
    async fn schema(&self, reference: &str) -> Result<Bytes, SetupError>;

    /// The value behind `{ secret: NAME }`. Ask on each use: the answer is cached and rotates.
    async fn secret(&self, name: &str) -> Result<Secret, String>;
}

/// A value that must not be printed.
#[derive(Clone)]
pub struct Secret(Arc<str>);

impl Secret {
    pub fn new(value: impl Into<Arc<str>>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("<secret>")
    }
}
