//! The real handlers on one machine: routes from files, and stores in a state folder.

mod answers;
mod offline;
mod preview;
mod resources;
mod state;
mod stores;

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pontoon_aws::{Aws, AwsResources, SqsTransport};
use pontoon_config::{Platform, RouteCompiler};
use pontoon_core::extension::StoreType;
use pontoon_core::port::config::{Compiled, Compiler, ConfigSource, Document};
use pontoon_core::port::state::{Change, Key, Seen, State, StateStore};
use pontoon_core::port::store::StoreSpec;
use pontoon_core::route::Stack;
use pontoon_core::time::SystemClock;
use pontoon_core::{Clock, Entropy, Fault, Reason};
use pontoon_engine::{Bridge, Parts};

pub(crate) use self::answers::GivenAnswers;
pub(crate) use self::offline::{RouteFiles, offline_registry};
use self::preview::Previewing;
pub(crate) use self::preview::{Preview, Show};
pub(crate) use self::resources::LocalResources;
use self::state::StateFolder;
pub(crate) use self::state::{Account, LIVE_STATE, PREVIEW_STATE, Recipe};
use self::stores::Previewed;
use crate::cli::exit::{Exit, Result};
use crate::cli::{Extend, terminal};

/// The files are read once, so this only sets how soon a run learns of `pontoon pause`.
const CONFIG_TTL: Duration = Duration::from_secs(5);
const ACTIVATION_TIMEOUT: Duration = Duration::from_secs(120);

/// A run that has its state folder to itself.
pub(crate) struct LocalRun {
    pub bridge: Bridge,
    pub compiled: Compiled,
    pub stack: Stack,
    pub aws: Aws,
    _lock: File,
}

impl LocalRun {
    /// Puts `recipe`'s documents in force. Faulty ones are an error here, whereas a stack would
    /// carry on with its last good config. A preview's sends go to `show`, and its look-ups find `answers`.
    pub async fn start(
        state: &Path,
        recipe: Recipe,
        show: Show,
        answers: GivenAnswers,
        extend: Extend,
    ) -> Result<Self> {
        let folder = StateFolder(state);
        let Assembly { mut parts, compiled, stack, aws, sqlite } =
            Assembly::new(&folder, &recipe, show, answers, extend).await?;
        let config = &compiled.config;
        config.warnings.iter().for_each(terminal::warn);
        let lock = folder.lock()?;
        let outbox = Some(config.stores.outbox_spec.clone()).filter(|spec| spec.kind == sqlite.name());
        for file in [StoreSpec::new(sqlite.name())].into_iter().chain(outbox) {
            let name = file.location.clone().unwrap_or_else(|| state.display().to_string());
            keep_modes_apart(sqlite.open_state(&file)?, &name, recipe.live.is_some()).await?;
        }
        folder.save(&recipe)?;

        parts.documents = Some(Arc::new(Fixed(recipe.documents)));
        let bridge = Bridge::new(parts);
        let activated = bridge.config(SystemClock.now() + ACTIVATION_TIMEOUT).await;
        activated.map_err(|trouble| Exit::Unavailable.because(trouble))?;
        Ok(Self { bridge, compiled, stack, aws, _lock: lock })
    }
}

/// A bridge on the stores of the run that last used `state`, which may still be running. It sends
/// as that run does: for real if it was live, and to stdout if not.
pub(crate) async fn attach(state: &Path, extend: Extend) -> Result<Bridge> {
    let folder = StateFolder(state);
    let show: Show = Arc::new(|preview| print(&preview));
    Ok(Bridge::new(Assembly::new(&folder, &folder.load()?, show, GivenAnswers::default(), extend).await?.parts))
}

/// The schemas and secrets of the run that last used `state`.
pub(crate) fn resources(state: &Path) -> Result<LocalResources> {
    let Recipe { documents, base, .. } = StateFolder(state).load()?;
    Ok(LocalResources::beside(&documents, &base))
}

/// Delivers a preview. A line that stdout did not take is no delivery, and no fault of the message.
pub(crate) fn print(preview: &Preview<'_>) -> Result<(), Fault> {
    terminal::deliver_json(preview).map_err(|error| Fault::deferred(Reason::UNAVAILABLE, error.message))
}

struct Assembly {
    parts: Parts,
    compiled: Compiled,
    stack: Stack,
    aws: Aws,
    sqlite: Arc<dyn StoreType>,
}

impl Assembly {
    async fn new(
        folder: &StateFolder<'_>,
        recipe: &Recipe,
        show: Show,
        answers: GivenAnswers,
        extend: Extend,
    ) -> Result<Self> {
        let clock: Arc<dyn Clock> = Arc::new(SystemClock);
        let mut resources = LocalResources::beside(&recipe.documents, &recipe.base);
        let (mut aws, mut stack) = (Aws::offline(), Stack::offline());
        if let Some(Account { profile, stack: real, .. }) = recipe.live.clone() {
            aws = Aws::new(pontoon_aws::sdk_config(profile.as_deref(), Some(&real.region)).await);
            resources = resources.with_s3(Arc::new(AwsResources::new(&aws, "/", clock.clone())));
            stack = real;
        }

        let bucket = recipe.live.as_ref().and_then(|account| account.bucket.as_deref());
        let webhook_queue = recipe.live.as_ref().and_then(|account| account.webhook_queue.clone());
        let sqs = SqsTransport::new(&aws).with_webhook_queue(webhook_queue);
        let (registry, sqlite) = offline::registry(&aws, &folder.database(), bucket, |it| extend(it.with_sender(sqs)));
        let sqlite: Arc<dyn StoreType> = sqlite;
        let platform = Platform::new(stack.clone(), StoreSpec::new(sqlite.name()), Arc::new(resources));
        let compiler: Arc<dyn Compiler> = if recipe.live.is_some() {
            Arc::new(RouteCompiler::new(registry, platform.clone()))
        } else {
            let registry = registry.wrap_stores(|named| Arc::new(Previewed::unless_shared(named, &sqlite)));
            let registry = registry.with_answers(Arc::new(answers.clone()));
            Arc::new(Previewing { compiler: RouteCompiler::new(registry, platform.clone()), show })
        };
        let compiled = compiler.compile_with_settings(&recipe.documents).await?;
        answers.check(&compiled)?;
        let config = &compiled.config;

        // An outbox that outlives this machine needs the record of its layouts to do so too.
        let clustered = recipe.live.is_some() && !["sqlite", "memory"].contains(&&*config.stores.outbox_spec.kind);
        let state =
            if clustered { config.stores.leases.clone() } else { sqlite.open_state(&platform.default_store)? };
        let mut parts = Parts::new(clock, Arc::new(Entropy::from_os()), state, compiler);
        (parts.config_ttl, parts.clustered) = (CONFIG_TTL, clustered);
        Ok(Self { parts, compiled, stack, aws, sqlite })
    }
}

/// A preview would print a live run's backlog and call it delivered, and a live run would send a
/// preview's for real. So a file belongs to the kind of run that used it first.
async fn keep_modes_apart(store: Arc<dyn StateStore>, name: &str, live: bool) -> Result<()> {
    let state = State::new(store, Arc::new(Entropy::from_os()));
    let (key, mut seen) = (Key::alone("local/live"), Seen::default());
    let claim = |first: Option<&bool>| first.map_or((Change::Put(live), live), |first| (Change::Keep, *first));
    let was_live = state.update(&key, &mut seen, claim).await?;
    let other = if was_live { "a live run" } else { "a run without `--live`" };
    if was_live != live {
        return Err(Exit::Usage.because(format!("{name} holds the stores of {other}; keep this run's somewhere else")));
    }
    Ok(())
}

struct Fixed(Vec<Document>);

#[async_trait]
impl ConfigSource for Fixed {
    async fn read(&self) -> Result<Vec<Document>, String> {
        Ok(self.0.clone())
    }
}
