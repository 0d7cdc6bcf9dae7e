//! The bridge's handlers. They use only ports, so the same code runs on Lambda, in a local run and in the simulator.
//!
//! [`Bridge::ingress`] takes a batch from the source, [`Bridge::drain`] empties the outbox and [`Bridge::redrive`]
//! answers requests about dead letters and history. None of them spawns a task: when one returns, nothing of it is still running,
//! which matters because Lambda then freezes the process.
//!
//! `docs/glossary.md` defines the words that the comments use. Each of these modules begins with its protocol:
//!
//! | To learn | Read |
//! |---|---|
//! | How a batch is run and acknowledged | `ingress`, then `pipeline` |
//! | How a split message is settled | `pipeline::branches` |
//! | What becomes of a message that a stream cannot hold | `ingress::parking` |
//! | How a broker's session is held | `session` |
//! | What a fault leads to | `verdict` |
//! | What a send must pass first | `send`, `health`, and the crate `pontoon_limits` |
//! | Where a record is stored, and how it is found and sent | `layout`, `worklist`, `drainer` |
//! | How last values reach subscribers | `pipeline::last_value`, `drainer::catch_up` |
//! | How copies agree on a config | `config` |
//! | How dead letters go back | `redrive` |
//! | How history is kept, found and replayed | `archive`, `redrive::replay` |

mod archive;
mod attempts;
mod blocks;
mod budget;
mod config;
mod convoy;
mod dead_letter;
mod drainer;
mod endings;
mod error;
mod health;
mod ingress;
mod lanes;
mod layout;
mod lease;
mod log;
mod memory;
pub mod operator;
mod pipeline;
pub mod redrive;
mod report;
mod send;
mod session;
mod settlement;
mod subscriptions;
mod troubles;
mod verdict;
mod watched;
mod worklist;

use std::sync::Arc;
use std::time::Duration;

pub use drainer::{Drained, Wake};
pub use ingress::Ingested;
use pontoon_core::expr::Observer;
use pontoon_core::port::config::{Compiled, Compiler, ConfigSource};
use pontoon_core::port::state::{State, StateStore};
use pontoon_core::route::Config;
use pontoon_core::{Clock, Entropy, Timestamp};
use pontoon_limits::{Ceilings, RateLimiter};
pub use report::{Fate, Report, Tally};
pub use settlement::Settlement;

use crate::archive::Journal;
use crate::budget::TimeBudget;
use crate::config::{Active, LiveConfig};
use crate::drainer::LastAudit;
use crate::error::Error;
use crate::health::Addresses;
use crate::ingress::Deferrals;
use crate::memory::Memory;
use crate::pipeline::Depths;
use crate::troubles::Troubles;
use crate::worklist::Promises;

/// How long an operator waits for the config.
const CONFIG_PATIENCE: Duration = Duration::from_secs(60);

/// What a [`Bridge`] is made of.
#[derive(Clone)]
#[non_exhaustive]
pub struct Parts {
    pub clock: Arc<dyn Clock>,
    pub entropy: Arc<Entropy>,
    /// Holds the last good config, failure counts and the processors' state.
    pub state: Arc<dyn StateStore>,
    pub compiler: Arc<dyn Compiler>,
    /// Where the documents are read from. With none, the bridge only follows the config that other copies have put in
    /// force, as an operator's tool should.
    pub documents: Option<Arc<dyn ConfigSource>>,
    /// The longest that a config is used before the bridge looks for a newer one.
    pub config_ttl: Duration,
    /// Whether other copies may be running, so that a change of layout must wait for them.
    pub clustered: bool,
    /// Is called for each condition that is tested, so that a tool can explain what a route did with a message.
    pub observer: Option<Observer>,
}

impl Parts {
    /// A lone copy that has no documents of its own and looks at the config on every call.
    pub fn new(
        clock: Arc<dyn Clock>,
        entropy: Arc<Entropy>,
        state: Arc<dyn StateStore>,
        compiler: Arc<dyn Compiler>,
    ) -> Self {
        Self {
            clock,
            entropy,
            state,
            compiler,
            documents: None,
            config_ttl: Duration::ZERO,
            clustered: false,
            observer: None,
        }
    }
}

/// One copy of the bridge. It holds only caches, so any number of copies may run.
pub struct Bridge {
    clock: Arc<dyn Clock>,
    entropy: Arc<Entropy>,
    state: State,
    config: LiveConfig,
    depths: Depths,
    memory: Memory,
    addresses: Addresses,
    /// The senders' limits.
    rates: RateLimiter,
    ceilings: Ceilings,
    deferrals: Deferrals,
    promises: Promises,
    last_audit: LastAudit,
    troubles: Troubles,
    journal: Journal,
    observer: Option<Observer>,
}

impl Bridge {
    pub fn new(parts: Parts) -> Self {
        Self {
            clock: parts.clock.clone(),
            entropy: parts.entropy.clone(),
            state: State::new(parts.state.clone(), parts.entropy.clone()),
            observer: parts.observer.clone(),
            memory: Memory::new(&parts.clock),
            config: LiveConfig::new(parts),
            depths: Depths::default(),
            addresses: Addresses::default(),
            rates: RateLimiter::default(),
            ceilings: Ceilings::default(),
            deferrals: Deferrals::default(),
            promises: Promises::default(),
            last_audit: LastAudit::default(),
            troubles: Troubles::default(),
            journal: Journal::default(),
        }
    }

    /// Loads the config ahead of the first batch. Unless that gives a confirmed config, the batch loads it again.
    pub async fn preload(&self, deadline: Timestamp) {
        if !self.config.current(&self.budget(deadline)).await.is_ok_and(|active| active.confirmed) {
            self.config.expire().await;
        }
    }

    /// The config in force, or why there is none. It is refreshed first if it is older than the TTL.
    pub async fn config(&self, deadline: Timestamp) -> Result<Arc<Config>, String> {
        let active = self.config.current(&self.budget(deadline)).await;
        active.map(|active| active.config.clone()).map_err(|fault| fault.detail.into())
    }

    /// Like [`Self::config`], with what a `Config` has no place for.
    pub async fn compiled(&self, deadline: Timestamp) -> Result<Arc<Compiled>, String> {
        let active = self.config.current(&self.budget(deadline)).await;
        active.map(|active| active.compiled).map_err(|fault| fault.detail.into())
    }

    async fn newest_config(&self) -> Result<Active, Error> {
        self.config.expire().await;
        let budget = self.budget(self.clock.now() + CONFIG_PATIENCE);
        self.config.current(&budget).await.map_err(Error::from)
    }

    fn leases(&self, active: &Active) -> State {
        State::new(active.config.stores.leases.clone(), self.entropy.clone())
    }

    fn budget(&self, deadline: Timestamp) -> TimeBudget {
        TimeBudget::new(self.clock.now(), deadline)
    }
}

/// Fails to compile unless the handlers' futures are `Send`, so that callers may run them on any executor.
#[allow(dead_code, reason = "it only has to compile")]
fn handlers_are_send(
    bridge: &Bridge,
    source: &dyn pontoon_core::port::source::Source,
    request: &redrive::Request,
) -> impl Send {
    let deadline = Timestamp::default();
    let handlers =
        (bridge.ingress(&[], source, deadline), bridge.drain(Wake::Sweep, deadline), bridge.redrive(request, deadline));
    let sessions = bridge.hold_sessions(async {}, deadline, &|_| ());
    (handlers, sessions, bridge.status(), bridge.trace(""), bridge.unblock("", ""), bridge.last_value("", "", ""))
}
