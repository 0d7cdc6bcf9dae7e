//! A validated config: what the route documents mean, with every reference resolved.

mod archive;
mod binding;
mod intake;
mod limits;
mod policy;
mod receiver;
mod resolver;
mod session;
mod stack;

use std::sync::Arc;

pub use archive::{Archive, Archiving};
pub use binding::{Binding, Durable, Subscriber};
pub use intake::Intake;
pub use limits::{MAX_CEILING, Rate, SenderLimits};
pub use policy::{Backoff, Discard, OnPermanentFailure, Policy};
pub use receiver::{QueueRef, Receiver, Unwrap, addresses_of, is_fifo};
pub use resolver::{Resolver, Rule, Selection};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use session::{Session, SessionMode};
pub use stack::{QueueOptions, Stack, StackQueue};

use crate::chain::Processor;
use crate::expr::{Field, OnUnreadable};
use crate::port::dead_letters::DeadLetterStore;
use crate::port::outbox::OutboxStore;
use crate::port::source::Acknowledgement;
use crate::port::state::StateStore;
use crate::port::store::StoreSpec;

/// Everything that the handlers run on.
#[derive(Clone)]
pub struct Config {
    pub routes: Vec<Arc<Route>>,
    pub stores: Stores,
    /// Things that are allowed but probably unintended, each naming its document and line.
    pub warnings: Vec<String>,
}

/// The stores that a config names, opened.
#[derive(Clone)]
pub struct Stores {
    pub leases: Arc<dyn StateStore>,
    pub outbox: Arc<dyn OutboxStore>,
    pub outbox_spec: StoreSpec,
    pub dead_letters: Arc<dyn DeadLetterStore>,
    /// How many pages of dead letters one request may read; `None` for no limit.
    pub max_scan_pages: Option<usize>,
    pub managed_subscriptions: Arc<dyn StateStore>,
}

/// One receiver's way to its destinations. Its id and its bindings' ids are at most 100 of
/// `A-Z a-z 0-9 _ . -` and begin with a letter or digit, since stored keys are built from them.
#[derive(Clone)]
pub struct Route {
    pub id: String,
    pub receiver: Receiver,
    pub delivery_mode: DeliveryMode,
    pub dispatch_mode: DispatchMode,
    /// The first is the outermost.
    pub processors: Vec<Arc<dyn Processor>>,
    pub bindings: Vec<Binding>,
    pub resolver: Resolver,
    pub ordering_key: Option<Field>,
    pub partitions: u32,
    pub paused: bool,
    pub trust_bridge_headers: bool,
    pub policy: Policy,
}

/// The rest of a route's keys. Programs build [`Route`] and [`Policy`] as literals, so those can gain
/// no field, and this can.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RouteSettings {
    pub on_unreadable: OnUnreadable,
    /// The owner of the document that defines the route.
    pub owner: Option<String>,
    /// The buckets that its receiver fetches payloads from.
    pub payload_buckets: Vec<String>,
    /// Whether one of its destinations keeps messages in order, so that a message's parts must go one at a time.
    pub has_ordered_destination: bool,
    /// Whether a message meets a rate limit in ingress.
    pub is_rate_limited: bool,
    /// Whether one of its processors [remembers outcomes](Processor::remembers_outcomes).
    pub remembers_outcomes: bool,
    /// Set if it keeps its messages' history.
    pub archive: Option<Archiving>,
    /// What its source can do.
    pub acknowledgement: Acknowledgement,
}

impl Route {
    pub fn binding(&self, id: &str) -> Option<&Binding> {
        self.bindings.iter().find(|binding| binding.id == id)
    }
}

/// Who keeps a message until it is delivered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DeliveryMode {
    /// The source queue.
    #[default]
    DirectHold,
    /// The outbox.
    SharedOutbox,
}

/// How many bindings a message goes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DispatchMode {
    #[default]
    Single,
    FanOut,
}
