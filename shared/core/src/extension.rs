//! How a `type` or `transport` in a route file becomes a running part. The built-in receivers,
//! sessions, processors, senders and stores use these same traits.

use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;

use crate::access::{Grant, Presence};
use crate::chain::Processor;
use crate::json_schema::OptionsSchema;
use crate::port::archive::ArchiveStore;
use crate::port::broker::Broker;
use crate::port::config::Resources;
use crate::port::dead_letters::DeadLetterStore;
use crate::port::lookup::Answers;
use crate::port::outbox::OutboxStore;
use crate::port::sender::Sender;
use crate::port::source::Records;
use crate::port::state::StateStore;
use crate::port::store::{StoreError, StoreSpec};
use crate::route::{Intake, Session, SessionMode, Stack};
pub use crate::setup_error::SetupError;
use crate::time::Timestamp;

/// A kind of receiver.
#[async_trait]
pub trait ReceiverType: Send + Sync + 'static {
    /// The entry's `options`, without `unwrap` and `payload_buckets`, which every receiver has.
    type Options: DeserializeOwned + Send;

    /// The entry's `transport`.
    fn name(&self) -> &'static str;

    /// Describes the options, as [`SenderType::options_schema`] does.
    fn options_schema(&self) -> Option<OptionsSchema> {
        None
    }

    /// Called once for each config load, offline checks included.
    async fn build(&self, options: Self::Options, setup: Setup<'_>) -> Result<Arc<Intake>, SetupError>;

    /// Reads a Lambda event of this type's source, and gives `None` for any other. A record that cannot be read must
    /// still arrive, with a fault. `now` stands in for a missing sent time.
    fn read_event<'a>(&self, _json: &'a str, _now: Timestamp) -> Option<Records<'a>> {
        None
    }
}

/// A kind of session.
#[async_trait]
pub trait SessionType: Send + Sync + 'static {
    /// The entry's `options`.
    type Options: DeserializeOwned + Send;

    /// The entry's `transport`.
    fn name(&self) -> &'static str;

    /// Describes the options, as [`SenderType::options_schema`] does.
    fn options_schema(&self) -> Option<OptionsSchema> {
        None
    }

    /// Called once for each config load, offline checks included.
    async fn build(&self, options: Self::Options, setup: Setup<'_>) -> Result<Arc<dyn Broker>, SetupError>;
}

/// A kind of processor.
#[async_trait]
pub trait ProcessorType: Send + Sync + 'static {
    /// The entry's `options`. For a plain struct, unknown keys are reported with their line.
    type Options: DeserializeOwned + Send;

    /// The entry's `type`.
    fn name(&self) -> &'static str;

    /// Describes the options to editors and to the reference: `Some(OptionsSchema::of::<Self::Options>())`. Without it
    /// they know only the keys.
    fn options_schema(&self) -> Option<OptionsSchema> {
        None
    }

    /// Called once for each config load. Do costly work, such as compiling a schema, here.
    async fn build(&self, options: Self::Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError>;

    /// Looks, for `pontoon doctor`, at a resource that a route needs. Every type is asked about every resource, and
    /// answers `None` for an ARN that is not of its kind. It changes nothing and sends no message.
    async fn probe(&self, _resource: &Grant, _stack: &Stack) -> Option<Presence> {
        None
    }
}

/// A kind of sender.
#[async_trait]
pub trait SenderType: Send + Sync + 'static {
    /// The entry's `options`. For a plain struct, unknown keys are reported with their line.
    type Options: DeserializeOwned + Send;

    /// The entry's `transport`.
    fn name(&self) -> &'static str;

    /// Describes the options to editors and to the reference: `Some(OptionsSchema::of::<Self::Options>())`. Without it
    /// they know only the keys.
    fn options_schema(&self) -> Option<OptionsSchema> {
        None
    }

    /// Called once for each config load, offline checks included: connect on the first send.
    async fn build(&self, options: Self::Options, setup: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError>;

    /// Looks, for `pontoon doctor`, at a resource that a route needs. Every type is asked about every resource, and
    /// answers `None` for an ARN that is not of its kind. It changes nothing and sends no message.
    async fn probe(&self, _resource: &Grant, _stack: &Stack) -> Option<Presence> {
        None
    }
}

/// A kind of store backend. Opening must be cheap, and connect on first use.
pub trait StoreType: Send + Sync + 'static {
    /// The store's `type`.
    fn name(&self) -> &'static str;

    fn reach(&self) -> Reach;

    /// For the `lease` and `managed_subscriptions` roles, and for the catalog of the `archive`.
    fn open_state(&self, spec: &StoreSpec) -> Result<Arc<dyn StateStore>, StoreError>;

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError>;

    fn open_dead_letters(&self, spec: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>, StoreError>;

    /// Override it if the type can play the `archive` role.
    fn open_archive(&self, _spec: &StoreSpec) -> Result<Arc<dyn ArchiveStore>, StoreError> {
        Err(StoreError::Broken(format!("a `{}` store cannot keep an archive", self.name())))
    }

    /// Describes the keys that it reads from [`StoreSpec::options`]. With this, any other key is refused.
    fn options_schema(&self) -> Option<OptionsSchema> {
        None
    }

    /// What the functions need from IAM to use the store, beyond the stack's own tables.
    fn grants(&self, _spec: &StoreSpec, _stack: &Stack) -> Vec<Grant> {
        Vec::new()
    }
}

/// Who can see what a backend holds, which decides where it is safe to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// One process, until it exits.
    Process,
    /// One machine, durably.
    Machine,
    /// Every copy of the bridge, durably.
    Cluster,
}

/// What a type is told about the entry that it builds.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Setup<'a> {
    /// The entry's `id`.
    pub id: &'a str,
    pub stack: &'a Stack,
    pub resources: &'a Arc<dyn Resources>,
    /// Whether the entry has a `rate_limit`. If so, a sender should not repeat a failed request by itself.
    pub is_paced: bool,
    /// Set in a test or a preview, where a processor must ask this and call nothing.
    pub answers: Option<&'a Arc<dyn Answers>>,
    /// What the entry's `session_id` names. It has no filters yet.
    pub session: Option<&'a Session>,
    /// A session's `session_mode`.
    pub session_mode: SessionMode,
}

impl<'a> Setup<'a> {
    pub fn new(id: &'a str, stack: &'a Stack, resources: &'a Arc<dyn Resources>) -> Self {
        Self {
            id,
            stack,
            resources,
            is_paced: false,
            answers: None,
            session: None,
            session_mode: SessionMode::default(),
        }
    }
}
